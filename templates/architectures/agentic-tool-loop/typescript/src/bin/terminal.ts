/** What a person sees: the answer on stdout, and everything else on stderr. */

import { stripVTControlCharacters } from "node:util";
import type { Outcome, TraceRecord } from "../agent/index.js";

export function showProgress(record: TraceRecord): void {
  const who = record.task_id ? `${record.role} ${record.task_id}` : record.role;
  note(`[${who}] ${describe(record)}`);
}

export function showAnswer({ answer }: Outcome): void {
  if (answer !== "") console.log(process.stdout.isTTY ? printable(answer) : answer);
}

/** Prints the outcome in the form asked for, and then the closing line. */
export function showOutcome(outcome: Outcome, json: boolean | undefined, ...details: string[]) {
  if (json) console.log(JSON.stringify(outcome));
  else showAnswer(outcome);
  if (outcome.error) note(`error: ${outcome.error}`);
  note(closingLine(outcome, ...details));
}

export function closingLine(outcome: Outcome, ...details: string[]): string {
  const tokens = `${outcome.tokens_spent} of ${outcome.token_budget} tokens`;
  const time = `${(outcome.wall_ms / 1000).toFixed(1)} s`;
  return `${outcome.status}: ${[...details, tokens, time].join(", ")}`;
}

export function note(line: string): void {
  console.error(printable(line));
}

function describe(record: TraceRecord): string {
  switch (record.event) {
    case "turn":
      return `turn: ${record.error ?? record.stop}, ${record.charged} tokens`;
    case "tool_call":
      return `${record.tool}: ${record.ok ? "ok" : "error"}, ${record.cached ? "cached" : `${record.ms} ms`}`;
    case "cap":
      return `reached the cap on ${record.cap}`;
    case "sandbox":
      return `sandbox: ${record.decision} ${record.tool}`;
    case "citation_removed":
      return `removed the citation ${record.citation}`;
  }
}

/** A model's text must not be able to drive the terminal. */
function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
