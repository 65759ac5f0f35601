/** Runs, journals and spending as text for a person. */

import type { JournalRecord, RunEvent, ToolCalled, Turn } from "../agent/events.js";
import type { Call } from "../agent/messages.js";
import { formatUsd, type Usd } from "../agent/money.js";
import { type Page, type Spending, type StoredRun, timestamp } from "../agent/store/index.js";
import { clip, fieldsOf, itemsOf, textOf, toJson } from "../agent/text.js";
import { type Crew, closingLine, dollars, visibleJson } from "./output.js";

/** How much of a text fits on a line beside its label. */
const SHORT_CHARS = 100;
const GOAL_CHARS = 50;

export function runs(page: Page): string {
  const lines = page.runs.map((run) =>
    [
      run.id,
      minuteOf(run.createdAt),
      run.status.padEnd(15),
      `${String(run.tokensSpent).padStart(9)} tokens`,
      costOf(run.cost).padStart(9),
      oneLine(run.terms.goal, GOAL_CHARS),
    ].join("  "),
  );
  if (page.next !== null) lines.push(`There are more: add --before ${page.next}`);
  return lines.join("\n") || "No runs yet.";
}

export function spending(limits: readonly Spending[]): string {
  const line = (it: Spending) => {
    const account = it.account === null ? "" : ` of ${it.account}`;
    const sums = `${dollars(it.spent_usd)} spent, ${dollars(it.reserved_usd)} reserved`;
    const cap = it.limit_usd === null ? "no limit" : `limit ${dollars(it.limit_usd)}`;
    return `${it.limit} ${it.period}${account}: ${sums}, ${cap} (${it.variable})`;
  };
  return limits.map(line).join("\n");
}

/** A run, job by job. Unless `full`, each text is cut to a line and the prompts are left out. */
export function run(run: StoredRun, records: readonly JournalRecord[], full: boolean): string {
  const view = new View(full);
  const jobs = new Map<string, string[]>();
  for (const record of records.filter(({ job }) => job !== "")) {
    const lines = jobs.get(record.job) ?? [`\n${record.job} (${record.role})`];
    lines.push(...view.lines(record).map((line) => `  ${line}`));
    jobs.set(record.job, lines);
  }
  const { goal, after, account } = run.terms;
  return [
    `run ${run.id}, ${minuteOf(run.createdAt)}`,
    view.field("goal", goal),
    ...(after === null ? [] : [`after: ${after}`]),
    ...(account === null ? [] : [`account: ${account}`]),
    ...[...jobs.values()].flat(),
    "",
    ...ending(run, view),
  ].join("\n");
}

/** A line of the trace, while the run is under way. */
export function progress(line: JournalRecord): string {
  const who = line.task_id === null ? line.role : `${line.role} ${line.task_id}`;
  return `[${who}] ${new View(false).lines(line).join(" ")}`;
}

function ending({ outcome, status, tokensSpent, cost }: StoredRun, view: View): string[] {
  if (!outcome) return [`${status}: ${tokensSpent} tokens and ${costOf(cost)} so far`];
  const { dropped = [] } = outcome as Crew;
  return [
    ...outcome.pending.map((it) => `pending ${it.id}: ${it.tool} ${visibleJson(it.arguments)}`),
    ...dropped.map((brief) => view.field("dropped", toJson(brief))),
    ...(outcome.answer === "" ? [] : [view.field("answer", outcome.answer)]),
    ...(outcome.error === null ? [] : [`error: ${outcome.error}`]),
    closingLine(outcome),
  ];
}

class View {
  readonly #full: boolean;
  /** By id, to show each result beside its arguments. */
  readonly #calls = new Map<string, Call>();

  constructor(full: boolean) {
    this.#full = full;
  }

  lines(event: RunEvent): string[] {
    switch (event.event) {
      case "job_started":
        return [this.field("input", event.input)];
      case "preamble":
        return this.#full ? [this.field("system", event.system)] : [];
      case "said":
        return [this.field("notice", event.text)];
      case "clipped":
        return [`results cut to ${event.bytes} bytes to fit the budget`];
      case "turn":
        return [turnLine(event)];
      case "replied":
        for (const call of event.reply.calls) this.#calls.set(call.id, call);
        return event.reply.text === "" ? [] : [this.field("said", event.reply.text)];
      case "restarted":
        return [this.field("summarised", event.input)];
      case "sandbox": {
        const reason = event.reason === undefined ? "" : ` (${event.reason})`;
        return [this.field(`sandbox on ${event.tool}`, event.decision + reason)];
      }
      case "tool_call":
        return this.#toolCall(event);
      case "cap":
        return [`reached the cap on ${event.cap}`];
      case "citation_removed":
        return [this.field("removed the citation", event.citation)];
      case "planned":
        return itemsOf(fieldsOf(event.plan).tasks).map((task) => this.#task(task));
      case "job_ended":
        return [
          ...(event.submitted === null ? [] : [this.field("handed in", toJson(event.submitted))]),
          ...(event.stopped ? [whole(event.stopped.status, event.stopped.error)] : []),
        ];
      default:
        return [];
    }
  }

  field(label: string, text: string): string {
    return this.#full ? whole(label, text) : `${label}: ${oneLine(text, SHORT_CHARS)}`;
  }

  #toolCall({ call_id, tool, ok, ms, output }: ToolCalled): string[] {
    const lines = [oneLine(tool, SHORT_CHARS) + (ok ? `, ${ms} ms` : " failed")];
    const call = this.#calls.get(call_id);
    if (call) lines.push(this.field("  with", toJson(call.arguments)));
    // An error is what its reader came for, so it is never cut.
    if (output) lines.push(ok ? this.field("  gave", output.text) : whole("  error", output.text));
    return lines;
  }

  #task(task: unknown): string {
    const { task_id, brief, needs } = fieldsOf(task);
    const { worker, objective } = fieldsOf(brief);
    const after = itemsOf(needs).map((id) => `, after ${id}`);
    return this.field(`${task_id} for ${worker}${after.join("")}`, textOf(objective));
  }
}

function turnLine({ charged, cost_usd, model = "", stop = "", error }: Turn): string {
  const cost = `${charged} tokens, ${dollars(cost_usd)}, ${model}`;
  return error === undefined
    ? whole(`turn, ${cost}`, stop)
    : whole(`failed attempt, ${cost}`, error);
}

/** Further lines are marked, so that no text can pass for one of ours. */
function whole(label: string, text: string): string {
  return `${label}: ${text.trimEnd().replaceAll("\n", "\n      | ")}`;
}

function oneLine(text: string, limit: number): string {
  return clip(text.trim().replace(/\s+/g, " "), limit);
}

function costOf(cost: Usd | null): string {
  return cost === null ? dollars(null) : formatUsd(cost);
}

function minuteOf(millis: number): string {
  return `${timestamp(millis).replace("T", " ").slice(0, "YYYY-MM-DD hh:mm".length)} UTC`;
}
