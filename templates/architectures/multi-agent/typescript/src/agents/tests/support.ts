import { type Move, promptOf, type Script, scriptedModel } from "../../agent/model/scripted.js";
import type { ModelRequest } from "../../agent/model/types.js";
import { call, environment } from "../../agent/tests/support.js";
import type { TraceRecord } from "../../agent/trace.js";
import { loadTeamConfig } from "../config.js";
import { SUBMIT_REPORT } from "../contracts/result.js";
import { type Brief, SUBMIT_PLAN } from "../contracts/task.js";
import { runLead } from "../orchestrator/index.js";
import { TEAM_ROLES } from "../orchestrator/team.js";
import { withLoopRunner } from "../runtime/runner.js";
import { WORKERS } from "../workers/index.js";

export const GOAL = "The goal, which only the lead may see";

export interface Scenario {
  /** By their names after the project's prefix. */
  settings?: Record<string, string>;
  planner?: Script;
  worker?: Script;
  synthesizer?: Script;
  signal?: AbortSignal;
}

export function brief(objective: string, fields: Partial<Brief> = {}): Brief {
  const worker = WORKERS[0]?.name ?? "";
  return { worker, objective, output_format: "A line", tools: [], boundaries: [], ...fields };
}

export function report(summary: string, citations: string[] = []): Move {
  return call(SUBMIT_REPORT, { summary, citations });
}

export function objectiveOf(request: ModelRequest): string {
  return /^Objective: (.*)/.exec(promptOf(request))?.[1] ?? "";
}

/** Runs the real lead and loop on a scripted model, and keeps what each role was sent. */
export async function runTeam(tasks: Brief[], scenario: Scenario = {}) {
  const {
    planner = () => call(SUBMIT_PLAN, { tasks }),
    worker = (request) => report(`Found ${objectiveOf(request)}`),
    synthesizer = () => ({ text: "The answer" }),
    signal = new AbortController().signal,
  } = scenario;
  const plannerRequests: ModelRequest[] = [];
  const workerRequests: ModelRequest[] = [];
  const synthesisPrompts: string[] = [];
  const trace: TraceRecord[] = [];

  const model = scriptedModel((request, deadline) => {
    const offered = request.tools.map(({ name }) => name);
    if (offered.includes(SUBMIT_PLAN)) {
      plannerRequests.push(request);
      return planner(request, deadline);
    }
    if (offered.includes(SUBMIT_REPORT)) {
      workerRequests.push(request);
      return worker(request, deadline);
    }
    synthesisPrompts.push(promptOf(request));
    return synthesizer(request, deadline);
  });
  const config = loadTeamConfig(environment(scenario.settings));
  const outcome = await withLoopRunner(
    config.agent,
    { roles: TEAM_ROLES, model, signal },
    (runner) => runLead(GOAL, { config, runner, signal, onTrace: (record) => trace.push(record) }),
  );
  return { outcome, plannerRequests, workerRequests, synthesisPrompts, trace };
}
