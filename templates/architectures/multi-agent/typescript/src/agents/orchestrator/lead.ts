import { outcomeOf } from "../../agent/outcome.js";
import { beginRun, endingOf, type RunOptions } from "../../agent/run.js";
import { loadTeamConfig, type TeamConfig } from "../config.js";
import { PLANNER_ROLE } from "../contracts/role.js";
import { type AgentRunner, withLoopRunner } from "../runtime/runner.js";
import { conduct, type RunOutcome, type Steps, withoutWorkers } from "./conduct.js";
import { planGoal } from "./plan.js";
import { synthesize } from "./synthesize.js";
import { TEAM_ROLES, type Team } from "./team.js";
import { runBrief } from "./work.js";

export type { RunOutcome };

export interface LeadOptions extends RunOptions {
  /** Read from the environment if not given. */
  config?: TeamConfig;
  /** Takes the place of the project's own tool loop. */
  runner?: AgentRunner;
}

/** Gives a goal to the team. Throws only `SettingsError`. */
export async function runLead(goal: string, options: LeadOptions = {}): Promise<RunOutcome> {
  const config = options.config ?? loadTeamConfig();
  const run = beginRun(config.agent, config.limits.runTokenBudget, options);
  const { ledger, tracer, signal, offline } = run;
  const lead = (runner: AgentRunner) =>
    conduct(localSteps({ config, runner, tracer, signal }, goal), ledger, config.limits);

  const ending = options.runner
    ? lead(options.runner)
    : withLoopRunner(config.agent, { roles: TEAM_ROLES, offline, signal }, lead);
  return outcomeOf(run, await ending.catch((error) => withoutWorkers(endingOf(error, run))));
}

function localSteps(team: Team, goal: string): Steps {
  return {
    plan: (ledger) => planGoal(team, goal, ledger),
    work: (task, share) => runBrief(team, task, share),
    synthesize: (findings, ledger) => synthesize(team, goal, findings, ledger),
    isCancelled: () => team.signal.aborted,
    onRefusal: () => team.tracer(PLANNER_ROLE)({ event: "cap", cap: "tokens" }),
  };
}
