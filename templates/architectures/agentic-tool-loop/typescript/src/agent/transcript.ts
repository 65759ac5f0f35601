/**
 * One job's messages and progress, as plain data that its events build up.
 *
 * A job that is resumed reads the same events, and so stands exactly where it stood.
 */

import type { Cap, RunEvent } from "./events.js";
import {
  type Call,
  type CallResult,
  type Conversation,
  callResult,
  callsOf,
  changePreamble,
  clipResults,
  isDeadEnd,
  isEmpty,
  newConversation,
  push,
  type Reply,
  say,
} from "./messages.js";
import type { Finished } from "./outcome.js";
import * as prompts from "./prompts.js";
import { toJson } from "./text.js";
import type { ToolOutput } from "./tools/types.js";

export interface Latest {
  reply: Reply;
  loweredBy: string | null;
}

export class Transcript {
  /** Not set until the job starts. */
  input: string | undefined;
  conversation = newConversation();
  turns = 0;
  /** The reply that the loop has yet to act on. */
  latest: Latest | undefined;
  /** The results so far of its calls, by our id. */
  readonly #results = new Map<string, CallResult>();
  readonly wireIds = new Set<string>();
  /** For each reply that had text or calls, the tools that it called. */
  called: string[][] = [];
  emptyReplies = 0;
  /** What the successful calls returned. It outlives a summary, and so stays citable. */
  readonly evidence: ToolOutput[] = [];
  /** The writes that were started: the call's id, and its tool and arguments as text. */
  readonly writes: { id: string; text: string }[] = [];
  /** The cap that the model was warned of. */
  cap: { cap: Cap; error: string } | undefined;
  finished: Finished | undefined;
  /** What the latest attempt was charged. */
  #charged = 0;

  apply(event: RunEvent): void {
    switch (event.event) {
      case "inherited":
        this.conversation = event.conversation ?? newConversation();
        for (const call of this.conversation.messages.flatMap(callsOf))
          this.wireIds.add(call.wire_id);
        break;
      case "job_started":
        this.input = event.input;
        this.conversation = say(this.conversation, event.input);
        break;
      case "preamble": {
        const { api, model, system, tools } = event;
        this.conversation = changePreamble(this.conversation, { api, model, system, tools });
        break;
      }
      case "said":
        this.latest = undefined;
        this.conversation = say(this.conversation, event.text);
        break;
      case "clipped":
        this.conversation = clipResults(this.conversation, event.bytes);
        break;
      case "turn":
        this.#charged = event.charged;
        break;
      case "replied":
        this.#takeReply(event.reply, event.lowered_by);
        break;
      case "restarted":
        this.conversation = say(newConversation(this.conversation.preamble), event.input);
        break;
      case "write_started":
        this.writes.push({ id: event.call_id, text: `${event.tool} ${toJson(event.arguments)}` });
        break;
      case "tool_call":
        if (event.output) this.#takeResult(event.call_id, event.ok, event.output);
        break;
      case "cap":
        if (event.error) this.cap = { cap: event.cap, error: event.error };
        break;
      case "job_ended": {
        const { text, submitted, submitted_to, stopped, turns } = event;
        this.finished = { text, submitted, submitted_to, stopped, turns };
        break;
      }
    }
  }

  hasResult(call: Call): boolean {
    return this.#results.has(call.id);
  }

  hasStarted(call: Call): boolean {
    return this.writes.at(-1)?.id === call.id;
  }

  /** Lets a job that failed try again, with its count of mistakes back at nothing. */
  reopen(): void {
    if (this.finished?.stopped?.status !== "failed") return;
    this.finished = undefined;
    if (this.latest && isDeadEnd(this.latest.reply)) this.latest = undefined;
    this.called = [];
    this.emptyReplies = 0;
  }

  /** The conversation for a follow-up. Servers refuse a call that has no result. */
  handOver(): Conversation {
    const { conversation } = this;
    const unfinished = (call: Call) =>
      this.hasStarted(call)
        ? callResult(call, prompts.CALL_UNKNOWN, true)
        : callResult(call, prompts.CALL_CLOSED, false);
    const calls = conversation.messages.slice(-1).flatMap(callsOf);
    if (calls.length === 0) return conversation;
    const results = calls.map((call) => this.#results.get(call.id) ?? unfinished(call));
    return push(conversation, { from: "user", results, texts: [] });
  }

  #takeReply(reply: Reply, loweredBy: string | null): void {
    this.turns += 1;
    const answered = this.conversation.messages.length;
    this.conversation = { ...this.conversation, answered, counted: this.#charged };
    this.#results.clear();
    // These stay out of the history, because servers refuse to be sent one.
    if (isEmpty(reply) || isDeadEnd(reply)) {
      if (!isDeadEnd(reply)) this.emptyReplies += 1;
    } else {
      this.conversation = push(this.conversation, { from: "assistant", ...reply });
      if (reply.stop === "paused" && reply.calls.length === 0) return;
      for (const call of reply.calls) this.wireIds.add(call.wire_id);
      this.called.push(reply.calls.map(({ name }) => name));
    }
    this.latest = { reply, loweredBy };
  }

  #takeResult(callId: string, ok: boolean, output: ToolOutput): void {
    const calls = this.latest?.reply.calls ?? [];
    const call = calls.find(({ id }) => id === callId);
    if (!call) return;
    this.#results.set(call.id, callResult(call, output.text, !ok));
    if (ok) this.evidence.push(output);
    if (this.#results.size < calls.length) return;
    const results = calls.flatMap(({ id }) => this.#results.get(id) ?? []);
    this.conversation = push(this.conversation, { from: "user", results, texts: [] });
    this.latest = undefined;
  }
}
