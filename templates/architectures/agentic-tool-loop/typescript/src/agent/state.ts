/** All that is known of a run, as its journal builds it up. */

import { callKey } from "./arguments.js";
import { Book } from "./budget/book.js";
import type { Exchange, JournalRecord, Sandbox, Stamp } from "./events.js";
import type { Denied, Pending } from "./outcome.js";
import { Transcript } from "./transcript.js";

export class State {
  /** The goals and answers of the runs that this one follows. */
  exchanges: readonly Exchange[] = [];
  readonly book = new Book();
  /** By job. */
  readonly transcripts = new Map<string, Transcript>();
  readonly plans = new Map<string, unknown>();
  pending: Pending[] = [];
  denied: Denied[] = [];
  /** The writes that a process started and never finished, by their `callKey`. */
  readonly doubtful = new Set<string>();
  /** The keys of the writes that have started and have no result, by call id. */
  readonly #writing = new Map<string, string>();

  constructor(records: readonly JournalRecord[]) {
    for (const record of records) this.apply(record);
  }

  apply(record: JournalRecord): void {
    this.book.apply(record);
    this.transcript(record.job).apply(record);
    switch (record.event) {
      case "inherited":
        this.exchanges = record.exchanges;
        break;
      case "taken":
        for (const key of this.#writing.values()) this.doubtful.add(key);
        this.#writing.clear();
        break;
      case "sandbox":
        this.#takeDecision(record);
        break;
      case "write_started":
        this.#writing.set(record.call_id, callKey(record.tool, record.arguments));
        this.pending = this.pending.filter(({ id }) => id !== record.call_id);
        break;
      case "tool_call":
        this.#writing.delete(record.call_id);
        this.pending = this.pending.filter(({ id }) => id !== record.call_id);
        break;
      case "planned":
        this.plans.set(record.job, record.plan);
        break;
      case "ended":
        if (record.retries_jobs) for (const it of this.transcripts.values()) it.reopen();
        break;
    }
  }

  transcript(job: string): Transcript {
    const transcript = this.transcripts.get(job) ?? new Transcript();
    this.transcripts.set(job, transcript);
    return transcript;
  }

  #takeDecision(record: Stamp & Sandbox): void {
    const { call_id: id, task_id, tool, decision, reason = null } = record;
    const call = { id, task_id, tool, arguments: record.arguments };
    if (decision === "ask") this.pending = [...this.pending, call];
    // A process that was killed before the result has already decided once.
    if (decision === "deny") {
      this.denied = [...this.denied.filter((denied) => denied.id !== id), { ...call, reason }];
    }
  }
}
