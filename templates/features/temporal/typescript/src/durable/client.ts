import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Connection } from "@temporalio/client";
import { messageOf } from "../agent/index.js";
import type { RunOutcome, TeamLimits } from "../agents/index.js";
import type { DurableConfig } from "./config.js";
import type { teamRun } from "./workflow.js";

/** How many heartbeat time-outs a cancelled run gets to report its cost. */
const CANCEL_PATIENCE = 3;

export interface StartOptions {
  limits: TeamLimits;
  /** Cancels the run. */
  signal: AbortSignal;
  onStart(runId: string): void;
}

/** Starts a run and waits for it. The run goes on if this process is lost. */
export function runDurably(
  config: DurableConfig,
  goal: string,
  options: StartOptions,
): Promise<RunOutcome> {
  const { taskQueue, heartbeatSeconds } = config;
  const { limits, signal } = options;
  return withClient(config, async (client) => {
    signal.throwIfAborted();
    const handle = await client.workflow.start<typeof teamRun>("teamRun", {
      workflowId: randomUUID(),
      taskQueue,
      args: [{ goal, limits, heartbeatSeconds }],
    });
    options.onStart(handle.workflowId);

    const cancelOnAbort = async () => {
      if (!signal.aborted) await once(signal, "abort");
      await handle.cancel();
      await sleep(CANCEL_PATIENCE * heartbeatSeconds * 1000, undefined, { ref: false });
      throw new Error(
        `the run ${handle.workflowId} is cancelled, but no worker has reported its cost`,
      );
    };
    return Promise.race([handle.result(), cancelOnAbort()]);
  });
}

export async function withClient<T>(
  { address, namespace }: DurableConfig,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const connection = await Connection.connect({ address }).catch(unreachable(address));
  try {
    return await work(new Client({ connection, namespace }));
  } finally {
    await connection.close();
  }
}

export function unreachable(address: string) {
  return (error: unknown): never => {
    const advice = "start one with `temporal server start-dev`, or set TEMPORAL_ADDRESS";
    throw new Error(`no Temporal server at ${address} (${messageOf(error)}): ${advice}`);
  };
}
