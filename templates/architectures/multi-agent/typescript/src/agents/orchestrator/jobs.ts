/** The jobs of the planner, a worker and the synthesizer: what each is told and may hand in. */

import type { Job } from "../../agent/job.js";
import { defineSubmit, resultSubmits, type Submit } from "../../agent/submit.js";
import { PLANNER_ROLE, SYNTHESIZER_ROLE } from "../config.js";
import { LEAD_TURNS, PLAN_CORRECTIONS } from "../constants.js";
import { reportSchema, SUBMIT_REPORT } from "../contracts/result.js";
import { allows, modelRole, type WorkerRole } from "../contracts/role.js";
import { type Brief, planSchema, SUBMIT_PLAN } from "../contracts/task.js";
import * as prompts from "../prompts.js";
import { WORKERS } from "../workers/index.js";
import type { Crew } from "./crew.js";

export function plannerJob(crew: Crew, goal: string): Job {
  const system = `${prompts.PLANNER}\n\n${briefing(crew, crew.limits.fan_out_cap)}`;
  return {
    ...leadJob(crew, PLANNER_ROLE, system, goal),
    submits: [submitPlan(crew, true)],
    corrections: PLAN_CORRECTIONS,
  };
}

/** With room for `moreBriefs`, the synthesizer may hand in a plan in place of an answer. */
export function synthesisJob(crew: Crew, input: string, moreBriefs: number): Job {
  const job = {
    ...leadJob(crew, SYNTHESIZER_ROLE, prompts.SYNTHESIZER, input),
    ...resultSubmits(crew.parts.resultType),
    streams: true,
  };
  if (moreBriefs > 0) {
    job.system += `\n\n${prompts.SECOND_ROUND}\n\n${briefing(crew, moreBriefs)}`;
    job.submits.push(submitPlan(crew, false));
  }
  return job;
}

/** `reports` are those that the brief needs. */
export function workerJob(
  crew: Crew,
  role: WorkerRole,
  brief: Brief,
  reports: readonly string[],
): Job {
  const own = [
    `Objective: ${brief.objective}`,
    `Output format: ${brief.output_format}`,
    ...brief.boundaries.map((boundary) => `Boundary: ${boundary}`),
  ];
  const needed = reports.length > 0 ? [prompts.NEEDED_REPORTS, ...reports] : [];
  const isWanted = (name: string) => brief.tools.length === 0 || brief.tools.includes(name);
  const submit = defineSubmit(SUBMIT_REPORT, prompts.SUBMIT_REPORT_TOOL, reportSchema, (report) =>
    report.summary.trim() === "" ? "the summary is blank" : undefined,
  );
  return {
    role: modelRole(role),
    system: `${role.prompt}\n${prompts.WORKER_RULES}`,
    input: [own.join("\n"), ...needed].join("\n\n"),
    tools: crew.tools.only((tool) => allows(role, tool) && isWanted(tool.name)),
    maxTurns: crew.limits.worker_max_steps,
    turnsSetting: "AGENTS_WORKER_MAX_STEPS",
    submits: [submit],
    lastTurn: { notice: prompts.WORKER_LAST_TURN, heldBack: true },
    streams: false,
  };
}

export function roleOf(brief: Brief): WorkerRole | undefined {
  return WORKERS.find(({ name }) => name === brief.worker);
}

/** What is wrong with `briefs`, if anything is. */
export function faultIn(crew: Crew, briefs: readonly Brief[]): string | undefined {
  for (const [index, brief] of briefs.entries()) {
    const task = `task ${index + 1}`;
    const role = roleOf(brief);
    if (!role) {
      return `unknown worker ${brief.worker}: choose from ${WORKERS.map((it) => it.name).join(", ")}`;
    }
    if (brief.objective.trim() === "") return `${task} has a blank objective`;
    const tools = toolsOf(crew, role);
    const tool = brief.tools.find((name) => !tools.includes(name));
    if (tool !== undefined) {
      return `${task} names the tool ${tool}, but ${role.name} has only: ${tools.join(", ")}`;
    }
    const need = brief.needs.find((position) => position < 1 || position > index);
    if (need !== undefined) {
      return `${task} needs ${need}, which is not the position of an earlier task`;
    }
  }
  return undefined;
}

function leadJob(crew: Crew, role: string, system: string, input: string): Job {
  const tools = crew.tools.only(() => false);
  return { role, system, input, tools, maxTurns: LEAD_TURNS, submits: [], streams: false };
}

function briefing(crew: Crew, mostBriefs: number): string {
  const workers = WORKERS.map(
    (role) => `- ${role.name}: ${role.purpose} Tools: ${toolsOf(crew, role).join(", ")}`,
  );
  const cap = `At most ${mostBriefs} briefs will be run. Your workers:`;
  return [prompts.HOW_TO_BRIEF, "", cap, ...workers].join("\n");
}

function toolsOf(crew: Crew, role: WorkerRole): string[] {
  return crew.tools.tools.filter((tool) => allows(role, tool)).map(({ name }) => name);
}

function submitPlan(crew: Crew, mayBeEmpty: boolean): Submit {
  return defineSubmit(SUBMIT_PLAN, prompts.SUBMIT_PLAN_TOOL, planSchema, ({ tasks }) =>
    tasks.length === 0 && !mayBeEmpty
      ? "the plan has no tasks: give your answer instead"
      : faultIn(crew, tasks),
  );
}
