/** The only way from a worker back to the lead. */

import type { JobResult } from "../../agent/job.js";
import type { Usage } from "../../agent/ledger.js";
import { clip, escapeRegExp } from "../../agent/text.js";
import type { ToolOutput } from "../../agent/tools/types.js";
import type { Trace } from "../../agent/trace.js";
import {
  CITATION_CHAR_LIMIT,
  ERROR_CHAR_LIMIT,
  MAX_CITATIONS,
  type TeamLimits,
} from "../config.js";
import type { Report, WorkerResult } from "../contracts/result.js";
import type { WorkerTask } from "../contracts/task.js";

export function condense(
  task: WorkerTask,
  result: JobResult<Report>,
  usage: Usage,
  limits: TeamLimits,
  trace: Trace,
): WorkerResult {
  const citations: string[] = [];
  for (const citation of new Set(result.submitted?.citations)) {
    const shown = clip(citation, CITATION_CHAR_LIMIT);
    const fits = citations.length < MAX_CITATIONS && shown === citation;
    if (fits && isSupported(citation, result.evidence)) citations.push(citation);
    else trace({ event: "citation_removed", citation: shown });
  }
  const { status, error } = result;
  return {
    task_id: task.task_id,
    worker_id: task.worker,
    status: status === "ok" || status === "budget-exceeded" ? status : "failed",
    summary: clip(result.submitted?.summary ?? result.text, limits.summaryCharLimit),
    citations,
    usage,
    steps: result.turns,
    error: error === null ? null : clip(error, ERROR_CHAR_LIMIT),
  };
}

/** Whether a citation, less its line numbers, names something that the worker's tools returned. */
function isSupported(citation: string, evidence: readonly ToolOutput[]): boolean {
  const whole = citation.trim().replace(/^\.\//, "");
  const name = whole.replace(/(:\d+(-\d+)?|#L\d+(-L?\d+)?)$/, "");
  if (name === "") return false;
  const edge = String.raw`\s"'\x60()[\]{}<>,;`;
  const asToken = new RegExp(`(^|[${edge}])${escapeRegExp(name)}($|[${edge}]|[.:!?]($|\\s)|:\\d)`);
  return evidence.some(({ sources, text }) =>
    sources ? sources.includes(name) || sources.includes(whole) : asToken.test(text),
  );
}
