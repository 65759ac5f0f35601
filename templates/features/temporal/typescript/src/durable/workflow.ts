/** Runs in Temporal's deterministic sandbox, so nothing that it imports may do I/O. */

import {
  ActivityCancellationType,
  CancellationScope,
  proxyActivities,
  workflowInfo,
} from "@temporalio/workflow";
import { Ledger } from "../agent/ledger.js";
import { outcomeOf } from "../agent/outcome.js";
import { conduct, type RunOutcome } from "../agents/orchestrator/conduct.js";
import type { Activities, RunInput } from "./protocol.js";
import { durableSteps } from "./steps.js";

export async function teamRun(input: RunInput): Promise<RunOutcome> {
  const activities = proxyActivities<Activities>({
    heartbeatTimeout: Math.ceil(input.heartbeatSeconds * 1000),
    // Temporal insists on one. The steps have caps of their own, and heartbeats find a lost one.
    startToCloseTimeout: "1 day",
    // A retry that the ledger does not see would break the ceiling.
    retry: { maximumAttempts: 1 },
    // A cancelled attempt still reports what it spent.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
  const ledger = new Ledger(input.limits.runTokenBudget);
  const run = { id: workflowInfo().workflowId, startedAt: Date.now(), ledger, offline: false };
  const scope = CancellationScope.current();
  const steps = durableSteps(activities, input, run, () => scope.consideredCancelled);
  return outcomeOf(run, await conduct(steps, ledger, input.limits));
}
