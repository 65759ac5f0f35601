/** A model that does as a test says. It is how you test prompts and tools with no key. */

import { usageOf } from "../budget/usage.js";
import { type Reply, unanswered } from "../messages.js";
import { jsonBytes } from "../text.js";
import {
  type Model,
  ModelError,
  type ModelRequest,
  type ModelResponse,
  type OnText,
} from "./types.js";

/** Usual for prose. */
const BYTES_PER_TOKEN = 4;

/** It may throw a `ModelError`, to play a server that fails. */
export type Script = (request: ModelRequest, signal: AbortSignal) => Reply | Promise<Reply>;

export class Scripted implements Model {
  /** All that the model was asked so far. */
  readonly requests: ModelRequest[] = [];
  readonly #script: Script;

  /** Lets a function answer each request. */
  constructor(script: Script) {
    this.#script = script;
  }

  /** Gives each role its replies, in the order listed. One request more fails. */
  static byRole(replies: Readonly<Record<string, readonly Reply[]>>): Scripted {
    const queues = new Map(Object.entries(replies).map(([role, list]) => [role, [...list]]));
    return new Scripted(({ role }) => {
      const reply = queues.get(role)?.shift();
      if (!reply) throw ModelError.free(`the script has no further reply for ${role}`, "never");
      return reply;
    });
  }

  async send(request: ModelRequest, onText: OnText, signal: AbortSignal): Promise<ModelResponse> {
    this.requests.push(request);
    return deliver(await this.#script(request, signal), request, onText);
  }
}

/** Streams `reply`, and bills it by its size. */
export function deliver(reply: Reply, request: ModelRequest, onText: OnText): ModelResponse {
  for (const line of reply.text.match(/[^\n]*\n|[^\n]+/g) ?? []) onText(line);
  const tokensOf = (value: unknown) => Math.floor(jsonBytes(value) / BYTES_PER_TOKEN);
  const { conversation, allowance } = request;
  const { counted } = conversation;
  const input =
    counted === null ? tokensOf(conversation) : counted + tokensOf(unanswered(conversation));
  return { reply, usage: usageOf(input, Math.min(allowance, tokensOf(reply))) };
}
