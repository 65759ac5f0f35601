/** What a model is, to the loop. */

import { NO_USAGE, type Usage } from "../budget/usage.js";
import { type CallResult, type Conversation, type Reply, resultsOf, textsOf } from "../messages.js";

export type OnText = (piece: string) => void;

export interface Model {
  /**
   * Makes exactly one attempt, and throws a `ModelError` if it fails. The loop retries, because
   * the ledger must see every request.
   */
  send(request: ModelRequest, onText: OnText, signal: AbortSignal): Promise<ModelResponse>;
}

export class ModelRequest {
  readonly role: string;
  readonly taskId: string | null;
  /** The run's goal, for stand-ins. A server is sent only the conversation. */
  readonly goal: string;
  readonly conversation: Conversation;
  /** The most tokens that the reply may have. */
  readonly allowance: number;

  constructor(
    asker: { role: string; taskId: string | null; goal: string },
    conversation: Conversation,
    allowance: number,
  ) {
    this.role = asker.role;
    this.taskId = asker.taskId;
    this.goal = asker.goal;
    this.conversation = conversation;
    this.allowance = allowance;
  }

  get system(): string {
    return this.conversation.preamble.system;
  }

  /** All that the model was told in words, without the system prompt. */
  get texts(): string[] {
    return this.conversation.messages.flatMap(textsOf);
  }

  get results(): CallResult[] {
    return this.conversation.messages.flatMap(resultsOf);
  }

  offers(tool: string): boolean {
    return this.conversation.preamble.tools.some(({ name }) => name === tool);
  }
}

export interface ModelResponse {
  reply: Reply;
  /** Not set if the server gave no figures that can be trusted. */
  usage: Usage | undefined;
}

export type Retry =
  | "never"
  | "backoff"
  | { afterMs: number }
  // The server refused a field, and the next request will do without it.
  | "reworded"
  // The request is longer than the model's window.
  | "shortened";

export class ModelError extends Error {
  /** Zero if the request was refused or never arrived, and not set if its cost is unknown. */
  readonly billed: Usage | undefined;
  readonly retry: Retry;

  constructor(message: string, billed: Usage | undefined, retry: Retry) {
    super(message);
    this.billed = billed;
    this.retry = retry;
  }

  static free(message: string, retry: Retry): ModelError {
    return new ModelError(message, NO_USAGE, retry);
  }

  static costly(message: string, retry: Retry): ModelError {
    return new ModelError(message, undefined, retry);
  }
}
