/** The carrier that hands runs to Temporal's workers. A run waits in the store until Temporal has it. */

import { sleep } from "../agent/halt.js";
import { messageOf } from "../agent/index.js";
import { readRun, waitingRuns } from "../agent/store/index.js";
import { note } from "../agent-cli/index.js";
import { seeCancelled, Temporal } from "../durable/client.js";
import { type Settings, settingsOf } from "../durable/settings.js";
import { type Carrier, type OpenCarrier, ORIGIN } from "./carrier.js";
import type { Engines } from "./engines.js";

/** How often the store is asked for runs that Temporal may not have heard of. */
const SWEEP_MS = 5000;
/** The oldest runs come first, and the others as those are taken. */
const SWEEP_LIMIT = 1000;

export const openTemporal: OpenCarrier = async (engines, { runTimeoutSeconds }) =>
  new Handover(engines, runTimeoutSeconds);

class Handover implements Carrier {
  readonly #engines: Engines;
  readonly #settings: Settings;
  readonly #deadlineSeconds: number;
  /** Connected on first use, so that the service accepts runs while Temporal is down. */
  #temporal: Temporal | undefined;
  readonly #woken = new Set<string>();
  /** The runs that waited at the last sweep. */
  #swept = new Set<string>();
  #hasWork = new AbortController();
  readonly #stopping = new AbortController();

  constructor(engines: Engines, deadlineSeconds: number) {
    this.#engines = engines;
    this.#settings = settingsOf(engines.parts.config);
    this.#deadlineSeconds = deadlineSeconds;
  }

  start(): void {
    void this.#dispatch();
  }

  wake(runId: string): void {
    this.#woken.add(runId);
    this.#hasWork.abort();
  }

  cancel(runId: string): void {
    // If this fails, the next worker to take the run ends it.
    const wake = () => this.wake(runId);
    this.#endCancelled(runId).then(wake, wake);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#hasWork.abort();
    await this.#temporal?.close();
  }

  async #dispatch(): Promise<void> {
    const stopping = this.#stopping.signal;
    let nextSweep = 0;
    while (!stopping.aborted) {
      this.#hasWork = new AbortController();
      try {
        // What a failure leaves undone, the next sweep finds.
        const woken = [...this.#woken];
        this.#woken.clear();
        this.#temporal ??= await Temporal.connect(this.#settings);
        await this.#wakeWorkflows(this.#temporal, woken);
        if (performance.now() >= nextSweep) {
          await this.#sweep(this.#temporal);
          nextSweep = performance.now() + SWEEP_MS;
        }
        await sleep(SWEEP_MS, this.#hasWork.signal);
      } catch (error) {
        if (!stopping.aborted) note(`warning: runs wait in the store: ${messageOf(error)}`);
        this.#swept.clear();
        await sleep(SWEEP_MS, stopping);
      }
    }
  }

  async #wakeWorkflows(temporal: Temporal, woken: readonly string[]): Promise<void> {
    for (const id of woken) {
      await temporal.wake(await readRun(this.#engines.store, id), this.#deadlineSeconds);
    }
  }

  /** Sees that every waiting run has a workflow. */
  async #sweep(temporal: Temporal): Promise<void> {
    const { store } = this.#engines;
    const waiting = await waitingRuns(store, ORIGIN, SWEEP_LIMIT);
    for (const id of waiting) {
      const run = await readRun(store, id);
      // Signals add up in the history, so a run that waits for a worker gets only one.
      if (this.#swept.has(id)) await temporal.start(run, this.#deadlineSeconds);
      else await temporal.wake(run, this.#deadlineSeconds);
    }
    this.#swept = new Set(waiting);
  }

  async #endCancelled(id: string): Promise<void> {
    const { terms } = await readRun(this.#engines.store, id);
    await seeCancelled(await this.#engines.of(terms.kind, terms.offline), id);
  }
}
