/**
 * A run as a workflow: it has a worker carry the run on until it has ended.
 *
 * It is replayed from its history, so nothing here may do I/O, read a clock or read a setting.
 */

import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { Status } from "../agent/outcome.js";

/** Temporal demands a limit. It is the heartbeat that finds a lost worker. */
const LONGEST_ATTEMPT = "7 days";
const LONGEST_RETRY_WAIT = "10 seconds";
/** A paused run is looked at this often at least, for news that reached only the store. */
const LONGEST_NAP_MS = 300_000;

/** All that Temporal is told of a run. */
export interface Order {
  run_id: string;
  heartbeat_seconds: number;
  /** How long workers may work on the run in all. */
  deadline_seconds: number | null;
  /** The workflow was cancelled, which the store has yet to learn. */
  is_cancelled: boolean;
}

/** The store has news for the run, such as a decision. */
const WAKE = defineSignal("wake");

export async function DurableRun(order: Order): Promise<Status> {
  const scope = CancellationScope.current();
  let napMs = Math.ceil(order.heartbeat_seconds * 1000);
  let isWoken = false;
  setHandler(WAKE, () => {
    isWoken = true;
  });
  while (true) {
    isWoken = false;
    const is_cancelled = scope.consideredCancelled;
    try {
      const status = await carryOn({ ...order, is_cancelled });
      if (!["queued", "running", "paused"].includes(status)) return status;
      if (status === "paused") {
        await condition(() => isWoken, napMs);
        napMs = Math.min(LONGEST_NAP_MS, 2 * napMs);
      }
    } catch (error) {
      if (is_cancelled || !isCancellation(error)) throw error;
    }
    if (workflowInfo().continueAsNewSuggested && !scope.consideredCancelled) {
      await continueAsNew<typeof DurableRun>(order);
    }
  }
}

function carryOn(order: Order): Promise<Status> {
  const activities = proxyActivities<{ carryOn: typeof carryOn }>({
    startToCloseTimeout: LONGEST_ATTEMPT,
    heartbeatTimeout: Math.ceil(order.heartbeat_seconds * 1000),
    // Retries need no limit: each goes on from the journal, under the same budget.
    retry: { maximumInterval: LONGEST_RETRY_WAIT },
    // A cancellation reaches the run's holder through the store, by the next activity.
    cancellationType: ActivityCancellationType.ABANDON,
  });
  const attempt = () => activities.carryOn(order);
  return order.is_cancelled ? CancellationScope.nonCancellable(attempt) : attempt();
}
