/** The team with your workers and fixed limits, and nothing from `setup`: you can change those. */

import { z } from "zod";
import {
  calling,
  configFromEnv,
  defineTool,
  type ModelRequest,
  Parts,
  type Reply,
  Scripted,
  saying,
} from "../../agent/index.js";
import type { Script } from "../../agent/model/scripted.js";
import { environment, type Settings } from "../../agent/tests/support.js";
import { TOOLS } from "../../agent/tools/registry.js";
import { SUBMIT_REPORT } from "../contracts/result.js";
import { type Brief, blankBrief, SUBMIT_PLAN } from "../contracts/task.js";
import { PLANNER_ROLE, SYNTHESIZER_ROLE, Team } from "../index.js";
import { WORKERS } from "../workers/index.js";

export const GOAL = "The goal, which only the lead may see";

export interface Scenario {
  settings?: Settings;
  planner?: Script;
  worker?: Script;
  synthesizer?: Script;
  offline?: boolean;
  signal?: AbortSignal;
}

export function brief(objective: string, fields: Partial<Brief> = {}): Brief {
  return { ...blankBrief(WORKERS[0]?.name ?? ""), objective, output_format: "A line", ...fields };
}

export function report(summary: string, citations: string[] = []): Reply {
  return calling(SUBMIT_REPORT, { summary, citations });
}

export function objectiveOf(request: ModelRequest): string {
  return /^Objective: (.*)/.exec(request.texts[0] ?? "")?.[1] ?? "";
}

/** Runs the real lead and loop on a scripted model, and keeps what each role was sent. */
export async function runTeam(tasks: Brief[], scenario: Scenario = {}) {
  const {
    planner = () => calling(SUBMIT_PLAN, { tasks }),
    worker = (request) => report(`Found ${objectiveOf(request)}`),
    synthesizer = () => saying("The answer"),
  } = scenario;
  const lead = new Map([
    [PLANNER_ROLE, planner],
    [SYNTHESIZER_ROLE, synthesizer],
  ]);
  const model = new Scripted((request, signal) =>
    (lead.get(request.role) ?? worker)(request, signal),
  );
  const team = await Team.of(partsFor(model, scenario));
  const outcome = await team.answer(GOAL, { signal: scenario.signal }).finally(() => team.close());
  return {
    outcome,
    plannerRequests: model.requests.filter(({ role }) => role === PLANNER_ROLE),
    workerRequests: model.requests.filter(({ role }) => !lead.has(role)),
    synthesizerRequests: model.requests.filter(({ role }) => role === SYNTHESIZER_ROLE),
  };
}

function partsFor(model: Scripted, { settings, offline = false }: Scenario): Parts {
  const limits = { AGENTS_FAN_OUT_CAP: 3, AGENTS_RUN_TOKEN_BUDGET: 5_000_000, ...settings };
  const parts = new Parts({ ...configFromEnv(environment(limits)), offline });
  parts.model = model;
  parts.tools = [...TOOLS];
  // A worker may also list tools that `setup` adds, or that a server has.
  for (const name of WORKERS.flatMap(({ tools = [] }) => tools)) {
    const standIn = { name, description: "A stand-in.", schema: z.object({}), handler: () => "" };
    if (!parts.mayOffer(name)) parts.tools.push(defineTool({ ...standIn, effect: "read" }));
  }
  return parts;
}
