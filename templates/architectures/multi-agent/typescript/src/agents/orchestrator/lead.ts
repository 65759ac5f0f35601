/**
 * A run from start to end: plan, divide the budget, fan out, synthesize, and perhaps once more.
 *
 * A run that is resumed takes these same steps. Those that have ended answer from the journal.
 */

import { Allowance } from "../../agent/budget/pacing.js";
import type { Conclusion } from "../../agent/lifecycle.js";
import { type Finished, Stopped } from "../../agent/outcome.js";
import type { Parts } from "../../agent/parts.js";
import type { Run } from "../../agent/run.js";
import { Toolbox } from "../../agent/toolbox.js";
import { PLANNER_ROLE, SYNTHESIZER_ROLE, type TeamLimits } from "../config.js";
import type { AgentRunner } from "../runtime/runner.js";
import type { Crew } from "./crew.js";
import { fanOut } from "./fanout.js";
import { Findings } from "./findings.js";
import { admit, firstBriefs } from "./planning.js";
import { synthesize } from "./synthesis.js";

export function lead(
  parts: Parts,
  runner: AgentRunner,
  limits: TeamLimits,
  run: Run,
): Promise<Conclusion> {
  const findings = new Findings(run.goalInContext());
  const allowance = new Allowance(parts.config.maxOutputTokens);
  const work = (tools: Toolbox) =>
    rounds({ parts, runner, limits, allowance, tools, run }, findings);
  return Toolbox.with(parts, run, work).then(
    (answer) => findings.conclude(answer),
    (thrown) => findings.concludeWithout(thrown),
  );
}

async function rounds(crew: Crew, findings: Findings): Promise<Finished> {
  // The job whose briefs the round carries out.
  let author = crew.run.of("plan", PLANNER_ROLE);
  let briefs = await firstBriefs(crew, findings, author);
  for (let round = 1; ; round += 1) {
    const plan = await admit(crew, briefs, findings, author);
    findings.dropped.push(...plan.dropped);
    if (plan.refusal !== null && round === 1) throw new Stopped("budget-exceeded", plan.refusal);
    await fanOut(crew, plan, findings);
    crew.run.halt.check();
    findings.check();

    author = crew.run.of(`synthesis-${round}`, SYNTHESIZER_ROLE);
    // Each further round runs at least one brief, so the fan-out cap ends them.
    const mayPlan = round === 1 || plan.tasks.length > 0;
    const synthesis = await synthesize(crew, findings, mayPlan, author);
    if ("answer" in synthesis) return synthesis.answer;
    briefs = synthesis.moreBriefs;
  }
}
