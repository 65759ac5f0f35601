/** The second step, once for each brief: one worker in a conversation of its own. */

import type { Job } from "../../agent/job.js";
import type { Ledger } from "../../agent/ledger.js";
import {
  type Report,
  reportSchema,
  SUBMIT_REPORT,
  type WorkerResult,
} from "../contracts/result.js";
import { roleOf } from "../contracts/role.js";
import type { WorkerTask } from "../contracts/task.js";
import { LAST_TURN_NOTICE, WORKER_RULES } from "../prompts.js";
import { WORKERS } from "../workers/index.js";
import { condense } from "./condense.js";
import { runJob, type Team, toolsOf } from "./team.js";

export async function runBrief(team: Team, task: WorkerTask, share: Ledger): Promise<WorkerResult> {
  const job = workerJob(team, task);
  const result = await runJob(team, job, share, task.task_id);
  return condense(
    task,
    result,
    share.usage,
    team.config.limits,
    team.tracer(job.role, task.task_id),
  );
}

export function workerJob(team: Team, task: WorkerTask): Job<Report> {
  const worker = WORKERS.find(({ name }) => name === task.worker);
  if (!worker) throw new Error(`there is no worker named ${task.worker}`);
  const { workerMaxSteps, summaryCharLimit } = team.config.limits;
  const limits = `You have ${workerMaxSteps} steps, and ${summaryCharLimit} characters for the summary.`;
  const asked = (tool: string) => task.tools.length === 0 || task.tools.includes(tool);
  return {
    role: roleOf(worker),
    system: [worker.prompt, WORKER_RULES, limits].join("\n\n"),
    prompt: [
      `Objective: ${task.objective}`,
      `Output format: ${task.output_format}`,
      ...task.boundaries.map((boundary) => `Boundary: ${boundary}`),
    ].join("\n"),
    tools: toolsOf(worker, team).filter(asked),
    submission: {
      name: SUBMIT_REPORT,
      description: "Hand in your report. Citations are file paths or other sources.",
      schema: reportSchema,
      required: false,
    },
    maxTurns: workerMaxSteps,
    lastTurnNotice: LAST_TURN_NOTICE,
    holdBackLastTurn: true,
  };
}
