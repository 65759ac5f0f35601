/** The one activity: it takes a run's lease, and carries the run on until it ends or pauses. */

import { ApplicationFailure, Context } from "@temporalio/activity";
import { Halt, sleep } from "../agent/halt.js";
import { type Engine, messageOf, type Status, variable } from "../agent/index.js";
import { carryOn, take } from "../agent/lifecycle.js";
import { Stopped } from "../agent/outcome.js";
import type { Run } from "../agent/run.js";
import { isCancelRequested, Rejected, readRun, requestCancel } from "../agent/store/index.js";
import { connect } from "../agent-cli/engines.js";
import { note } from "../agent-cli/index.js";
import { ORIGIN, PULSE_MS } from "./settings.js";
import type { Order } from "./workflow.js";

export class Activities {
  readonly #engine: Engine;
  /** Aborts when this process is told to stop. */
  readonly #stopping: AbortSignal;
  /** Aborts once its runs have had their time to stop. */
  readonly #aborting: AbortSignal;

  constructor(engine: Engine, stopping: AbortSignal, aborting: AbortSignal) {
    this.#engine = engine;
    this.#stopping = stopping;
    this.#aborting = aborting;
  }

  /** Gives the status that the store has afterwards. */
  async carryOn(order: Order): Promise<Status> {
    const halt = new Halt();
    const done = new AbortController();
    void this.#keepAlive(Context.current(), halt, done.signal);
    try {
      return await this.#carry(order, halt, done.signal);
    } catch (error) {
      throw this.#failure(order.run_id, error);
    } finally {
      done.abort();
    }
  }

  async #carry(order: Order, halt: Halt, done: AbortSignal): Promise<Status> {
    const id = order.run_id;
    const { store, parts, config } = this.#engine.runtime;
    const { terms, origin } = await readRun(store, id);
    if (order.is_cancelled) await requestCancel(store, id);
    const engine =
      terms.kind === this.#engine.kind ? this.#engine : await connect(terms.kind, parts);
    while (!halt.reason) {
      const taken = await take(engine, id, false, halt);
      if (taken.is === "ours") {
        // The command may have been given on another machine.
        if (origin === ORIGIN) taken.held.terms.workspace = config.workspace ?? null;
        void this.#watch(taken.held, order, done);
        await carryOn(engine, taken.held);
      }
      if (taken.is !== "busy") break;
      // The lease of a lost worker has yet to lapse.
      await sleep(PULSE_MS);
    }
    return (await readRun(store, id)).status;
  }

  /** Never waits for the store: a worker that does is not lost. */
  async #keepAlive(context: Context, halt: Halt, done: AbortSignal): Promise<void> {
    while (!done.aborted) {
      context.heartbeat();
      // Temporal cancels an attempt that it has given up on, and starts another.
      if (this.#stopping.aborted || context.cancellationSignal.aborted) {
        halt.stop(Halt.suspension());
      }
      if (this.#aborting.aborted) halt.abort(Halt.suspension());
      await sleep(PULSE_MS, done);
    }
  }

  /** Breaks off the run when it is cancelled or late, even in the middle of a request. */
  async #watch(run: Run, { deadline_seconds: seconds }: Order, done: AbortSignal): Promise<void> {
    while (!done.aborted) {
      if (seconds !== null && run.journal.wallMs() > seconds * 1000) {
        const setting = variable("SERVICE_RUN_TIMEOUT_SECONDS");
        run.halt.abort(Stopped.failed(`the run passed its deadline of ${seconds} s (${setting})`));
      }
      const asked = isCancelRequested(this.#engine.runtime.store, run.id);
      if (await asked.catch(() => false)) run.halt.abort(Stopped.cancelled());
      await sleep(PULSE_MS, done);
    }
  }

  /** Temporal tries again after any failure but a missing run. */
  #failure(id: string, error: unknown): ApplicationFailure {
    const isMissing = error instanceof Rejected && error.kind === "not-found";
    const why = isMissing
      ? `the run ${id} is not in this worker's store: give every process the same ` +
        `${variable("AGENT_STORE")}, and on several machines use the \`postgres\` feature`
      : `the run ${id} has to wait: ${messageOf(error)}`;
    const message = this.#engine.runtime.parts.secrets.hide(why);
    note(`warning: ${message}`);
    return ApplicationFailure.create({ message, nonRetryable: isMissing });
  }
}
