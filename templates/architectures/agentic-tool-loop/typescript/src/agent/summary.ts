/**
 * The texts for summarising a conversation that has grown too long.
 *
 * A history is never edited, since a model's thinking is bound to all that came before it.
 * It is sent as plain text, and the job goes on in a fresh conversation.
 */

import { inputBound } from "./budget/pacing.js";
import { LEAST_HISTORY_BYTES, LISTED_WRITE_CHARS, LISTED_WRITES } from "./constants.js";
import { type Conversation, labelled, type Message, newConversation, say } from "./messages.js";
import * as prompts from "./prompts.js";
import { byteLength, clip, clipEvenly, largestFitting, toJson } from "./text.js";
import type { Transcript } from "./transcript.js";

/**
 * The request for a summary, and the size of the history in it: at most `mostBytes`, and as much
 * as `fits` the bound on its input.
 */
export function summaryRequest(
  conversation: Conversation,
  mostBytes: number,
  fits: (input: number) => boolean,
): { request: Conversation; bytes: number } {
  const parts = conversation.messages.flatMap(partsOf);
  const preamble = { ...conversation.preamble, system: prompts.SUMMARY_SYSTEM, tools: [] };
  const requestWith = (bytes: number) =>
    say(newConversation(preamble), `${history(parts, bytes)}\n\n${prompts.SUMMARY_REQUEST}`);
  const most = Math.min(mostBytes, sizeOf(parts));
  const fitting = largestFitting(most, (bytes) => fits(inputBound(requestWith(bytes))));
  const bytes = Math.max(fitting, LEAST_HISTORY_BYTES);
  return { request: requestWith(bytes), bytes };
}

/** The first message of the fresh conversation. */
export function freshInput({ input = "", writes }: Transcript, summary: string): string {
  const lines = [input, "", prompts.SUMMARY_HEADING, summary];
  if (writes.length > 0) lines.push("", prompts.WRITES_HEADING);
  if (writes.length > LISTED_WRITES) lines.push(`- ${writes.length - LISTED_WRITES} earlier ones`);
  const listed = writes.slice(-LISTED_WRITES).map((it) => `- ${clip(it.text, LISTED_WRITE_CHARS)}`);
  return [...lines, ...listed].join("\n");
}

/** The longest parts are cut first. If there are too many even so, the oldest go. */
function history(whole: readonly string[], bytes: number): string {
  const parts = clipEvenly(whole, (parts) => sizeOf(parts) <= bytes);
  const latest = (count: number) => parts.slice(parts.length - count);
  return latest(largestFitting(parts.length, (count) => sizeOf(latest(count)) <= bytes)).join("\n");
}

function sizeOf(parts: readonly string[]): number {
  return parts.reduce((size, part) => size + byteLength(part) + 1, 0);
}

function partsOf(message: Message): string[] {
  if (message.from === "user") {
    const results = message.results.map((result) => `Result: ${labelled(result)}`);
    return [...results, ...message.texts.map((text) => `User: ${text}`)];
  }
  const calls = message.calls.map((call) => `Call: ${call.name} ${toJson(call.arguments)}`);
  return message.text === "" ? calls : [`Assistant: ${message.text}`, ...calls];
}
