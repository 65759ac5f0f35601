/** The only way back from a worker: a few fields, cut to size, with citations that are checked. */

import { costOf } from "../../agent/budget/book.js";
import { ERROR_CHARS } from "../../agent/constants.js";
import { type Finished, finishedWith } from "../../agent/outcome.js";
import type { Run } from "../../agent/run.js";
import { clip } from "../../agent/text.js";
import type { ToolOutput } from "../../agent/tools/types.js";
import { CITATION_CHARS, MOST_CITATIONS } from "../constants.js";
import { type Report, reportSchema, type WorkerResult } from "../contracts/result.js";
import type { WorkerTask } from "../contracts/task.js";

/** Leaves of a worker's job only its report. It may also cite what those it `needed` cited. */
export async function condense(
  finished: Finished,
  needed: readonly WorkerResult[],
  summaryChars: number,
  run: Run,
): Promise<Finished> {
  const { summary, citations } = reportIn(finished);
  let { stopped } = finished;
  if (summary.trim() === "" && (!stopped || stopped.status === "partial")) {
    stopped = { status: "failed", error: "the worker made no report" };
  }
  const inherited = { text: "", sources: needed.flatMap((it) => it.citations.map(withoutLines)) };
  const { kept, removed } = checked(citations, [...(finished.evidence ?? []), inherited]);
  const removals = removed.map((citation) => ({ event: "citation_removed", citation }) as const);
  await run.journal.append(...removals);
  const submitted: Report = { summary: clip(summary, summaryChars), citations: kept };
  return finishedWith({ submitted, stopped, turns: finished.turns });
}

/** What the lead learns of a job that was condensed. */
export function resultOf(task: WorkerTask, condensed: Finished, run: Run): WorkerResult {
  const { stopped, turns } = condensed;
  const spent = run.ledger.spent();
  return {
    task_id: task.task_id,
    worker_id: task.brief.worker,
    status: stopped?.status === "turn-cap" ? "failed" : (stopped?.status ?? "ok"),
    ...reportIn(condensed),
    usage: spent.usage,
    cost_usd: costOf(spent),
    steps: turns,
    error: stopped && clip(stopped.error, ERROR_CHARS),
  };
}

function reportIn({ submitted, text }: Finished): Report {
  return reportSchema.safeParse(submitted).data ?? { summary: text, citations: [] };
}

/** The citations that `evidence` supports, and the others. */
function checked(
  citations: readonly string[],
  evidence: readonly ToolOutput[],
): { kept: string[]; removed: string[] } {
  const kept: string[] = [];
  const removed: string[] = [];
  for (const citation of citations) {
    if (kept.includes(citation)) continue;
    // A citation that had to be cut would no longer name its source.
    const short = clip(citation, CITATION_CHARS);
    const fits = short === citation && kept.length < MOST_CITATIONS;
    if (fits && evidence.some((output) => supports(output, citation))) kept.push(citation);
    else removed.push(short);
  }
  return { kept, removed };
}

function supports({ sources, text }: ToolOutput, given: string): boolean {
  const plain = (path: string) => path.replace(/^(\.\/)+/, "");
  const citation = plain(given.trim());
  return [citation, withoutLines(citation)].some((name) =>
    sources ? sources.some((source) => plain(source) === name) : standsAlone(name, text),
  );
}

/** Drops an ending such as `:12`, `:3-9` or `#L3`. */
function withoutLines(citation: string): string {
  return citation.replace(/[:#]L*\d+(-L*\d+)*$/, "");
}

/** Whether `name` is in `text`, and not just as a piece of a longer word, path or address. */
function standsAlone(name: string, text: string): boolean {
  if (!/[\p{Alphabetic}\p{N}]/u.test(name)) return false;
  const isEdge = (char = " ") => /[\s"'`()[\]{}<>,;]/.test(char);
  for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + name.length)) {
    const after = text.slice(at + name.length).replace(/^[.:!?]+/, "");
    if (isEdge(text[at - 1]) && isEdge(after[0])) return true;
  }
  return false;
}
