/** How a job or a run ended. These are stored and printed as JSON: hence the field names. */

import type { Dollars } from "./money.js";
import { messageOf, toJson } from "./text.js";
import type { ToolOutput } from "./tools/types.js";

export type Status =
  | "queued"
  | "running"
  // A call waits for a person.
  | "paused"
  | "ok"
  | "partial"
  | "budget-exceeded"
  | "turn-cap"
  | "failed"
  | "cancelled";

export function hasEnded(status: Status): boolean {
  return status !== "queued" && status !== "running" && status !== "paused";
}

/** The work was broken off, and would go on if the run were carried on. */
export function isInterruption(status: Status): boolean {
  return !hasEnded(status) || status === "cancelled";
}

/** Why something ended short of `ok`. */
export interface Ending {
  status: Status;
  error: string;
}

/** An ending, as it is thrown. */
export class Stopped extends Error {
  readonly status: Status;

  constructor(status: Status, error: string) {
    super(error);
    this.status = status;
  }

  static of({ status, error }: Ending): Stopped {
    return new Stopped(status, error);
  }

  static failed(error: string): Stopped {
    return new Stopped("failed", error);
  }

  static cancelled(): Stopped {
    return new Stopped("cancelled", "the run was cancelled");
  }

  static paused(): Stopped {
    return new Stopped("paused", "a call waits for approval");
  }
}

/** What was thrown, as an ending. Anything but a `Stopped` is a failure. */
export function endingOf(thrown: unknown): Ending {
  return { status: thrown instanceof Stopped ? thrown.status : "failed", error: messageOf(thrown) };
}

/** What a job hands back. */
export interface Finished {
  /** The answer in plain text, which may be cut off or empty if the job was `stopped`. */
  text: string;
  /** The arguments of the call that ended the job, or null. */
  submitted: unknown;
  /** The name of that call's tool. */
  submitted_to: string | null;
  /** With the status `partial` there is an answer, but a cap forced it. */
  stopped: Ending | null;
  turns: number;
  /** What the successful tool calls returned. It is not stored. */
  evidence?: readonly ToolOutput[];
}

export function finishedWith(fields: Partial<Finished>): Finished {
  return { text: "", submitted: null, submitted_to: null, stopped: null, turns: 0, ...fields };
}

export function stoppedBy(thrown: unknown): Finished {
  return finishedWith({ stopped: endingOf(thrown) });
}

/** A write that waits for a person. */
export interface Pending {
  id: string;
  task_id: string | null;
  tool: string;
  arguments: unknown;
}

/** A write that the policy or a person refused. */
export interface Denied extends Pending {
  reason: string | null;
}

/** A kind of run may add further fields, such as a team's `workers`. */
export interface Outcome {
  run_id: string;
  status: Status;
  answer: string;
  /** The answer as data if `setup` names a result type, and otherwise null. */
  result: unknown;
  error: string | null;
  tokens_spent: number;
  token_budget: number;
  /** Null if a model that was used has no price. */
  cost_usd: Dollars | null;
  wall_ms: number;
  pending: Pending[];
  denied: Denied[];
}

/** The outcome of a run that has cost nothing so far. */
export function newOutcome(runId: string, tokenBudget: number, finished: Finished): Outcome {
  const { text, submitted, stopped } = finished;
  return {
    run_id: runId,
    status: stopped?.status ?? "ok",
    answer: submitted === null ? text : toJson(submitted),
    result: submitted,
    error: stopped?.error ?? null,
    tokens_spent: 0,
    token_budget: tokenBudget,
    cost_usd: 0,
    wall_ms: 0,
    pending: [],
    denied: [],
  };
}
