/** What can happen in a run. The journal is a list of these, as JSON: hence the field names. */

import type { SandboxMode } from "./config.js";
import type { Conversation, Preamble, Reply } from "./messages.js";
import type { Dollars } from "./money.js";
import type { Finished, Outcome } from "./outcome.js";
import type { ToolOutput } from "./tools/types.js";

export type JournalRecord = Stamp & RunEvent;

export interface Stamp {
  /** Counts from 1 within the run. It is 0 for events that are not stored. */
  seq: number;
  ts: string;
  run_id: string;
  /** Names one conversation of the run. Empty for what concerns the run as a whole. */
  job: string;
  role: string;
  task_id: string | null;
}

export type RunEvent =
  // What a follow-up knows of the runs before it. A single agent has the whole conversation.
  | { event: "inherited"; exchanges: readonly Exchange[]; conversation: Conversation | null }
  // A process began to work on the run.
  | { event: "taken" }
  | { event: "job_started"; input: string }
  // The job's model, prompt and tools: at its start, and again if they have changed.
  | ({ event: "preamble" } & Preamble)
  // A notice to the model.
  | { event: "said"; text: string }
  // The results that the model had not seen were cut to this size each.
  | { event: "clipped"; bytes: number }
  | Reserved
  | Turn
  // `lowered_by` is the setting that kept the reply from its full allowance, if one did.
  | { event: "replied"; reply: Reply; lowered_by: string | null }
  // The conversation was summarised, and starts afresh from `input`.
  | { event: "restarted"; input: string }
  | Sandbox
  | { event: "write_started"; call_id: string; tool: string; arguments: unknown }
  | ToolCalled
  | { event: "cap"; cap: Cap; error?: string }
  | { event: "citation_removed"; citation: string }
  // What a team's lead made of the briefs that this job submitted.
  | { event: "planned"; plan: unknown }
  | ({ event: "job_ended" } & Finished)
  // The process let go of the run. If it failed because its jobs did, a resume tries those again.
  | { event: "ended"; outcome: Outcome; retries_jobs: boolean }
  // A piece of the answer, as it comes. Not stored.
  | { event: "text"; text: string }
  // Something that the run's owner should know. Not stored.
  | { event: "warning"; text: string };

export type Cap = "tokens" | "dollars" | "turns" | "fan-out";

/** The worst case of a request that is about to leave. */
export interface Reserved {
  event: "reserved";
  reservation: string;
  model: string;
  reserved_input: number;
  reserved_output: number;
  reserved_usd: Dollars | null;
}

/** How an attempt at a request ended. The counts are null if its cost is unknown. */
export interface Turn {
  event: "turn";
  reservation: string;
  model: string;
  reserved_input: number;
  reserved_output: number;
  input_tokens: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  output_tokens: number | null;
  charged: number;
  cost_usd: Dollars | null;
  /** The server's stop reason. */
  stop?: string;
  error?: string;
  /** Whoever made the request never settled it. */
  lost?: boolean;
}

export interface Sandbox {
  event: "sandbox";
  call_id: string;
  tool: string;
  decision: SandboxMode;
  arguments?: unknown;
  reason?: string;
}

export interface ToolCalled {
  event: "tool_call";
  call_id: string;
  tool: string;
  ok: boolean;
  ms: number;
  cached: boolean;
  /** The result, or the error. */
  output?: ToolOutput;
}

export interface Exchange {
  goal: string;
  answer: string;
}

/** `event` as something that happens now. */
export function stamp(origin: Omit<Stamp, "seq" | "ts">, event: RunEvent): JournalRecord {
  return { seq: 0, ts: new Date().toISOString(), ...origin, ...event };
}
