/** The history of one job, and an upper bound on what sending it next will cost. */

import { totalOf, type Usage } from "./ledger.js";
import type { Message, Model, ModelRequest, UserMessage } from "./model/types.js";

// A token is at least one byte, so bytes bound the text. These margins cover what a provider
// adds around it: its own tool instructions at first, and then the framing of each message.
const FIRST_REQUEST_MARGIN = 1024;
export const LATER_REQUEST_MARGIN = 128;
export const MESSAGE_MARGIN = 16;

export class Conversation {
  readonly model: Model;
  #sent: ModelRequest;
  /** The bound of the history so far. */
  #counted = 0;

  constructor(model: Model, system: string, tools: ModelRequest["tools"]) {
    this.model = model;
    this.#sent = { system, tools, messages: [] };
  }

  request(next: UserMessage): ModelRequest {
    const silent = next.results.length === 0 && next.texts.length === 0;
    return silent ? this.#sent : { ...this.#sent, messages: [...this.#sent.messages, next] };
  }

  /** The most input tokens that `request(next)` can be billed. */
  inputBound(next: UserMessage): number {
    if (this.#sent.messages.length === 0) {
      return this.model.requestBytes(this.request(next)) + FIRST_REQUEST_MARGIN;
    }
    return this.#counted + this.#boundOf(next) + LATER_REQUEST_MARGIN;
  }

  /** Adds an answered message. Its charge covers thinking too, which goes back unseen. */
  addAnswered(message: UserMessage, charged: Usage): void {
    this.#sent = this.request(message);
    this.#counted = totalOf(charged);
  }

  addReply(message: Message): void {
    this.#sent = { ...this.#sent, messages: [...this.#sent.messages, message] };
    this.#counted += this.#boundOf(message);
  }

  #boundOf(message: Message): number {
    const parts = message.role === "user" ? message.results.length + 1 : 1;
    return this.model.messageBytes(message) + parts * MESSAGE_MARGIN;
  }
}
