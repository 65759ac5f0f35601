/** One record for each attempt at a turn, tool call, cap and sandbox decision. */

import { messageOf } from "./text.js";

export interface TurnEvent {
  event: "turn";
  reserved_input: number;
  reserved_output: number;
  /** As reported; null when the cost is not known, and the whole reservation is charged. */
  input_tokens: number | null;
  output_tokens: number | null;
  charged: number;
  stop?: string;
  error?: string;
}

export type TraceEvent =
  | TurnEvent
  | { event: "tool_call"; tool: string; ok: boolean; ms: number; cached: boolean }
  | { event: "cap"; cap: "tokens" | "turns" | "fan-out" }
  | { event: "sandbox"; tool: string; decision: string }
  | { event: "citation_removed"; citation: string };

export type TraceRecord = TraceEvent & {
  ts: string;
  run_id: string;
  role: string;
  task_id: string | null;
};

export type TraceSink = (record: TraceRecord) => void;

/** Records an event on behalf of one role and task. */
export type Trace = (event: TraceEvent) => void;

/** Gives each role and task of a run its trace. */
export type Tracer = (role: string, taskId?: string) => Trace;

let processSink: TraceSink | undefined;

/** Sends the records of every run in this process to `sink`. */
export function setTraceSink(sink: TraceSink | undefined): void {
  processSink = sink;
}

export function createTracer(
  runId: string,
  scrub: (text: string) => string,
  runSink?: TraceSink,
): Tracer {
  return (role, taskId) => (event) => {
    if (!processSink && !runSink) return;
    const record: TraceRecord = {
      ts: new Date().toISOString(),
      run_id: runId,
      role,
      task_id: taskId ?? null,
      ...event,
    };
    // These fields hold words of the model's or the server's.
    if ("tool" in record) record.tool = scrub(record.tool);
    if ("citation" in record) record.citation = scrub(record.citation);
    if (record.event === "turn") record.stop &&= scrub(record.stop);

    for (const sink of [processSink, runSink]) {
      try {
        sink?.(record);
      } catch (error) {
        // A full disk must not cost a run the answer that it has paid for.
        process.emitWarning(`the trace lost a record: ${messageOf(error)}`);
      }
    }
  };
}
