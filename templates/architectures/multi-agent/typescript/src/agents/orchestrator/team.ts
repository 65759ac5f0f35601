import type { Job, JobResult } from "../../agent/job.js";
import type { Ledger } from "../../agent/ledger.js";
import { messageOf } from "../../agent/text.js";
import type { Tracer } from "../../agent/trace.js";
import type { TeamConfig } from "../config.js";
import { PLANNER_ROLE, roleOf, SYNTHESIZER_ROLE, type WorkerRole } from "../contracts/role.js";
import type { AgentRunner } from "../runtime/runner.js";
import { WORKERS } from "../workers/index.js";

export const TEAM_ROLES = [PLANNER_ROLE, SYNTHESIZER_ROLE, ...WORKERS.map(roleOf)];

/** What every step of a run works with. */
export interface Team {
  config: TeamConfig;
  runner: AgentRunner;
  tracer: Tracer;
  signal: AbortSignal;
}

/** Runs a job. A runner that throws fails that job alone. */
export async function runJob<T>(
  { config, runner, tracer, signal }: Team,
  job: Job<T>,
  ledger: Ledger,
  taskId?: string,
): Promise<JobResult<T>> {
  try {
    return await runner.run(job, { ledger, trace: tracer(job.role, taskId), signal });
  } catch (cause) {
    const error = config.agent.scrub(messageOf(cause));
    return { status: "failed", text: "", error, turns: 0, evidence: [] };
  }
}

/** The names of the tools that a worker's role allows. */
export function toolsOf(worker: WorkerRole, { runner }: Team): string[] {
  return runner.tools
    .filter(({ name, effect }) => worker.tools?.includes(name) ?? effect === "read")
    .map(({ name }) => name);
}
