/** How long to wait after a failed attempt, and when to give up. */

import { totalOf } from "./budget/usage.js";
import type { AgentConfig } from "./config.js";
import {
  FIRST_BACKOFF_MS,
  LONGEST_ADVISED_WAIT_MS,
  LONGEST_BACKOFF_MS,
  PAID_ATTEMPTS,
} from "./constants.js";
import type { ModelError } from "./model/types.js";
import { Stopped } from "./outcome.js";

/** The failures of one turn. */
export class Retries {
  readonly #retryMs: number;
  #firstFailure: number | undefined;
  #failures = 0;
  /** Those that may have cost something. */
  #paidFailures = 0;
  #backoff = FIRST_BACKOFF_MS;

  constructor(config: AgentConfig) {
    this.#retryMs = config.retrySeconds * 1000;
  }

  /** In milliseconds. It throws if there is to be no further attempt. */
  waitAfter({ message, billed, retry }: ModelError): number {
    if (retry === "never" || retry === "shortened") throw Stopped.failed(message);
    if (retry === "reworded") return 0;
    const advised = retry === "backoff" ? undefined : retry.afterMs;
    if (advised !== undefined && advised > LONGEST_ADVISED_WAIT_MS) {
      const seconds = Math.floor(advised / 1000);
      throw Stopped.failed(`${message} (told to wait ${seconds} s, which is too long)`);
    }
    const isFree = billed !== undefined && totalOf(billed) === 0;
    this.#failures += 1;
    if (!isFree) this.#paidFailures += 1;
    this.#firstFailure ??= performance.now();
    const waited = performance.now() - this.#firstFailure;
    if (this.#paidFailures >= PAID_ATTEMPTS || (isFree && waited >= this.#retryMs)) {
      throw Stopped.failed(`${message} (after ${this.#failures} attempts)`);
    }
    const backoff = this.#backoff * (1 - Math.random() / 4);
    this.#backoff = Math.min(LONGEST_BACKOFF_MS, this.#backoff * 2);
    if (advised === undefined) return backoff;
    // A server that keeps saying "at once" is not hammered.
    return this.#failures < PAID_ATTEMPTS ? advised : Math.max(advised, backoff);
  }
}
