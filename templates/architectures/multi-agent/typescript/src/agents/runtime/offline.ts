/** The stand-in for `--offline`, in the three roles of a team. */

import { investigate, keyWords } from "../../agent/model/offline.js";
import { type Move, promptOf, scriptedModel } from "../../agent/model/scripted.js";
import type { ModelRequest } from "../../agent/model/types.js";
import { SUBMIT_REPORT } from "../contracts/result.js";
import { type Brief, SUBMIT_PLAN } from "../contracts/task.js";

export const teamStandIn = scriptedModel((request) => {
  const offers = (name: string) => request.tools.some((tool) => tool.name === name);
  if (offers(SUBMIT_PLAN)) return plan(request);
  if (offers(SUBMIT_REPORT)) return work(request);
  return synthesize(request);
});

/** One brief for each key word, dealt out among the workers that the prompt lists. */
function plan(request: ModelRequest): Move {
  const goal = promptOf(request);
  const workers = request.system.match(/(?<=^- )[^:\s]+/gm) ?? [];
  const cap = Number(/Submit at most (\d+)/.exec(request.system)?.[1] ?? 1);
  const words = keyWords(goal);
  const topics = words.length > 0 ? words : [goal.trim().slice(0, 1)];
  const tasks = topics.slice(0, cap).map(
    (topic, index): Brief => ({
      worker: workers[index % workers.length] ?? "",
      objective: `Find what the files say about "${topic}".`,
      output_format: "Quotations, each with its file and line.",
      tools: [],
      boundaries: [],
    }),
  );
  return { calls: [{ name: SUBMIT_PLAN, input: { tasks } }] };
}

function work(request: ModelRequest): Move {
  const topics = promptOf(request).match(/(?<=").+(?=")/) ?? [];
  return investigate(request, topics, (findings) => ({
    calls: [{ name: SUBMIT_REPORT, input: { ...findings } }],
  }));
}

/** The reports as they are, without the goal before them. */
function synthesize(request: ModelRequest): Move {
  const prompt = promptOf(request);
  return { text: prompt.slice(prompt.indexOf("\n## ") + 1) };
}
