import { AGENT_ROLE, type AgentConfig, loadAgentConfig } from "./config.js";
import { runLoop } from "./loop.js";
import { agentStandIn } from "./model/offline.js";
import type { Model } from "./model/types.js";
import { type Ending, type Outcome, outcomeOf } from "./outcome.js";
import { AGENT_PROMPT, LAST_TURN_NOTICE } from "./prompts.js";
import { beginRun, endingOf, type Run, type RunOptions } from "./run.js";
import { openSession, type Session } from "./session.js";

export interface AgentOptions extends RunOptions {
  /** Read from the environment if not given. */
  config?: AgentConfig;
  /** Takes the place of the configured provider. */
  model?: Model;
}

/** Gives a goal to one agent with every tool. Throws only `SettingsError`. */
export async function runAgent(goal: string, options: AgentOptions = {}): Promise<Outcome> {
  const config = options.config ?? loadAgentConfig();
  const run = beginRun(config, config.maxTotalTokens, options);
  const model = run.offline ? agentStandIn : options.model;
  const ending = await openSession(config, { roles: [AGENT_ROLE], model, signal: run.signal })
    .then((session) => pursue(goal, session, run).finally(session.close))
    .catch((error) => endingOf(error, run));
  return outcomeOf(run, ending);
}

async function pursue(goal: string, session: Session, run: Run): Promise<Ending> {
  const job = {
    role: AGENT_ROLE,
    system: AGENT_PROMPT,
    prompt: goal,
    tools: session.toolbox.tools.map((tool) => tool.name),
    maxTurns: session.config.maxTurns,
    lastTurnNotice: LAST_TURN_NOTICE,
  };
  const context = { ledger: run.ledger, trace: run.tracer(AGENT_ROLE), signal: run.signal };
  const { status, text, error } = await runLoop(session, job, context);
  return { status, answer: text, error };
}
