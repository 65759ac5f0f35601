/** What every run has, whether of one agent or of a team. */

import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { type AgentConfig, SettingsError } from "./config.js";
import { Ledger, type SpendObserver } from "./ledger.js";
import type { Ending, RunRecord } from "./outcome.js";
import { messageOf } from "./text.js";
import { createTracer, type Tracer, type TraceSink } from "./trace.js";

export interface RunOptions {
  /** Use the deterministic stand-in instead of a model. */
  offline?: boolean;
  /** Cancels the run, which still returns its outcome and cost. */
  signal?: AbortSignal;
  runId?: string;
  onTrace?: TraceSink;
  onSpend?: SpendObserver;
}

export interface Run extends RunRecord {
  signal: AbortSignal;
  tracer: Tracer;
}

export function beginRun(config: AgentConfig, budget: number, options: RunOptions): Run {
  const id = options.runId ?? randomUUID();
  const signal = options.signal ?? new AbortController().signal;
  // Every request and tool call in flight listens, and Node takes more than ten for a leak.
  setMaxListeners(0, signal);
  return {
    id,
    startedAt: Date.now(),
    ledger: new Ledger(budget, options.onSpend),
    offline: options.offline ?? false,
    signal,
    tracer: createTracer(id, config.scrub, options.onTrace),
  };
}

/** Turns what a run threw into its ending. A bad setting is the caller's to fix, so it goes on. */
export function endingOf(error: unknown, run: Run): Ending {
  if (error instanceof SettingsError) throw error;
  return {
    status: run.signal.aborted ? "cancelled" : "failed",
    answer: "",
    error: messageOf(error),
  };
}
