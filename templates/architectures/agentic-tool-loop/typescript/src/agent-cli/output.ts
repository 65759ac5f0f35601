/** The answer goes to stdout, and everything about the run to stderr. */

import type { Outcome } from "../agent/index.js";
import { formatUsd, toUsd } from "../agent/money.js";
import { toJson } from "../agent/text.js";

/** Control characters, and those that turn the direction of text around. */
const STEERING = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** What a team adds to an outcome. */
export interface Crew {
  workers?: readonly { status: string }[];
  dropped?: readonly unknown[];
}

/** Prints an outcome, less an answer that `wasShown` as it came, and says whether it is `ok`. */
export function report(outcome: Outcome, asJson: boolean, wasShown: boolean): boolean {
  if (asJson) printJson(outcome);
  else if (outcome.answer !== "" && !wasShown) print(outcome.answer);
  return reportEnding(outcome);
}

export function reportEnding(outcome: Outcome): boolean {
  const { run_id: id, denied, pending, error } = outcome;
  for (const { tool } of denied) note(`denied: ${tool}`);
  for (const call of pending) {
    note(`pending: ${call.tool} ${visibleJson(call.arguments)}`);
    note(`  decide with \`approve ${id} ${call.id}\` or \`deny ${id} ${call.id}\``);
  }
  if (error !== null && pending.length === 0) note(`error: ${error}`);
  note(`run ${id}`);
  note(closingLine(outcome));
  return outcome.status === "ok";
}

export function closingLine(outcome: Outcome): string {
  const tokens = `${outcome.tokens_spent} of ${outcome.token_budget} tokens`;
  const time = `${(outcome.wall_ms / 1000).toFixed(2)} s`;
  return `${outcome.status}: ${crew(outcome)}, ${tokens}, ${dollars(outcome.cost_usd)}, ${time}`;
}

export function dollars(cost: number | null | undefined): string {
  return typeof cost === "number" ? formatUsd(toUsd(cost)) : "no price";
}

/** How many workers there were, and what became of them. */
function crew(outcome: Outcome & Crew): string {
  const { workers = [outcome], dropped } = outcome;
  const failed = workers.filter(({ status }) => !["ok", "partial", "paused"].includes(status));
  const counts = `${workers.length} worker${workers.length === 1 ? "" : "s"}, ${failed.length} failed`;
  return dropped ? `${counts}, ${dropped.length} dropped` : counts;
}

export function print(text: string): void {
  process.stdout.write(`${process.stdout.isTTY ? harmless(text) : text}\n`);
}

export function printJson(value: unknown): void {
  print(visibleJson(value));
}

export function note(text: string): void {
  process.stderr.write(`${harmless(text)}\n`);
}

/** Text from a model or a server must not be able to steer the terminal. */
export function harmless(text: string): string {
  return text.replace(STEERING, (char) => (char === "\n" || char === "\t" ? char : ""));
}

/**
 * JSON that means the same, with such characters escaped and not dropped: a person who approves a
 * call must see all of it.
 */
export function visibleJson(value: unknown): string {
  const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return toJson(value).replace(STEERING, escaped);
}
