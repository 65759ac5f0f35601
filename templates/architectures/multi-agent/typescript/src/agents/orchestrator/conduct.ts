/**
 * The course of a run: plan, fan out, synthesize. It does no I/O and imports nothing of Node's,
 * so it runs unchanged where the steps happen in other processes.
 */

import type { Ledger } from "../../agent/ledger.js";
import type { Ending, Outcome } from "../../agent/outcome.js";
import type { TeamLimits } from "../config.js";
import type { WorkerResult } from "../contracts/result.js";
import type { DroppedBrief, WorkerTask } from "../contracts/task.js";
import { refusal, synthesisReserve, workerShare } from "./budget.js";
import { fanOut } from "./fanout.js";
import { describeFindings, type Findings } from "./findings.js";

export interface TeamEnding extends Ending {
  dropped: DroppedBrief[];
  workers: WorkerResult[];
}

export type RunOutcome = Outcome & TeamEnding;

export interface Plan {
  tasks: WorkerTask[];
  dropped: DroppedBrief[];
  /** What the costliest brief needs for one turn and a report. */
  leastShare: number;
  /** What synthesis needs if every report is as long as it may be. */
  synthesisTokens: number;
}

/** A step does not throw: what went wrong is in its result. */
export interface Steps {
  plan(ledger: Ledger): Promise<Plan | Ending>;
  work(task: WorkerTask, share: Ledger): Promise<WorkerResult>;
  synthesize(findings: Findings, ledger: Ledger): Promise<Ending>;
  isCancelled(): boolean;
  /** Told when a plan is refused for lack of tokens. */
  onRefusal?(): void;
  /** For steps whose process can be lost: whether a brief should get another attempt. */
  needsRetry?(task: WorkerTask): boolean;
}

export async function conduct(
  steps: Steps,
  ledger: Ledger,
  limits: TeamLimits,
): Promise<TeamEnding> {
  const plan = await steps.plan(ledger);
  if ("status" in plan) return withoutWorkers(plan);
  const { tasks, dropped } = plan;

  const reserve = ledger.share(synthesisReserve(plan.synthesisTokens, ledger.available));
  const share = workerShare(ledger.available, tasks.length, limits);
  if (share < plan.leastShare) {
    steps.onRefusal?.();
    const error = refusal(share, plan.leastShare, limits);
    return { status: "budget-exceeded", answer: "", error, dropped, workers: [] };
  }
  const workers = await runBriefs(plan, steps, ledger, limits);
  reserve.close();

  return { ...(await conclude({ tasks, dropped, workers }, steps, ledger)), dropped, workers };
}

export function withoutWorkers(ending: Ending): TeamEnding {
  return { ...ending, dropped: [], workers: [] };
}

/** Retries wait for the end of a round, and so are paid only from what the others left over. */
async function runBriefs(plan: Plan, steps: Steps, ledger: Ledger, limits: TeamLimits) {
  const results: WorkerResult[] = [];
  let round = plan.tasks;
  while (round.length > 0) {
    const tokens = workerShare(ledger.available, round.length, limits);
    if (tokens < plan.leastShare) break;
    await fanOut(round, ledger, tokens, limits.workerConcurrency, async (task, share) => {
      results[plan.tasks.indexOf(task)] = await steps.work(task, share);
    });
    round = round.filter((task) => steps.needsRetry?.(task));
  }
  return results;
}

async function conclude(findings: Findings, steps: Steps, ledger: Ledger): Promise<Ending> {
  const { workers, dropped } = findings;
  const failed = workers.filter(({ status }) => status !== "ok");
  const allFailed = failed.length === workers.length;
  const synthesis =
    allFailed || steps.isCancelled() ? undefined : await steps.synthesize(findings, ledger);
  // What the workers found is paid for, so it is the answer when there is no better one.
  const summaries = allFailed ? "" : describeFindings(findings);

  if (synthesis?.status !== "ok" && steps.isCancelled()) {
    return { status: "cancelled", answer: summaries, error: "the run was cancelled" };
  }
  const holes = failed.map(({ task_id, error }) => `${task_id} failed: ${error}`);
  if (!synthesis) {
    const outOfTokens = failed.every(({ status }) => status === "budget-exceeded");
    const error = `every worker failed; ${holes.join("; ")}`;
    return { status: outOfTokens ? "budget-exceeded" : "failed", answer: "", error };
  }
  if (dropped.length > 0) holes.push(`briefs dropped: ${dropped.length}`);
  if (synthesis.status !== "ok") holes.push(`synthesis failed: ${synthesis.error}`);
  return {
    status: holes.length > 0 ? "partial" : "ok",
    answer: synthesis.status === "ok" ? synthesis.answer : summaries,
    error: holes.join("; ") || null,
  };
}
