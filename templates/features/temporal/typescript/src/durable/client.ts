/** Hands runs that are in the store to Temporal. A run's id is its workflow's. */

import {
  Client,
  Connection,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from "@temporalio/client";
import { Halt, sleep } from "../agent/halt.js";
import { type Engine, messageOf } from "../agent/index.js";
import { carryOn, take } from "../agent/lifecycle.js";
import type { StoredRun } from "../agent/store/index.js";
import { PULSE_MS, type Settings } from "./settings.js";
import type { Order } from "./workflow.js";

/** Named here, as the workflow's code is for its sandbox alone. */
const WORKFLOW = "DurableRun";
const WAKE = "wake";
/** How long Temporal gets to answer. */
const PATIENCE_MS = 15_000;

export class Temporal {
  readonly client: Client;
  readonly #settings: Settings;

  private constructor(connection: Connection, settings: Settings) {
    this.client = new Client({ connection, namespace: settings.namespace });
    this.#settings = settings;
  }

  static async connect(settings: Settings): Promise<Temporal> {
    const connection = await reached(settings, Connection.connect(settings.connection));
    return new Temporal(connection, settings);
  }

  /** Starts the run's workflow, unless it has one. */
  async start(run: StoredRun, deadlineSeconds?: number): Promise<void> {
    const options = this.#order(run, deadlineSeconds);
    await this.#answered(() =>
      this.client.workflow.start(WORKFLOW, options).catch((error) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      }),
    );
  }

  /** The same, and a workflow that waits looks at the store again. */
  async wake(run: StoredRun, deadlineSeconds?: number): Promise<void> {
    const options = { ...this.#order(run, deadlineSeconds), signal: WAKE };
    await this.#answered(() => this.client.workflow.signalWithStart(WORKFLOW, options));
  }

  /** Throws if the run's workflow fails or is terminated before `done` aborts. */
  async watch(id: string, done: AbortSignal): Promise<void> {
    const workflow = this.client.workflow.getHandle(id);
    while (!done.aborted) {
      await workflow.result().catch((error) => {
        const isLasting = [WorkflowFailedError, WorkflowNotFoundError];
        if (isLasting.some((kind) => error instanceof kind)) throw new Error(withCauses(error));
      });
      await sleep(PULSE_MS, done);
    }
  }

  close(): Promise<void> {
    return this.client.connection.close();
  }

  #order(run: StoredRun, deadlineSeconds: number | undefined) {
    const order: Order = {
      run_id: run.id,
      heartbeat_seconds: this.#settings.heartbeatSeconds,
      deadline_seconds: deadlineSeconds ?? null,
      is_cancelled: false,
    };
    const taskQueue = this.#settings.taskQueue(run.terms.offline);
    return { workflowId: run.id, taskQueue, args: [order] };
  }

  async #answered(call: () => Promise<unknown>): Promise<void> {
    await this.client.withDeadline(Date.now() + PATIENCE_MS, call).catch((error) => {
      throw new Error(withCauses(error));
    });
  }
}

/** Ends a run that was asked to cancel, unless a worker holds it. There may be no worker to do so. */
export async function seeCancelled(engine: Engine, id: string): Promise<void> {
  const taken = await take(engine, id, false, new Halt());
  if (taken.is === "ours") await carryOn(engine, taken.held);
}

export function reached<T>({ connection }: Settings, connecting: Promise<T>): Promise<T> {
  return connecting.catch((error) => {
    const advice = "start it with `temporal server start-dev`, or set TEMPORAL_ADDRESS";
    const why = withCauses(error);
    throw new Error(`cannot reach Temporal at ${connection.address} (${advice}): ${why}`);
  });
}

/** Temporal's errors keep what went wrong in their causes. */
export function withCauses(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined;
  return messageOf(error) + (cause ? `: ${withCauses(cause)}` : "");
}
