/** The single agent: one job, with every tool. */

import { budgetOf } from "./budget/usage.js";
import { AGENT_ROLE, type AgentConfig, checkNames, HAS_TEAM, loadAgentConfig } from "./config.js";
import { AGENT_JOB } from "./follow-up.js";
import type { Job } from "./job.js";
import { answer, type Conclusion, type Engine, type NewRun } from "./lifecycle.js";
import { runLoop } from "./loop.js";
import { offlineAgent } from "./model/index.js";
import type { Outcome } from "./outcome.js";
import type { Parts } from "./parts.js";
import * as prompts from "./prompts.js";
import type { Run } from "./run.js";
import { openRuntime, type Runtime } from "./runtime.js";
import { setup } from "./setup.js";
import type { Terms } from "./store/index.js";
import { resultSubmits } from "./submit.js";
import { Toolbox } from "./toolbox.js";

export interface AgentOptions extends NewRun {
  /** Read from the environment if not given. */
  config?: AgentConfig;
  /** Use a stand-in that searches and quotes, in place of a model. */
  offline?: boolean;
}

/**
 * Sets an agent up for one goal, and closes it afterwards. It throws only if it cannot be set up.
 * A program with many goals keeps an `Agent`.
 */
export async function runAgent(goal: string, options: AgentOptions = {}): Promise<Outcome> {
  const agent = await Agent.connect(options.config, options.offline);
  return agent.answer(goal, options).finally(() => agent.close());
}

export class Agent implements Engine {
  readonly kind = "agent";
  readonly runtime: Runtime;

  private constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /** The agent that `setup` describes, on the configured server or on the offline stand-in. */
  static async connect(config = loadAgentConfig(), offline = config.offline): Promise<Agent> {
    const parts = await setup({ ...config, offline });
    return parts.closeIfFails(Agent.of(parts));
  }

  static async of(parts: Parts): Promise<Agent> {
    checkNames(parts.config.env, parts.settings, HAS_TEAM ? undefined : [AGENT_ROLE]);
    return new Agent(await openRuntime(parts, [AGENT_ROLE], offlineAgent));
  }

  /** Works on `goal`. Whatever goes wrong is in the outcome, with what it cost. */
  answer(goal: string, run?: NewRun): Promise<Outcome> {
    return answer(this, goal, run);
  }

  close(): Promise<void> {
    return this.runtime.close();
  }

  terms(): Pick<Terms, "budget" | "limits"> {
    const { maxTotalTokens, maxTurns, runLimit } = this.runtime.config;
    const budget = budgetOf(maxTotalTokens, "AGENT_MAX_TOTAL_TOKENS", runLimit);
    return { budget, limits: { max_turns: maxTurns } };
  }

  async work(whole: Run): Promise<Conclusion> {
    const run = whole.of(AGENT_JOB, AGENT_ROLE);
    const finished = await Toolbox.with(this.runtime.parts, run, (tools) =>
      run.once(() => runLoop(this.runtime, this.#job(tools, run), run)),
    );
    return { finished };
  }

  #job(tools: Toolbox, run: Run): Job {
    const hasHistory = run.journal.transcript.conversation.messages.length > 0;
    return {
      role: AGENT_ROLE,
      system: prompts.SYSTEM,
      input: hasHistory ? run.terms.goal : run.goalInContext(),
      tools,
      maxTurns: run.terms.limits.max_turns ?? this.runtime.config.maxTurns,
      turnsSetting: "AGENT_MAX_TURNS",
      ...resultSubmits(this.runtime.parts.resultType),
      lastTurn: { notice: prompts.LAST_TURN, heldBack: false },
      streams: true,
    };
  }
}
