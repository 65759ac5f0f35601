/** Runs goals a few at a time, each under its own ledger and deadline. */

import { randomUUID } from "node:crypto";
import { EventEmitter, on } from "node:events";
import { messageOf } from "../agent/index.js";
import type { Engine } from "./engine.js";
import type { ServiceSettings } from "./settings.js";
import type { RunState, RunStore } from "./store.js";

type Limits = Pick<ServiceSettings, "concurrency" | "queueLimit" | "runTimeoutSeconds">;

export interface RunEvent {
  event?: "outcome";
  data: string;
}

export class RunQueue {
  readonly #engine: Engine;
  readonly #store: RunStore;
  readonly #limits: Limits;
  /** Goals by run id, oldest first. */
  readonly #waiting = new Map<string, string>();
  readonly #running = new Map<string, { controller: AbortController; done: Promise<void> }>();
  /** Emits a run's id whenever there is news of it. */
  readonly #news = new EventEmitter().setMaxListeners(0);
  #draining = false;

  constructor(engine: Engine, store: RunStore, limits: Limits) {
    this.#engine = engine;
    this.#store = store;
    this.#limits = limits;
  }

  get isDraining(): boolean {
    return this.#draining;
  }

  get isFull(): boolean {
    const { concurrency, queueLimit } = this.#limits;
    return this.#running.size + this.#waiting.size >= concurrency + queueLimit;
  }

  submit(goal: string): string {
    const id = randomUUID();
    this.#store.add(goal, this.#state(id, { status: "queued" }));
    this.#waiting.set(id, goal);
    this.#startNext();
    return id;
  }

  find(id: string): RunState | undefined {
    return this.#store.find(id);
  }

  /** Returns whether the run was still to end. */
  cancel(id: string): boolean {
    if (!this.#isUnfinished(id)) return false;
    this.#running.get(id)?.controller.abort(new Error("the run was cancelled"));
    if (this.#waiting.delete(id)) {
      this.#store.save(this.#state(id, { status: "cancelled", error: "the run was cancelled" }));
      this.#news.emit(id);
    }
    return true;
  }

  /** A run's trace from its start, as it grows, and then its outcome. */
  async *follow(id: string, signal: AbortSignal): AsyncGenerator<RunEvent> {
    // It buffers from here on, so nothing is missed while the reader is slow.
    const news = on(this.#news, id, { signal });
    try {
      for (let last = 0; ; await news.next()) {
        const ended = !this.#isUnfinished(id);
        for (const event of this.#store.eventsAfter(id, last)) {
          last = event.id;
          yield { data: event.record };
        }
        if (ended) return yield { event: "outcome", data: JSON.stringify(this.find(id)) };
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      await news.return?.();
    }
  }

  /** Cancels every run, and waits until their outcomes are stored. */
  async drain(): Promise<void> {
    this.#draining = true;
    for (const id of [...this.#waiting.keys(), ...this.#running.keys()]) this.cancel(id);
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #isUnfinished(id: string): boolean {
    return this.#waiting.has(id) || this.#running.has(id);
  }

  #startNext(): void {
    for (const [id, goal] of this.#waiting) {
      if (this.#running.size >= this.#limits.concurrency) return;
      this.#waiting.delete(id);
      const controller = new AbortController();
      const done = this.#execute(id, goal, controller)
        .catch((error) => console.error(`run ${id} could not be stored: ${messageOf(error)}`))
        .finally(() => {
          this.#running.delete(id);
          this.#news.emit(id);
          this.#startNext();
        });
      this.#running.set(id, { controller, done });
    }
  }

  async #execute(id: string, goal: string, controller: AbortController): Promise<void> {
    const { runTimeoutSeconds } = this.#limits;
    const overdue = new Error(`the run passed its deadline of ${runTimeoutSeconds} s`);
    const timer = setTimeout(() => controller.abort(overdue), runTimeoutSeconds * 1000);
    let state = this.#state(id, { status: "running" });
    try {
      this.#store.save(state);
      state = await this.#engine.run(goal, {
        runId: id,
        signal: controller.signal,
        // Stored before each request leaves, so that a crash cannot hide what was spent.
        onSpend: (tokens) => {
          state = { ...state, tokens_spent: tokens };
          this.#store.save(state);
        },
        onTrace: (record) => {
          this.#store.addEvent(record);
          this.#news.emit(id);
        },
      });
      if (state.status === "cancelled" && controller.signal.reason === overdue) throw overdue;
    } catch (error) {
      state = { ...state, status: "failed", error: messageOf(error) };
    } finally {
      clearTimeout(timer);
    }
    this.#store.save(state);
  }

  #state(id: string, fields: Pick<RunState, "status"> & Partial<RunState>): RunState {
    return { run_id: id, ...this.#engine.blank, ...fields };
  }
}
