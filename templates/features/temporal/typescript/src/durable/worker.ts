import { once } from "node:events";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { type AgentConfig, messageOf } from "../agent/index.js";
import { TEAM_ROLES } from "../agents/index.js";
import { createActivities } from "./activities.js";
import { unreachable, withClient } from "./client.js";
import type { DurableConfig } from "./config.js";

/** Well within the time-out, so that one late heartbeat does not lose an attempt. */
const HEARTBEATS_PER_TIMEOUT = 4;

export interface WorkerOptions {
  agent: AgentConfig;
  offline: boolean;
  workflowsPath: string;
  signal: AbortSignal;
  onReady(): void;
}

/** Takes steps of any run until `signal` aborts. Steps in flight then hand back what they spent. */
export async function runWorker(config: DurableConfig, options: WorkerOptions): Promise<void> {
  const { address, namespace, taskQueue, heartbeatSeconds } = config;
  const { agent, offline, workflowsPath, signal } = options;
  // A missing key should stop this process now, not fail every step that it takes.
  if (!offline) for (const role of TEAM_ROLES) agent.endpoint(role);

  installRuntime();
  const connection = await NativeConnection.connect({ address }).catch(unreachable(address));
  try {
    const worker = await Worker.create({
      connection,
      namespace,
      taskQueue,
      workflowsPath,
      activities: createActivities(agent, offline),
      maxHeartbeatThrottleInterval: Math.ceil((heartbeatSeconds * 1000) / HEARTBEATS_PER_TIMEOUT),
    });
    if (signal.aborted) return;
    options.onReady();
    await worker.runUntil(once(signal, "abort"));
  } finally {
    await connection.close();
  }
}

/** Throws unless today's workflow code takes the same course as the run's history did. */
export async function replayRun(config: DurableConfig, runId: string, workflowsPath: string) {
  const history = await withClient(config, (client) =>
    client.workflow.getHandle(runId).fetchHistory(),
  ).catch((error) => {
    throw new Error(`cannot fetch the history of ${runId}: ${messageOf(error.cause ?? error)}`);
  });
  installRuntime();
  await Worker.runReplayHistory({ workflowsPath }, history, runId);
}

function installRuntime(): void {
  // The command line owns the signals.
  Runtime.install({ logger: new DefaultLogger("WARN"), shutdownSignals: [] });
}
