/**
 * What a model is sent and what it answers, in no protocol's terms. All of it is stored as JSON,
 * and none of it is changed in place.
 */

import { clipBytes, isObject, randomId } from "./text.js";
import type { ToolSpec } from "./tools/types.js";

/** Mistral takes no other length for the id of a call. */
const WIRE_ID_CHARS = 9;

/** All that comes before the messages. A model's thinking is bound to it. */
export interface Preamble {
  /** The protocol, as in `Messages`. */
  api: string;
  model: string;
  system: string;
  tools: readonly ToolSpec[];
}

export interface Conversation {
  preamble: Preamble;
  messages: readonly Message[];
  /** How many of the messages the model has answered. Those never change. */
  answered: number;
  /** The tokens of the request that held them, and of its reply. */
  counted: number | null;
}

/** The results come before the texts, as every protocol demands. */
export type Message =
  | { from: "user"; results: readonly CallResult[]; texts: readonly string[] }
  | ({ from: "assistant" } & Reply);

export interface Reply {
  text: string;
  calls: readonly Call[];
  stop: Stop;
  /** The server's own word for `stop`, and for a refusal its reason. */
  stop_reason: string;
  /** The reply as it came, to be sent back with its thinking. Null if that must not happen. */
  raw: unknown;
}

export type Stop =
  | "complete"
  // The model goes on when its reply is sent back.
  | "paused"
  // The reply ran into its output allowance.
  | "cut_off"
  // The reply ran into the end of the model's context window.
  | "window_full"
  // A refusal, or any other end that leaves nothing to act on.
  | "unusable";

/** A call as the model made it. */
export interface Call {
  /** Ours: unique among all runs, and the same after a resume. */
  id: string;
  /** The server's. */
  wire_id: string;
  name: string;
  arguments: unknown;
  /** Why the call must not run. The model gets this as its result. */
  fault: string | null;
}

/** What the model is told about one of its calls. */
export interface CallResult {
  wire_id: string;
  text: string;
  is_error: boolean;
}

export function newConversation(
  preamble: Preamble = { api: "", model: "", system: "", tools: [] },
): Conversation {
  return { preamble, messages: [], answered: 0, counted: null };
}

export function push(conversation: Conversation, message: Message): Conversation {
  return { ...conversation, messages: [...conversation.messages, message] };
}

/** Adds `text` to the message that awaits an answer, or else as a message of its own. */
export function say(conversation: Conversation, text: string): Conversation {
  const last = unanswered(conversation).at(-1);
  if (last?.from !== "user") return push(conversation, userMessage(text));
  const earlier = { ...conversation, messages: conversation.messages.slice(0, -1) };
  return push(earlier, { ...last, texts: [...last.texts, text] });
}

/** Cuts each result that the model has not seen to `bytes`. */
export function clipResults(conversation: Conversation, bytes: number): Conversation {
  const cut = (result: CallResult) => ({ ...result, text: clipBytes(result.text, bytes) });
  const messages = conversation.messages.map((message, index) =>
    index >= conversation.answered && message.from === "user"
      ? { ...message, results: message.results.map(cut) }
      : message,
  );
  return { ...conversation, messages };
}

/** Goes on under another model, prompt or list of tools, to which no thinking carries over. */
export function changePreamble(conversation: Conversation, preamble: Preamble): Conversation {
  const messages = conversation.messages.map((message) =>
    message.from === "assistant" ? { ...message, raw: null } : message,
  );
  return { ...conversation, preamble, messages, counted: null };
}

export function unanswered({ messages, answered }: Conversation): readonly Message[] {
  return messages.slice(answered);
}

export function userMessage(text: string): Message {
  return { from: "user", results: [], texts: [text] };
}

export function textsOf(message: Message): readonly string[] {
  return message.from === "user" ? message.texts : [];
}

export function resultsOf(message: Message): readonly CallResult[] {
  return message.from === "user" ? message.results : [];
}

export function callsOf(message: Message): readonly Call[] {
  return message.from === "assistant" ? message.calls : [];
}

export function saying(text: string): Reply {
  return { text, calls: [], stop: "complete", stop_reason: "end_turn", raw: null };
}

export function calling(tool: string, input: unknown = {}): Reply {
  return callingAll([[tool, input]]);
}

export function callingAll(calls: readonly (readonly [tool: string, input: unknown])[]): Reply {
  const made = calls.map(([tool, input]) => newCall("", tool, input));
  return { ...saying(""), calls: made, stop_reason: "tool_use" };
}

/** There is nothing to act on, and nothing for the model to go on from. */
export function isEmpty({ text, calls, stop, raw }: Reply): boolean {
  const goesOn = stop === "paused" && Array.isArray(raw) && raw.length > 0;
  return calls.length === 0 && text.trim() === "" && !goesOn;
}

/** The conversation cannot go on from this reply. */
export function isDeadEnd(reply: Reply): boolean {
  const isHalfAnAnswer = reply.stop === "cut_off" && reply.calls.length === 0;
  return reply.stop === "unusable" || (isHalfAnAnswer && !isEmpty(reply));
}

/** Arguments that are no JSON object make a faulty call, and are never sent back. */
export function newCall(wireId: string, tool: string, input: unknown): Call {
  const name = tool || "unnamed";
  const call = { id: randomId(), wire_id: wireId, name, arguments: input, fault: null };
  return isObject(input) ? call : discard(call, "invalid arguments: they are not a JSON object");
}

export function discard(call: Call, fault: string): Call {
  return { ...call, arguments: {}, fault };
}

/** Gives the call ids of its own, as servers leave theirs out or repeat them. */
export function renewIds(call: Call, isTaken: (wireId: string) => boolean): Call {
  const id = randomId();
  const isUsable = call.wire_id !== "" && !isTaken(call.wire_id);
  return { ...call, id, wire_id: isUsable ? call.wire_id : id.slice(0, WIRE_ID_CHARS) };
}

export function callResult(call: Call, text: string, isError: boolean): CallResult {
  return { wire_id: call.wire_id, text: text.trim() === "" ? "(empty)" : text, is_error: isError };
}

/** For protocols that have no flag for a failed call. */
export function labelled({ text, is_error }: CallResult): string {
  return is_error ? `Error: ${text}` : text;
}
