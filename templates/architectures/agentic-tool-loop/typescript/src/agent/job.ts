/** What goes into the loop and what comes out, free of any model's protocol. */

import type { z } from "zod";
import type { Ledger } from "./ledger.js";
import type { Status } from "./outcome.js";
import type { ToolOutput, ToolSignature } from "./tools/types.js";
import type { Trace } from "./trace.js";

/** A tool that the model calls to hand in its result. Valid arguments end the loop. */
export interface Submission<T> extends ToolSignature {
  schema: z.ZodType<T>;
  /** Whether plain text is sent back instead of being taken as the answer. */
  required: boolean;
}

export interface Job<T = unknown> {
  role: string;
  system: string;
  prompt: string;
  /** The names of the tools that the model may call. */
  tools: readonly string[];
  submission?: Submission<T>;
  maxTurns: number;
  /** Said to the model on a turn that its tokens or turns make the last. */
  lastTurnNotice?: string;
  /** Shorten replies as far as needed to keep one last turn affordable, whatever happens. */
  holdBackLastTurn?: boolean;
}

export interface JobContext {
  ledger: Ledger;
  trace: Trace;
  signal: AbortSignal;
}

export interface JobResult<T = unknown> {
  status: Exclude<Status, "partial">;
  /** The model's closing text, also when it was cut off. */
  text: string;
  submitted?: T;
  error: string | null;
  turns: number;
  /** What the successful tool calls returned, for checking citations. */
  evidence: ToolOutput[];
}
