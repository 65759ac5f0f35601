/** A team, as a program connects it and gives it goals. */

import { budgetOf } from "../../agent/budget/usage.js";
import { AGENT_ROLE, checkNames } from "../../agent/config.js";
import { SettingsError } from "../../agent/environment.js";
import { answer, type Conclusion, type Engine, type NewRun } from "../../agent/lifecycle.js";
import type { Outcome } from "../../agent/outcome.js";
import type { Parts } from "../../agent/parts.js";
import type { Run } from "../../agent/run.js";
import type { Runtime } from "../../agent/runtime.js";
import { setup } from "../../agent/setup.js";
import type { Terms } from "../../agent/store/index.js";
import {
  limitsFromEnv,
  loadTeamConfig,
  PLANNER_ROLE,
  RUN_BUDGET_SETTING,
  SYNTHESIZER_ROLE,
  type TeamConfig,
  type TeamLimits,
} from "../config.js";
import type { WorkerResult } from "../contracts/result.js";
import { modelRole, unknownTool } from "../contracts/role.js";
import type { DroppedBrief } from "../contracts/task.js";
import { type AgentRunner, connect, loopRunner } from "../runtime/runner.js";
import { WORKERS } from "../workers/index.js";
import { lead } from "./lead.js";

export const TEAM_ROLES = [PLANNER_ROLE, SYNTHESIZER_ROLE, ...WORKERS.map(modelRole)];

export interface RunOutcome extends Outcome {
  dropped: DroppedBrief[];
  /** In the order of their tasks. */
  workers: WorkerResult[];
}

export interface LeadOptions extends NewRun {
  /** Read from the environment if not given. */
  config?: TeamConfig;
  /** Use a stand-in that searches and quotes, in place of a model. */
  offline?: boolean;
  /** Takes the place of the project's own tool loop. */
  runner?: AgentRunner;
}

/**
 * Sets a team up for one goal, and closes it afterwards. It throws only if it cannot be set up.
 * A program with many goals keeps a `Team`.
 */
export async function runLead(goal: string, options: LeadOptions = {}): Promise<RunOutcome> {
  const team = await Team.connect(options.config, options.offline, options.runner);
  return team.answer(goal, options).finally(() => team.close());
}

export class Team implements Engine {
  readonly kind = "team";
  readonly runtime: Runtime;
  readonly limits: TeamLimits;
  runner: AgentRunner;

  private constructor(runtime: Runtime, limits: TeamLimits, runner: AgentRunner) {
    this.runtime = runtime;
    this.limits = limits;
    this.runner = runner;
  }

  /** The team that `setup` describes, on the configured servers or on the offline stand-in. */
  static async connect(
    config = loadTeamConfig(),
    offline = config.agent.offline,
    runner?: AgentRunner,
  ): Promise<Team> {
    const parts = await setup({ ...config.agent, offline });
    return parts.closeIfFails(Team.of(parts, config.limits, runner));
  }

  /** A `runner` that is given here may bring its own model, so the team then needs no key. */
  static async of(
    parts: Parts,
    limits = limitsFromEnv(parts.config.env),
    runner?: AgentRunner,
  ): Promise<Team> {
    for (const role of WORKERS) {
      const tool = unknownTool(role, (name) => parts.mayOffer(name));
      if (tool === undefined) continue;
      throw new SettingsError(
        `the worker ${role.name} lists the tool ${tool}, which does not exist`,
      );
    }
    checkNames(parts.config.env, parts.settings, [...TEAM_ROLES, AGENT_ROLE]);
    const runtime = await connect(parts, TEAM_ROLES, limits.fan_out_cap, runner === undefined);
    return new Team(runtime, limits, runner ?? loopRunner(runtime));
  }

  /** Gives `goal` to the team. Whatever goes wrong is in the outcome, with what it cost. */
  async answer(goal: string, run?: NewRun): Promise<RunOutcome> {
    const outcome: Outcome & Partial<RunOutcome> = await answer(this, goal, run);
    return { ...outcome, dropped: outcome.dropped ?? [], workers: outcome.workers ?? [] };
  }

  close(): Promise<void> {
    return this.runtime.close();
  }

  terms(): Pick<Terms, "budget" | "limits"> {
    const { limits, runtime } = this;
    const budget = budgetOf(limits.run_token_budget, RUN_BUDGET_SETTING, runtime.config.runLimit);
    return { budget, limits };
  }

  work(run: Run): Promise<Conclusion> {
    // A run keeps the limits that it was accepted under.
    return lead(this.runtime.parts, this.runner, { ...this.limits, ...run.terms.limits }, run);
  }
}
