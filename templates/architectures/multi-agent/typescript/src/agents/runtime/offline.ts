/** The offline stand-in, in each role of a team: one brief per key word of the goal. */

import { calling, type Reply } from "../../agent/messages.js";
import { answer, keyWords, research } from "../../agent/model/offline.js";
import { deliver } from "../../agent/model/scripted.js";
import type { Model, ModelRequest } from "../../agent/model/types.js";
import { PLANNER_ROLE, SYNTHESIZER_ROLE } from "../config.js";
import { SUBMIT_REPORT } from "../contracts/result.js";
import { blankBrief, SUBMIT_PLAN, taskId } from "../contracts/task.js";

export function offlineTeam(workers: readonly string[], mostBriefs: number): Model {
  const reply = (request: ModelRequest) => {
    if (request.role === PLANNER_ROLE) return plan(request, workers, mostBriefs);
    return request.role === SYNTHESIZER_ROLE ? synthesize(request) : work(request);
  };
  return { send: async (request, onText) => deliver(reply(request), request, onText) };
}

function plan({ goal }: ModelRequest, workers: readonly string[], mostBriefs: number): Reply {
  const words = keyWords(goal).slice(0, mostBriefs);
  const tasks = words.map((word, index) => ({
    ...blankBrief(workers[index % workers.length] ?? ""),
    objective: `Search for the word ${word}.`,
    output_format: "A list of quotations.",
  }));
  return calling(SUBMIT_PLAN, { tasks });
}

function work(request: ModelRequest): Reply {
  const own = keyWords(request.goal).filter((_, index) => request.taskId === taskId(index + 1));
  const step = research(request, own);
  if (!Array.isArray(step)) return step;
  const summary = step.map(({ line }) => line).join("\n") || "Nothing found.";
  return calling(SUBMIT_REPORT, { summary, citations: step.map(({ citation }) => citation) });
}

function synthesize(request: ModelRequest): Reply {
  // A follow-up's input begins with the earlier answers, and the reports follow the goal.
  const reports = request.texts[0]?.split(`${request.goal}\n\n## `).at(-1) ?? "";
  const quotes = reports.split("\n").filter((line) => line.startsWith('- "'));
  return answer(request, [...new Set(quotes)]);
}
