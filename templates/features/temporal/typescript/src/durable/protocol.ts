/** What crosses between workflow and activities. Temporal stores all of it, so it holds no key. */

import type { Usage } from "../agent/ledger.js";
import type { Ending } from "../agent/outcome.js";
import type { TeamLimits } from "../agents/config.js";
import type { WorkerResult } from "../agents/contracts/result.js";
import type { WorkerTask } from "../agents/contracts/task.js";
import type { Plan } from "../agents/orchestrator/conduct.js";
import type { Findings } from "../agents/orchestrator/findings.js";

export interface RunInput {
  goal: string;
  limits: TeamLimits;
  heartbeatSeconds: number;
}

/** The most that one attempt may spend. */
export interface Grant {
  runId: string;
  limits: TeamLimits;
  tokens: number;
}

/** What an attempt spent, and its value or the reason that there is none. */
export type Receipt<T> = {
  usage: Usage;
  overrun?: string;
  offline?: boolean;
  /** Whether it was stopped from outside, so that another attempt may do better. */
  interrupted: boolean;
} & ({ value: T } | { error: string });

export interface Activities {
  plan(grant: Grant, goal: string): Promise<Receipt<Plan | Ending>>;
  work(grant: Grant, task: WorkerTask): Promise<Receipt<WorkerResult>>;
  synthesize(grant: Grant, goal: string, findings: Findings): Promise<Receipt<Ending>>;
}
