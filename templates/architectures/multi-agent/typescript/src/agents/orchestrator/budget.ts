/** How a run's tokens are divided. */

import type { TeamLimits } from "../config.js";

/** What synthesis needs, but never so much that the workers are left with little to report. */
export function synthesisReserve(needed: number, available: number): number {
  return Math.min(needed, Math.floor(available / 3));
}

export function workerShare(available: number, briefs: number, limits: TeamLimits): number {
  return Math.min(limits.workerTokenBudget, Math.floor(available / briefs));
}

/** Says why a share is too small for a plan, and what to raise. */
export function refusal(share: number, needed: number, limits: TeamLimits): string {
  const raise: string[] = [];
  if (share < limits.workerTokenBudget) raise.push(`${limits.settingsPrefix}_RUN_TOKEN_BUDGET`);
  if (limits.workerTokenBudget < needed) raise.push(`${limits.settingsPrefix}_WORKER_TOKEN_BUDGET`);
  return (
    `the plan was refused: each worker would get ${share} tokens, but one turn and a report ` +
    `need ${needed}; raise ${raise.join(" and ")}`
  );
}
