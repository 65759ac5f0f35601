/** Where a run's events go, and the trace: those that are safe to log, less their content. */

import type { JournalRecord } from "./events.js";
import { messageOf } from "./text.js";

/** Is given every event of a run, content and all. It must not block, or change the record. */
export type Sink = (record: JournalRecord) => void;

type Traced = "turn" | "tool_call" | "cap" | "sandbox" | "citation_removed";
export type TraceRecord = Extract<JournalRecord, { event: Traced }>;
export type TraceSink = (record: TraceRecord) => void;

let traceSink: TraceSink | undefined;

/** Sends the trace of every run in this process to `sink`. */
export function setTraceSink(sink: TraceSink | undefined): void {
  traceSink = sink;
}

/** The line of the trace for `record`, if it has one. No prompt and no key is in it. */
export function lineOf(record: JournalRecord): TraceRecord | undefined {
  switch (record.event) {
    case "turn":
    case "citation_removed":
      return { ...record };
    case "tool_call": {
      const { output: _, ...line } = record;
      return line;
    }
    case "cap": {
      const { error: _, ...line } = record;
      return line;
    }
    case "sandbox": {
      const { arguments: _, reason: __, ...line } = record;
      return line;
    }
    default:
      return undefined;
  }
}

export function publish(sinks: readonly Sink[], record: JournalRecord): void {
  for (const sink of sinks) tell(sink, record);
  const line = traceSink && lineOf(record);
  if (traceSink && line) tell(traceSink, line);
}

/** A sink that fails must not cost a run the answer that it has paid for. */
function tell<T>(sink: (record: T) => unknown, record: T): void {
  const warn = (error: unknown) => process.emitWarning(`a sink failed: ${messageOf(error)}`);
  try {
    const result = sink(record);
    if (result instanceof Promise) result.catch(warn);
  } catch (error) {
    warn(error);
  }
}
