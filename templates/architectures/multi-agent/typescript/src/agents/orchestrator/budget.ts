/**
 * Divides what is left between the briefs, a further round and the synthesis.
 *
 * Tokens and dollars are divided alike, each on its own.
 */

import { RUN_LIMIT_SETTING } from "../../agent/budget/ledger.js";
import { FREE, worstCost } from "../../agent/budget/prices.js";
import {
  type Budget,
  budgetOf,
  less,
  totalOf,
  type Usage,
  usageOf,
} from "../../agent/budget/usage.js";
import { variable } from "../../agent/environment.js";
import type { Cap } from "../../agent/events.js";
import { firstInput, type Job } from "../../agent/job.js";
import { formatUsd, toUsd, type Usd } from "../../agent/money.js";
import { Stopped } from "../../agent/outcome.js";
import { jsonBytes } from "../../agent/text.js";
import { RUN_BUDGET_SETTING, SYNTHESIZER_ROLE, WORKER_BUDGET_SETTING } from "../config.js";
import { REPORT_MARGIN } from "../constants.js";
import { type Brief, blankBrief } from "../contracts/task.js";
import { WORKERS } from "../workers/index.js";
import type { Crew } from "./crew.js";
import type { Findings } from "./findings.js";
import { roleOf, synthesisJob, workerJob } from "./jobs.js";

/** Why no brief of a plan can be paid. */
export interface Refusal {
  cap: Cap;
  error: string;
}

interface Cost {
  tokens: number;
  usd: Usd;
}

/** What a plan needs of one meter. */
interface Needs {
  left: number;
  /** One synthesis, if every summary is as long as it may be. */
  synthesis: number;
  /** One turn and a report, for the dearest of the briefs. */
  leastShare: number;
}

/** The share of each of `briefs` in `left`, or the refusal of a plan that no worker could do. */
export function divide(
  crew: Crew,
  briefs: readonly Brief[],
  findings: Findings,
  left: Budget,
): Budget | Refusal {
  const mayPlanAgain = findings.admitted + briefs.length < crew.limits.fan_out_cap;
  const synthesis = worstCase(crew, SYNTHESIZER_ROLE, synthesisUsage(crew, briefs, findings));
  const shares = briefs.map((brief) => leastShare(crew, brief));
  const least = (meter: keyof Cost) => Math.max(0, ...shares.map((share) => share[meter]));
  const part = (meter: keyof Cost, left: number) => {
    const needs = { left, synthesis: synthesis[meter], leastShare: least(meter) };
    return equalPart(needs, briefs.length, mayPlanAgain);
  };

  const most = crew.limits.worker_token_budget;
  const tokens = Math.min(part("tokens", left.tokens), most);
  if (tokens < least("tokens")) {
    const [run, worker] = [variable(RUN_BUDGET_SETTING), variable(WORKER_BUDGET_SETTING)];
    const remedy =
      most < least("tokens") ? `${worker}, which is a fifth of ${run} unless set` : run;
    return refusal("tokens", `${tokens} tokens`, String(least("tokens")), remedy);
  }
  const usd = left.usd === null ? undefined : part("usd", toUsd(left.usd));
  if (usd !== undefined && usd < least("usd")) {
    return refusal("dollars", formatUsd(usd), formatUsd(least("usd")), variable(RUN_LIMIT_SETTING));
  }
  const isCapped = part("tokens", left.tokens) > most;
  return budgetOf(tokens, isCapped ? WORKER_BUDGET_SETTING : RUN_BUDGET_SETTING, usd);
}

/** Whether, out of `left`, the synthesis `job` and then a round of one brief could be paid. */
export function hasRoomForRound(crew: Crew, job: Job, findings: Findings, left: Budget): boolean {
  const { tokens, usd } = worstCase(crew, job.role, usageOf(firstInput(job), crew.allowance.full));
  const rest = less(left, tokens, usd);
  return WORKERS.some(({ name }) => "tokens" in divide(crew, [blankBrief(name)], findings, rest));
}

/** Refuses, before a plan is paid for, a worker whose tools from sources alone are too many. */
export function checkToolsFit(crew: Crew): void {
  const most = crew.limits.worker_token_budget;
  const least = (job: Job) => totalOf(crew.allowance.leastBudget(firstInput(job)));
  for (const role of WORKERS) {
    const job = workerJob(crew, role, blankBrief(role.name), []);
    const own = { ...job, tools: job.tools.only((tool) => crew.parts.tools.includes(tool)) };
    if (least(job) <= most || least(own) > most) continue;
    throw new Stopped(
      "budget-exceeded",
      `the ${job.tools.tools.length} tools of the worker ${role.name} do not fit in its ${most} ` +
        "tokens: choose some with `tools`, for the worker or for the server that offers them, " +
        `or raise ${variable(WORKER_BUDGET_SETTING)}`,
    );
  }
}

/** What each of `briefs` gets. Summaries can be clipped, so synthesis need not starve them. */
function equalPart(needs: Needs, briefs: number, mayPlanAgain: boolean): number {
  const { left, synthesis, leastShare } = needs;
  const plain = Math.floor((left - Math.min(synthesis, Math.floor(left / 3))) / briefs);
  // A further round is one more brief and one more synthesis.
  const kept = Math.min(2 * synthesis, Math.floor(left / 2));
  const provident = Math.floor((left - kept) / (briefs + 1));
  // It may never come, so it must not cost the first round more than it can spare.
  return mayPlanAgain && provident >= 2 * leastShare ? provident : plain;
}

function refusal(cap: Cap, share: string, least: string, remedy: string): Refusal {
  const error = `a share of ${share} cannot buy one turn and a report (${least}): raise ${remedy}`;
  return { cap, error };
}

function synthesisUsage(crew: Crew, briefs: readonly Brief[], findings: Findings): Usage {
  const report = ({ objective }: Brief) =>
    jsonBytes(objective) + crew.limits.summary_char_limit + REPORT_MARGIN;
  const soFar = firstInput(synthesisJob(crew, findings.input(findings.summaries()), 0));
  const input = briefs.reduce((total, brief) => total + report(brief), soFar);
  return usageOf(input, crew.allowance.full);
}

/** The reports that a brief needs are clipped to fit its share, so each counts at its shortest. */
function leastShare(crew: Crew, brief: Brief): Cost {
  const role = roleOf(brief);
  if (!role) return { tokens: 0, usd: 0 };
  const job = workerJob(crew, role, brief, []);
  const input = firstInput(job) + REPORT_MARGIN * brief.needs.length;
  return worstCase(crew, job.role, crew.allowance.leastBudget(input));
}

/** The tokens of `usage`, and the most that they can cost on the model of `role`. */
function worstCase(crew: Crew, role: string, usage: Usage): Cost {
  const price = crew.run.ledger.tariff(role).price ?? FREE;
  return { tokens: totalOf(usage), usd: worstCost(price, usage) };
}
