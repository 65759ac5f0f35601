/** Fits a job's next request to its caps: the budget, the turns and the model's window. */

import { Allowance, inputBound, type Room } from "./budget/pacing.js";
import { usageOf } from "./budget/usage.js";
import type { AgentConfig } from "./config.js";
import { LEAST_RESULT_BYTES, WINDOW_FULL_PERCENT, WINDOW_REPLY_PERCENT } from "./constants.js";
import { variable } from "./environment.js";
import type { Cap, RunEvent } from "./events.js";
import type { Job } from "./job.js";
import { type Conversation, clipResults, resultsOf, textsOf, unanswered } from "./messages.js";
import { formatUsd } from "./money.js";
import { Stopped } from "./outcome.js";
import type { Run } from "./run.js";
import { byteLength, largestFitting } from "./text.js";

export class Caps {
  readonly allowance: Allowance;
  readonly #job: Job;
  readonly #run: Run;
  /** The model's context window, which is endless if it is not known. */
  readonly #window: number;

  constructor(config: AgentConfig, job: Job, run: Run) {
    this.allowance = new Allowance(config.maxOutputTokens);
    this.#job = job;
    this.#run = run;
    this.#window = run.ledger.tariff(job.role).price?.context_window ?? Infinity;
  }

  /**
   * Makes the next request fit the budget. Gives its output allowance, and the setting that
   * lowered it if one did.
   */
  async fit(): Promise<{ output: number; loweredBy: string | null }> {
    this.#run.halt.check();
    const { allowance } = this;
    const room = await this.#run.ledger.room();
    const heldBack = this.#job.lastTurn?.heldBack ?? false;
    const working = (input: number) => allowance.working(room, input, heldBack);
    const isLast = this.#turnsLeft() === 1;

    // Shorter results and a further turn waste less of the budget than stopping here.
    if (!isLast && !heldBack && working(this.#input()) === undefined) {
      const size = this.#resultSize((input) => working(input) !== undefined);
      if (size !== undefined && size >= LEAST_RESULT_BYTES) await this.#clipResults(size);
    }
    let input = this.#input();
    let output = isLast ? undefined : working(input);
    if (output === undefined) {
      await this.#announceLastTurn(room, isLast);
      await this.#clipResults(this.#resultSize((input) => allowance.canClose(room, input)));
      input = this.#input();
      output = allowance.last(room, input);
    }
    if (output === undefined) throw await this.outOfRoom(room, input);
    const loweredBy = output < allowance.full ? room.tightest(usageOf(input, 0)) : null;
    // Some servers refuse a request whose allowance alone would pass the window.
    const spare = Math.max(this.#window - input, this.replyRoom());
    return { output: Math.min(output, spare), loweredBy };
  }

  /** Fails once the job has had all of its turns. */
  async checkCount(): Promise<void> {
    if (this.#turnsLeft() > 0) return;
    const error = `no answer after ${this.#turnCap()}`;
    await this.#run.journal.append(...this.#capEvents("turns", error));
    throw new Stopped("turn-cap", error);
  }

  /** Ends the job at the limit that `setting` sets. */
  async exceed(setting: string, what: string): Promise<Stopped> {
    const error = `${what}: raise ${variable(setting)}`;
    await this.#run.journal.append(...this.#capEvents(capOf(setting), error));
    return new Stopped("budget-exceeded", error);
  }

  /** Ends the job because a request of `input` tokens does not fit. */
  outOfRoom(room: Room, input: number): Promise<Stopped> {
    const dollars = room.dollars ? ` and ${formatUsd(room.dollars.amount)}` : "";
    const left = `${room.tokens.amount} tokens${dollars}`;
    const what = `another turn does not fit in the ${left} that are left`;
    return this.exceed(room.tightest(usageOf(input, 0)), what);
  }

  nearsWindow(): boolean {
    const needed = this.#input() + Math.min(this.allowance.full, this.replyRoom());
    return needed > (this.#window * WINDOW_FULL_PERCENT) / 100 && this.hasHistory();
  }

  replyRoom(): number {
    return Math.ceil((this.#window * WINDOW_REPLY_PERCENT) / 100);
  }

  hasHistory(): boolean {
    return this.conversation.answered > 0;
  }

  get conversation(): Conversation {
    return this.#run.journal.transcript.conversation;
  }

  async #announceLastTurn(room: Room, isLast: boolean): Promise<void> {
    const text = this.#job.lastTurn?.notice;
    if (text === undefined) return;
    const setting = room.tightest(this.allowance.twoTurns(this.#input()));
    const cap = isLast ? "turns" : capOf(setting);
    const limit = isLast ? this.#turnCap() : `${cap}: raise ${variable(setting)}`;
    const events = this.#capEvents(cap, `the answer was forced by the cap on ${limit}`);
    const isSaid = unanswered(this.conversation).flatMap(textsOf).includes(text);
    if (!isSaid) events.push({ event: "said", text });
    await this.#run.journal.append(...events);
  }

  /** The largest size of the unseen results at which the input `fits`, if they must be cut. */
  #resultSize(fits: (input: number) => boolean): number | undefined {
    const { conversation } = this;
    const results = unanswered(conversation).flatMap(resultsOf);
    const longest = results.reduce((most, { text }) => Math.max(most, byteLength(text)), 0);
    const size = largestFitting(longest, (size) =>
      fits(inputBound(clipResults(conversation, size))),
    );
    return size < longest ? size : undefined;
  }

  async #clipResults(bytes: number | undefined): Promise<void> {
    if (bytes !== undefined) await this.#run.journal.append({ event: "clipped", bytes });
  }

  /** The event for reaching `cap`, unless the job has reached it before. */
  #capEvents(cap: Cap, error: string): RunEvent[] {
    return this.#run.journal.transcript.cap?.cap === cap ? [] : [{ event: "cap", cap, error }];
  }

  #turnCap(): string {
    const { maxTurns, turnsSetting } = this.#job;
    return `${maxTurns} turns${turnsSetting ? `: raise ${variable(turnsSetting)}` : ""}`;
  }

  #turnsLeft(): number {
    return this.#job.maxTurns - this.#run.journal.transcript.turns;
  }

  #input(): number {
    return inputBound(this.conversation);
  }
}

/** The name in a `cap` event of the limit that `setting` sets. */
function capOf(setting: string): Cap {
  return setting.endsWith("_USD") ? "dollars" : "tokens";
}
