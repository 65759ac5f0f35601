/** What every step of one run has to work with. */

import type { Allowance } from "../../agent/budget/pacing.js";
import type { Job } from "../../agent/job.js";
import { endingOf, type Finished, finishedWith } from "../../agent/outcome.js";
import type { Parts } from "../../agent/parts.js";
import type { Run } from "../../agent/run.js";
import type { Toolbox } from "../../agent/toolbox.js";
import type { TeamLimits } from "../config.js";
import type { AgentRunner } from "../runtime/runner.js";

export interface Crew {
  parts: Parts;
  runner: AgentRunner;
  limits: TeamLimits;
  allowance: Allowance;
  tools: Toolbox;
  run: Run;
}

/** Gives `job` to the runner. One that throws fails only that job. */
export async function carryOut({ runner, parts }: Crew, job: Job, run: Run): Promise<Finished> {
  try {
    return finishedWith(await runner.run(job, run));
  } catch (error) {
    return finishedWith({ stopped: { ...endingOf(error), error: parts.secrets.hideIn(error) } });
  }
}
