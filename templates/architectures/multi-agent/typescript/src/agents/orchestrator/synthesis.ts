/** From the reports to one answer, or to the briefs of a further round. */

import { less, totalOf } from "../../agent/budget/usage.js";
import { firstInput, type Job } from "../../agent/job.js";
import { type Finished, Stopped } from "../../agent/outcome.js";
import type { Run } from "../../agent/run.js";
import { clipEvenly, messageOf } from "../../agent/text.js";
import { type Brief, SUBMIT_PLAN } from "../contracts/task.js";
import { hasRoomForRound } from "./budget.js";
import { type Crew, carryOut } from "./crew.js";
import type { Findings } from "./findings.js";
import { synthesisJob } from "./jobs.js";
import { briefsIn } from "./planning.js";

export type Synthesis = { answer: Finished } | { moreBriefs: Brief[] };

export async function synthesize(
  crew: Crew,
  findings: Findings,
  mayPlan: boolean,
  run: Run,
): Promise<Synthesis> {
  const finished = await run.once(() =>
    carryOut(crew, fittedJob(crew, findings, mayPlan, run), run),
  );
  try {
    if (finished.stopped) throw Stopped.of(finished.stopped);
    if (finished.submitted_to !== SUBMIT_PLAN) return { answer: finished };
    return { moreBriefs: briefsIn(crew, finished) };
  } catch (error) {
    run.halt.check();
    if (findings.reports.length === 0) throw error;
    // With reports to show, this is a hole in the run and not its end.
    throw new Stopped("partial", `synthesis failed: ${messageOf(error)}`);
  }
}

function fittedJob(crew: Crew, findings: Findings, mayPlan: boolean, { ledger }: Run): Job {
  // As it stood before this job, so that a resumed job is offered the same tools.
  const { usage, priced } = ledger.spent();
  const left = less(ledger.remaining(), -totalOf(usage), -priced);

  const moreBriefs = crew.limits.fan_out_cap - findings.admitted;
  const job = synthesisJob(crew, findings.input(findings.summaries()), moreBriefs);
  if (mayPlan && moreBriefs > 0 && hasRoomForRound(crew, job, findings, left)) return job;

  const jobWith = (summaries: string[]) => synthesisJob(crew, findings.input(summaries), 0);
  const room = ledger.roomIn(left);
  const fits = (summaries: string[]) =>
    crew.allowance.canClose(room, firstInput(jobWith(summaries)));
  return jobWith(clipEvenly(findings.summaries(), fits));
}
