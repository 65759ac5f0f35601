/** The orchestrator's three steps, each run within the tokens that the workflow granted. */

import { Context } from "@temporalio/activity";
import type { AgentConfig } from "../agent/config.js";
import type { Ledger } from "../agent/ledger.js";
import { beginRun } from "../agent/run.js";
import { messageOf } from "../agent/text.js";
import { planGoal } from "../agents/orchestrator/plan.js";
import { synthesize } from "../agents/orchestrator/synthesize.js";
import { TEAM_ROLES, type Team } from "../agents/orchestrator/team.js";
import { runBrief } from "../agents/orchestrator/work.js";
import { withLoopRunner } from "../agents/runtime/runner.js";
import type { Activities, Grant, Receipt } from "./protocol.js";

/** The SDK holds back those that come sooner than the server needs them. */
const HEARTBEAT_EVERY_MS = 200;

export function createActivities(agent: AgentConfig, offline: boolean): Activities {
  async function within<T>(
    { runId, limits, tokens }: Grant,
    step: (team: Team, ledger: Ledger) => Promise<T>,
  ): Promise<Receipt<T>> {
    const context = Context.current();
    const signal = context.cancellationSignal;
    const { ledger, tracer } = beginRun(agent, tokens, { runId, signal });
    const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_EVERY_MS);
    const result = await withLoopRunner(agent, { roles: TEAM_ROLES, offline, signal }, (runner) =>
      step({ config: { agent, limits }, runner, tracer, signal }, ledger),
    ).then(
      (value) => ({ value }),
      (error) => ({ error: agent.scrub(messageOf(error)) }),
    );
    clearInterval(heartbeat);
    const { usage, overrun } = ledger;
    return { ...result, usage, overrun, offline, interrupted: signal.aborted };
  }

  return {
    plan: (grant, goal) => within(grant, (team, ledger) => planGoal(team, goal, ledger)),
    work: (grant, task) => within(grant, (team, ledger) => runBrief(team, task, ledger)),
    synthesize: (grant, goal, findings) =>
      within(grant, (team, ledger) => synthesize(team, goal, findings, ledger)),
  };
}
