/** From a goal to briefs, and from briefs to the tasks that will be run. */

import { checkArguments } from "../../agent/arguments.js";
import type { Budget } from "../../agent/budget/usage.js";
import type { RunEvent } from "../../agent/events.js";
import { type Finished, Stopped } from "../../agent/outcome.js";
import type { Run } from "../../agent/run.js";
import { unknownTool } from "../contracts/role.js";
import {
  type Brief,
  type DroppedBrief,
  drop,
  planSchema,
  taskId,
  type WorkerTask,
} from "../contracts/task.js";
import { WORKERS } from "../workers/index.js";
import { checkToolsFit, divide } from "./budget.js";
import { type Crew, carryOut } from "./crew.js";
import type { Findings } from "./findings.js";
import { faultIn, plannerJob } from "./jobs.js";

export interface Plan {
  tasks: WorkerTask[];
  dropped: DroppedBrief[];
  /** What each task may spend. */
  share: Budget | null;
  /** Why the budget allowed none of the briefs, if it did not. */
  refusal: string | null;
}

export async function firstBriefs(crew: Crew, findings: Findings, run: Run): Promise<Brief[]> {
  // A tool source knows its tools only once it is open.
  for (const role of WORKERS) {
    const tool = unknownTool(role, (name) => crew.tools.has(name));
    if (tool === undefined) continue;
    throw Stopped.failed(`the worker ${role.name} lists the tool ${tool}, which no source offers`);
  }
  checkToolsFit(crew);
  return briefsIn(crew, await run.once(() => carryOut(crew, plannerJob(crew, findings.goal), run)));
}

/** Checks a plan again, as a runner of the owner's may not have. */
export function briefsIn(crew: Crew, { stopped, submitted }: Finished): Brief[] {
  if (stopped) throw Stopped.of(stopped);
  const { tasks } = checkArguments(planSchema, submitted);
  const fault = faultIn(crew, tasks);
  if (fault !== undefined) throw Stopped.failed(fault);
  return tasks;
}

/** Decides which briefs are run and on what share, once: a resumed run keeps to it. */
export async function admit(
  crew: Crew,
  briefs: readonly Brief[],
  findings: Findings,
  { journal }: Run,
): Promise<Plan> {
  const stored = journal.state.plans.get(journal.job);
  if (stored) return stored as Plan;
  const { plan, isCapped } = select(briefs, findings.admitted, crew.limits.fan_out_cap);
  const caps: RunEvent[] = isCapped ? [{ event: "cap", cap: "fan-out" }] : [];
  const chosen = plan.tasks.map(({ brief }) => brief);
  const share =
    chosen.length > 0 ? divide(crew, chosen, findings, crew.run.ledger.remaining()) : null;
  if (share && "error" in share) {
    plan.tasks = [];
    plan.dropped.push(...chosen.map((brief) => drop(brief, "the budget is too small")));
    plan.refusal = share.error;
    caps.push({ event: "cap", cap: share.cap });
  } else {
    plan.share = share;
  }
  await journal.append(...caps, { event: "planned", plan });
  return plan;
}

/** Drops the repeats and what is past the cap, and says whether anything was. */
function select(
  briefs: readonly Brief[],
  admitted: number,
  cap: number,
): { plan: Plan; isCapped: boolean } {
  const plan: Plan = { tasks: [], dropped: [], share: null, refusal: null };
  let isCapped = false;
  // For each position, the task that does its work. A repeat's is that of the first.
  const ids: string[] = [];
  const seen = new Map<string, string>();
  for (const brief of briefs) {
    const key = `${brief.worker} ${brief.objective.trim().replace(/\s+/g, " ").toLowerCase()}`;
    const number = admitted + plan.tasks.length + 1;
    const earlier = seen.get(key);
    const id = earlier ?? taskId(number);
    seen.set(key, id);
    ids.push(id);
    if (earlier) {
      plan.dropped.push(drop(brief, "a repeat of an earlier brief"));
    } else if (number > cap) {
      isCapped = true;
      plan.dropped.push(drop(brief, `past the fan-out cap of ${cap}`));
    } else {
      const isNeeded = (id: string) => brief.needs.some((position) => ids[position - 1] === id);
      const needs = plan.tasks.map(({ task_id }) => task_id).filter(isNeeded);
      plan.tasks.push({ task_id: id, brief, needs });
    }
  }
  return { plan, isCapped };
}
