/** The carrier that works on runs in this process, a few at a time. Its queue is the store. */

import { STORE_POLL_MS, STORE_RETRY_MS } from "../agent/constants.js";
import { Halt, sleep, startTimer } from "../agent/halt.js";
import { type Engine, messageOf, type Run, variable } from "../agent/index.js";
import { carryOn, take } from "../agent/lifecycle.js";
import { Stopped } from "../agent/outcome.js";
import { readRun, waitingRuns } from "../agent/store/index.js";
import { note } from "../agent-cli/output.js";
import { type Carrier, type OpenCarrier, ORIGIN } from "./carrier.js";
import type { Engines } from "./engines.js";
import { RUN_TIMEOUT_SETTING, type ServiceSettings } from "./settings.js";

/** How often the store is asked for runs that other processes have accepted or left behind. */
const QUEUE_POLL_MS = 500;
/** The wait before a run that could not be taken is tried again. */
const REST_MS = 5_000;
/** How long aborted runs get to put themselves back in the queue. After that their leases lapse. */
const LAST_WRITES_MS = 3_000;

interface Claim {
  halt: Halt;
  hasSlot: boolean;
}

export const openQueue: OpenCarrier = async (engines, settings) => new Queue(engines, settings);

class Queue implements Carrier {
  readonly #engines: Engines;
  readonly #settings: ServiceSettings;
  /**
   * The runs that this process has in hand. It never takes one of them a second time, though its
   * lease may lapse while the store is locked.
   */
  readonly #claims = new Map<string, Claim>();
  #hasWork = new AbortController();
  #isStopping = false;

  constructor(engines: Engines, settings: ServiceSettings) {
    this.#engines = engines;
    this.#settings = settings;
  }

  start(): void {
    void this.#dispatch();
  }

  wake(): void {
    this.#hasWork.abort();
  }

  cancel(runId: string): void {
    void this.#seeCancelled(runId);
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    await this.#suspendAll("stop", this.#settings.stopGraceSeconds * 1000);
    await this.#suspendAll("abort", LAST_WRITES_MS);
  }

  async #dispatch(): Promise<void> {
    while (!this.#isStopping) {
      this.#hasWork = new AbortController();
      try {
        await this.#fillSlots();
      } catch (error) {
        note(`warning: cannot read the queue: ${messageOf(error)}`);
        await sleep(REST_MS);
      }
      await sleep(QUEUE_POLL_MS, this.#hasWork.signal);
    }
  }

  async #fillSlots(): Promise<void> {
    const inUse = [...this.#claims.values()].filter((claim) => claim.hasSlot).length;
    const free = this.#settings.concurrency - inUse;
    if (free === 0) return;
    // The runs in hand may be listed too.
    const waiting = await waitingRuns(this.#engines.store, ORIGIN, free + this.#claims.size);
    for (const id of waiting.filter((id) => !this.#claims.has(id)).slice(0, free)) {
      const claim = this.#claim(id, true);
      if (claim) void this.#useSlot(id, claim);
    }
  }

  async #useSlot(id: string, claim: Claim): Promise<void> {
    try {
      await this.#carry(id, claim.halt);
    } catch (error) {
      note(`warning: run ${id} has to wait: ${messageOf(error)}`);
      // It rests without its slot, so that it holds up no other run.
      claim.hasSlot = false;
      await claim.halt.sleep(REST_MS).catch(() => {});
    }
    this.#release(id);
  }

  /** Whoever takes a run that was asked to cancel ends it at once, which needs no slot. */
  async #seeCancelled(id: string): Promise<void> {
    while (!this.#isStopping) {
      const claim = this.#claim(id, false);
      if (claim) {
        // After an error the run is left to the queue, which finds the request in the store.
        const isDone = await this.#carry(id, claim.halt).catch(() => true);
        this.#release(id);
        if (isDone) return;
      } else {
        this.#claims.get(id)?.halt.abort(Stopped.cancelled());
      }
      await sleep(STORE_POLL_MS);
    }
  }

  /** Carries a run on as far as it goes. False if another process holds it. */
  async #carry(id: string, halt: Halt): Promise<boolean> {
    const { store } = this.#engines;
    const { terms, status } = await readRun(store, id);
    const engine = await this.#engines.of(terms.kind, terms.offline);
    if (status === "running") {
      // Its holder may only be locked out, with an answer in hand. It gets to write first.
      await store.transact("write", async () => {});
      await halt.sleep(2 * STORE_RETRY_MS).catch(() => {});
    }
    const taken = await take(engine, id, false, halt);
    if (taken.is === "ours") await workWithin(this.#settings.runTimeoutSeconds, engine, taken.held);
    return taken.is !== "busy";
  }

  async #suspendAll(how: "stop" | "abort", patienceMs: number): Promise<void> {
    for (const { halt } of this.#claims.values()) halt[how](Halt.suspension());
    const deadline = performance.now() + patienceMs;
    while (this.#claims.size > 0 && performance.now() < deadline) await sleep(STORE_POLL_MS);
  }

  /** Nothing if the run is in hand already, or the service is stopping. */
  #claim(id: string, hasSlot: boolean): Claim | undefined {
    if (this.#isStopping || this.#claims.has(id)) return undefined;
    const claim = { halt: new Halt(), hasSlot };
    this.#claims.set(id, claim);
    return claim;
  }

  #release(id: string): void {
    this.#claims.delete(id);
    this.wake();
  }
}

/** The time limit counts what every process has worked on the run, and no pause. */
async function workWithin(seconds: number, engine: Engine, run: Run): Promise<void> {
  const why = `the run passed its deadline of ${seconds} s (${variable(RUN_TIMEOUT_SETTING)})`;
  const left = Math.max(0, seconds * 1000 - run.journal.wallMs());
  const timer = startTimer(left, () => run.halt.abort(Stopped.failed(why)));
  await carryOn(engine, run).finally(() => clearTimeout(timer));
}
