/** Each brief goes to a worker with a context and a share of its own, once those it needs have ended. */

import type { Budget } from "../../agent/budget/usage.js";
import { joinAll, Slots } from "../../agent/halt.js";
import { firstInput } from "../../agent/job.js";
import { isInterruption } from "../../agent/outcome.js";
import { clipEvenly } from "../../agent/text.js";
import { hasReport } from "../contracts/result.js";
import { modelRole } from "../contracts/role.js";
import { type DroppedBrief, drop, type WorkerTask } from "../contracts/task.js";
import { condense, resultOf } from "./condense.js";
import { type Crew, carryOut } from "./crew.js";
import { type Finding, type Findings, section } from "./findings.js";
import { roleOf, workerJob } from "./jobs.js";
import type { Plan } from "./planning.js";

type Fate =
  | ({ is: "ran" } & Finding)
  // What it needs was broken off, and may yet report.
  | { is: "waiting" }
  | { is: "dropped"; brief: DroppedBrief };

/** Adds to `findings` what became of each task, in their order. */
export async function fanOut(crew: Crew, plan: Plan, findings: Findings): Promise<void> {
  const slots = new Slots(crew.limits.worker_concurrency);
  const fates = new Map<string, Promise<Fate>>();
  const whenReady = async (task: WorkerTask): Promise<Fate> => {
    const needed: Finding[] = [];
    for (const id of task.needs) {
      const fate = await fates.get(id);
      if (fate?.is === "ran" && hasReport(fate.result)) needed.push(fate);
      else if (fate?.is === "ran" && isInterruption(fate.result.status)) return { is: "waiting" };
      else if (fate?.is === "waiting") return fate;
      else return { is: "dropped", brief: drop(task.brief, `it needs ${id}, which has no report`) };
    }
    // Taken only now, so that a brief which waits keeps no other from starting.
    return slots.with(() => work(crew, task, needed, plan.share));
  };
  for (const task of plan.tasks) fates.set(task.task_id, whenReady(task));

  findings.admitted += plan.tasks.length;
  for (const fate of await joinAll([...fates.values()])) {
    if (fate.is === "ran") findings.reports.push(fate);
    if (fate.is === "dropped") findings.dropped.push(fate.brief);
  }
}

async function work(
  crew: Crew,
  task: WorkerTask,
  needed: readonly Finding[],
  share: Budget | null,
): Promise<Fate> {
  const { task_id: id, brief } = task;
  const role = roleOf(brief);
  if (!role) return { is: "dropped", brief: drop(brief, "its worker is no longer in the team") };
  const run = crew.run.of(id, modelRole(role), id, share);
  const room = run.ledger.roomIn(run.ledger.remaining());
  const jobWith = (reports: readonly string[]) => workerJob(crew, role, brief, reports);
  const reports = clipEvenly(
    needed.map((finding) => section(finding, finding.result.summary)),
    (reports) => crew.allowance.working(room, firstInput(jobWith(reports)), true) !== undefined,
  );
  const condensed = await run.once(async () => {
    const finished = await carryOut(crew, jobWith(reports), run);
    const results = needed.map(({ result }) => result);
    return condense(finished, results, crew.limits.summary_char_limit, run);
  });
  return { is: "ran", task, result: resultOf(task, condensed, run) };
}
