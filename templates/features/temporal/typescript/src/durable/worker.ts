/** The two users of the workflow's code: a worker process, and the check of a past history. */

import { once } from "node:events";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { endsWithin } from "../agent/halt.js";
import type { Engine } from "../agent/index.js";
import { note } from "../agent-cli/index.js";
import { Activities } from "./activity.js";
import { reached, type Temporal, withCauses } from "./client.js";
import { PULSE_MS, type Settings } from "./settings.js";

/** How long aborted runs get to put themselves back in the queue. After that their leases lapse. */
const LAST_WRITES_MS = 5000;

/** Carries runs on until `stopping` aborts, and then hands them back. */
export async function work(
  engine: Engine,
  settings: Settings,
  workflowsPath: string,
  stopping: AbortSignal,
): Promise<void> {
  const taskQueue = settings.taskQueue(engine.runtime.config.offline);
  const aborting = new AbortController();
  const activities = new Activities(engine, stopping, aborting.signal);
  installRuntime();
  const worker = await Worker.create({
    connection: await reached(settings, NativeConnection.connect(settings.connection)),
    namespace: settings.namespace,
    taskQueue,
    workflowsPath,
    activities: { carryOn: activities.carryOn.bind(activities) },
    // The SDK would hold heartbeats back for most of their time-out.
    maxHeartbeatThrottleInterval: PULSE_MS,
  });
  if (stopping.aborted) return;
  note(`taking runs from the task queue ${taskQueue}`);

  const running = worker.run();
  await Promise.race([running, once(stopping, "abort")]);
  worker.shutdown();
  if (!(await endsWithin(settings.stopGraceSeconds * 1000, running))) {
    aborting.abort();
    await endsWithin(LAST_WRITES_MS, running);
  }
}

/** Throws unless the present code takes the course that the run's history did. */
export async function replay(temporal: Temporal, id: string, workflowsPath: string): Promise<void> {
  const failed = (what: string) => (error: unknown) => {
    throw new Error(`${what}: ${withCauses(error)}`);
  };
  const fetching = temporal.client.workflow.getHandle(id).fetchHistory();
  const history = await fetching.catch(failed(`cannot fetch the history of ${id}`));
  installRuntime();
  const replaying = Worker.runReplayHistory({ workflowsPath }, history, id);
  await replaying.catch(failed("the history does not replay"));
}

function installRuntime(): void {
  // The command line owns the signals.
  Runtime.install({ logger: new DefaultLogger("WARN"), shutdownSignals: [] });
}
