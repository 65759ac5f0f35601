import type { z } from "zod";
import type { Workspace } from "../workspace.js";

export interface ToolSignature {
  /** Letters, digits, `_` and `-`; at most 64. */
  name: string;
  description: string;
  /** Sent to the model and used to validate its calls. Use `z.strictObject`. */
  schema: z.ZodType;
  /** Only for a tool whose `schema` was made from JSON Schema: the original, to send instead. */
  jsonSchema?: Record<string, unknown>;
}

export interface ToolContext {
  workspace: Workspace;
  /** The result is cut to this many characters, so there is no use in producing more. */
  charLimit: number;
  /** Aborts on time-out and cancellation. */
  signal: AbortSignal;
}

export interface ToolOutput {
  text: string;
  /** What may be cited for this result. If absent, anything that the text names may be. */
  sources?: readonly string[];
}

export interface ToolDefinition<Input = unknown> extends ToolSignature {
  schema: z.ZodType<Input>;
  /** Writes pass the sandbox policy and run one at a time. */
  effect: "read" | "write";
  /** Whether equal reads may share a result within a run, until something is written. */
  cacheable?: boolean;
  /**
   * What it throws goes back to the model as an error. It shares the event loop with the whole
   * run, so long computations belong in a worker thread or a child process.
   */
  handler(input: Input, context: ToolContext): Promise<string | ToolOutput> | string | ToolOutput;
}

/** Infers the handler's input from the schema. */
export function defineTool<Input>(tool: ToolDefinition<Input>): ToolDefinition<Input> {
  return tool;
}
