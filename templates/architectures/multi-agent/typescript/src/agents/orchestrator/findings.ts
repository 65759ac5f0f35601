/** What the lead has gathered so far, and what that makes of the run. Nothing here does I/O. */

import type { Conclusion } from "../../agent/lifecycle.js";
import { type Ending, type Finished, Stopped, stoppedBy } from "../../agent/outcome.js";
import { hasReport, type WorkerResult } from "../contracts/result.js";
import type { DroppedBrief, WorkerTask } from "../contracts/task.js";
import * as prompts from "../prompts.js";

export interface Finding {
  task: WorkerTask;
  result: WorkerResult;
}

export class Findings {
  readonly goal: string;
  /** How many briefs count towards the fan-out cap. */
  admitted = 0;
  readonly reports: Finding[] = [];
  readonly dropped: DroppedBrief[] = [];

  constructor(goal: string) {
    this.goal = goal;
  }

  /** Stops a run that waits for a person, or has nothing to synthesize. */
  check(): void {
    const results = this.#results();
    if (results.some(({ status }) => status === "paused")) throw Stopped.paused();
    if (!results[0] || results.some(hasReport)) return;
    const ranOut = results.every(({ status }) => status === "budget-exceeded");
    const error = `every worker failed, the first with: ${results[0].error ?? ""}`;
    throw new Stopped(ranOut ? "budget-exceeded" : "failed", error);
  }

  /** The run with the synthesizer's answer, and why that is not `ok`. */
  conclude(answer: Finished): Conclusion {
    return this.#conclusion({ ...answer, stopped: this.#holes() });
  }

  /** The run without a synthesis: the summaries are then the answer. */
  concludeWithout(thrown: unknown): Conclusion {
    const finished = stoppedBy(thrown);
    const hasAnswer = finished.stopped?.status !== "paused" && this.#results().some(hasReport);
    return this.#conclusion({ ...finished, text: hasAnswer ? this.#digest(this.summaries()) : "" });
  }

  summaries(): string[] {
    return this.#results().map(({ summary }) => summary);
  }

  /** The synthesizer's first message. */
  input(summaries: readonly string[]): string {
    return `Goal: ${this.goal}\n\n${this.#digest(summaries) || prompts.NO_RESEARCH}`;
  }

  #conclusion(finished: Finished): Conclusion {
    return { finished, details: { dropped: this.dropped, workers: this.#results() } };
  }

  /** Every brief by name, with one of `summaries` or with what became of it. */
  #digest(summaries: readonly string[]): string {
    const reports = this.reports.map((finding, index) => section(finding, summaries[index] ?? ""));
    const dropped = this.dropped.map(
      ({ worker, objective, reason }) => `## Dropped (${worker}): ${objective}\nWhy: ${reason}`,
    );
    return [...reports, ...dropped].join("\n\n");
  }

  /** Why a run that has an answer is only `partial`, if it is. */
  #holes(): Ending | null {
    const holes: string[] = [];
    const failed = this.#results().filter((result) => !hasReport(result)).length;
    if (failed + this.dropped.length > 0) {
      holes.push(`of the briefs, ${failed} failed and ${this.dropped.length} went unrun`);
    }
    const cutShort = this.#results().find(({ status }) => status === "partial");
    if (cutShort) holes.push(`in ${cutShort.task_id}, ${cutShort.error ?? ""}`);
    return holes.length > 0 ? { status: "partial", error: holes.join("; ") } : null;
  }

  #results(): WorkerResult[] {
    return this.reports.map(({ result }) => result);
  }
}

/** One report, as the synthesizer or a later brief reads it. */
export function section({ task, result }: Finding, summary: string): string {
  const lines = [`## ${task.task_id} (${result.worker_id}): ${task.brief.objective}`];
  const label = hasReport(result) ? "Cut short" : "Failed";
  if (result.error !== null) lines.push(`${label}: ${result.error}`);
  if (summary !== "") lines.push(summary);
  if (result.citations.length > 0) lines.push(`Citations: ${result.citations.join(", ")}`);
  return lines.join("\n");
}
