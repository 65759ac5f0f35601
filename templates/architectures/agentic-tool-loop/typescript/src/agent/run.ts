/** A run that this process holds, as one of its jobs sees it. */

import type { Ledger } from "./budget/ledger.js";
import type { Budget } from "./budget/usage.js";
import type { Halt } from "./halt.js";
import type { Journal } from "./journal.js";
import { type Ending, type Finished, finishedWith, stoppedBy } from "./outcome.js";
import * as prompts from "./prompts.js";
import type { Terms } from "./store/index.js";
import { toJson } from "./text.js";

export class Run {
  readonly id: string;
  readonly terms: Terms;
  readonly journal: Journal;
  readonly ledger: Ledger;
  readonly halt: Halt;

  constructor(id: string, terms: Terms, journal: Journal, ledger: Ledger) {
    this.id = id;
    this.terms = terms;
    this.journal = journal;
    this.ledger = ledger;
    this.halt = journal.halt;
  }

  /** The same run, for the job named `job`, which may spend no more than its `share`. */
  of(job: string, role: string, taskId: string | null = null, share: Budget | null = null): Run {
    const journal = this.journal.of(job, role, taskId);
    return new Run(this.id, this.terms, journal, this.ledger.of(journal, share));
  }

  /** Does this job's `work`, unless the journal already holds how it ended. */
  async once(work: () => Promise<Finished>): Promise<Finished> {
    if (this.journal.transcript.finished) return this.journal.transcript.finished;
    try {
      const { text, submitted, submitted_to, stopped, turns } = await work();
      // Through JSON, so that the run goes on with just what a resumed one would read back.
      const stored = JSON.parse(toJson({ text, submitted, submitted_to, stopped, turns }));
      const finished = finishedWith(stored);
      if (!this.#isBrokenOff(stopped))
        await this.journal.append({ event: "job_ended", ...finished });
      return finished;
    } catch (error) {
      return stoppedBy(error);
    }
  }

  /** The goal, after the goals and answers of the runs that this one follows. */
  goalInContext(): string {
    const { exchanges } = this.journal.state;
    if (exchanges.length === 0) return this.terms.goal;
    const earlier = exchanges.map(({ goal, answer }) => `Asked: ${goal}\nAnswered: ${answer}`);
    return [prompts.EARLIER_CONVERSATION, ...earlier, `Asked now: ${this.terms.goal}`].join("\n\n");
  }

  /** A job that was broken off has not ended: it goes on when the run does. */
  #isBrokenOff(stopped: Ending | null): boolean {
    if (!stopped) return false;
    const { reason } = this.halt;
    const isHalted = stopped.status === reason?.status && stopped.error === reason.message;
    return stopped.status === "paused" || isHalted;
  }
}
