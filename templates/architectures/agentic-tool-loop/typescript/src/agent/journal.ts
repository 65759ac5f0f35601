/** The holder's way to a run's journal: an event is stored first, and only then acted on. */

import type { Left } from "./budget/pacing.js";
import { AGENT_ROLE } from "./config.js";
import { STORE_RETRY_MS } from "./constants.js";
import { type JournalRecord, type Reserved, type RunEvent, stamp } from "./events.js";
import { type Halt, Slots, sleep } from "./halt.js";
import { Stopped } from "./outcome.js";
import { State } from "./state.js";
import {
  type Appended,
  appendRecords,
  type Held,
  type Lease,
  readVerdict,
  renewLease,
  type Shortage,
  type Store,
  sharedRoom,
  type Verdict,
} from "./store/index.js";
import { messageOf, randomId } from "./text.js";
import { publish, type Sink } from "./trace.js";
import type { Transcript } from "./transcript.js";

interface Shared {
  store: Store;
  lease: Lease;
  sinks: readonly Sink[];
  halt: Halt;
  state: State;
  /** Jobs append in turn, so that the state sees events in the store's order. */
  appendTurn: Slots;
  /** When the run would have begun, had it never waited for a process. */
  startedAt: number;
}

/** One job's view of the journal. It stamps events with that job. */
export class Journal {
  readonly job: string;
  readonly role: string;
  readonly taskId: string | null;
  readonly #shared: Shared;

  private constructor(shared: Shared, job: string, role: string, taskId: string | null) {
    this.#shared = shared;
    this.job = job;
    this.role = role;
    this.taskId = taskId;
  }

  static open(store: Store, held: Held, sinks: readonly Sink[], halt: Halt): Journal {
    const state = new State(held.records);
    const startedAt = performance.now() - held.run.wallMs;
    const appendTurn = new Slots(1);
    const shared = { store, lease: held.lease, sinks, halt, state, appendTurn, startedAt };
    return new Journal(shared, "", AGENT_ROLE, null);
  }

  of(job: string, role: string, taskId: string | null): Journal {
    return new Journal(this.#shared, job, role, taskId);
  }

  get halt(): Halt {
    return this.#shared.halt;
  }

  get state(): State {
    return this.#shared.state;
  }

  /** This job's transcript. */
  get transcript(): Transcript {
    return this.state.transcript(this.job);
  }

  /** How long processes have worked on the run. A pause does not count. */
  wallMs(): number {
    return Math.floor(performance.now() - this.#shared.startedAt);
  }

  /** Stores `events` in one transaction. While the store cannot be written, this waits. */
  async append(...events: RunEvent[]): Promise<void> {
    if (events.length > 0) await this.#shared.appendTurn.with(() => this.#write(events));
  }

  /** Stores a reservation that `fits` the run's budget, unless a shared limit is short of it. */
  reserve(reserved: Reserved, fits: () => boolean): Promise<Shortage | undefined> {
    return this.#shared.appendTurn.with(async () => {
      this.halt.check();
      return fits() ? this.#write([reserved]) : "lasting";
    });
  }

  /** Tells the sinks of an event that is not stored. */
  announce(event: RunEvent): void {
    publish(this.#shared.sinks, this.#stamp(event));
  }

  /** What is left of the tightest limit that all runs share. */
  sharedRoom(): Promise<Left | undefined> {
    const { store, lease } = this.#shared;
    return this.#patiently(() => sharedRoom(store, lease));
  }

  verdict(callId: string): Promise<Verdict | undefined> {
    const { store, lease } = this.#shared;
    return this.#patiently(() => readVerdict(store, lease.runId, callId));
  }

  /** Renews the lease until `done` aborts. */
  async keepLease(done: AbortSignal): Promise<void> {
    const { store, lease } = this.#shared;
    while (!done.aborted) {
      await sleep(lease.lengthMs / 3, done);
      if (done.aborted) return;
      // A failure can wait: a lapsed lease that nobody took is still ours.
      const renewed = await renewLease(store, lease).catch(() => undefined);
      if (renewed && !done.aborted) this.#heed(renewed);
    }
  }

  async #write(events: RunEvent[]): Promise<Shortage | undefined> {
    const { store, lease } = this.#shared;
    const records = events.map((event) => this.#stamp(event));
    const book = this.state.book.copy();
    for (const record of records) book.apply(record);
    // The list of runs must show the very time that the outcome does.
    const last = events.at(-1);
    const wallMs = last?.event === "ended" ? last.outcome.wall_ms : this.wallMs();
    const append = { id: randomId(), lease, records, spent: book.spent(), wallMs };
    const appended = await this.#patiently(() => appendRecords(store, append));
    this.#heed(appended);
    if (appended.is === "replaced") throw replaced();
    if (appended.is === "short") return appended.shortage;
    this.#takeIn(records, appended.lastSeq);
    return undefined;
  }

  #takeIn(records: readonly JournalRecord[], lastSeq: number): void {
    for (const [index, unnumbered] of records.entries()) {
      const record = { ...unnumbered, seq: lastSeq - records.length + index + 1 };
      this.state.apply(record);
      publish(this.#shared.sinks, record);
    }
    const { overbilled } = this.state.book;
    if (overbilled) this.halt.stop(new Stopped("budget-exceeded", overbilled));
  }

  /** Acts on what the store says of the lease. */
  #heed(appended: Appended): void {
    if (appended.is === "replaced") this.halt.abort(replaced());
    if (appended.is === "stored" && appended.isCancelled) this.halt.abort(Stopped.cancelled());
  }

  /** Tries until the store answers, or fails once after the run was aborted. */
  async #patiently<T>(attempt: () => Promise<T>): Promise<T> {
    for (let hasWarned = false; ; hasWarned = true) {
      try {
        return await attempt();
      } catch (error) {
        const text = `waiting for the store: ${messageOf(error)}`;
        if (!hasWarned) this.announce({ event: "warning", text });
      }
      await this.halt.unlessAborted((signal) => sleep(STORE_RETRY_MS, signal));
    }
  }

  #stamp(event: RunEvent): JournalRecord {
    const { job, role, taskId } = this;
    return stamp({ run_id: this.#shared.lease.runId, job, role, task_id: taskId }, event);
  }
}

function replaced(): Stopped {
  return Stopped.failed("another process has taken the run over");
}
