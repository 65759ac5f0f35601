/** What a tool is, and what goes into and comes out of a call. */

import { z } from "zod";
import type { AgentConfig } from "../config.js";
import type { Secrets } from "../secrets.js";
import type { Services } from "../setup.js";
import { charCount, fieldsOf, isObject, itemsOf, type JsonObject } from "../text.js";
import { paced } from "../text-file.js";
import type { Workspace } from "../workspace.js";

export interface ToolSignature {
  /** Letters, digits, `_` and `-`; at most 64. */
  name: string;
  description: string;
  /** Sent to the model and used to validate its calls. Use `z.strictObject`. */
  schema: z.ZodType;
  /** Only for a tool whose `schema` was made from JSON Schema: the original, to send instead. */
  jsonSchema?: JsonObject;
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

export interface ToolContext {
  runId: string;
  /** In a team, the brief that is being worked on. */
  taskId: string | null;
  account: string | null;
  /** Unique among all runs and the same after a resume, so it can serve as an idempotency key. */
  callId: string;
  config: AgentConfig;
  /** What `setup` opened. */
  services: Services;
  secrets: Secrets;
  workspace: Workspace;
  /** The result is cut to this many characters, so there is no use in producing more. */
  charLimit: number;
  /** Aborts on time-out and cancellation. */
  signal: AbortSignal;
}

export interface ToolOutput {
  text: string;
  /** What may be cited from this result. If absent, any whole word of the text may be. */
  sources?: readonly string[] | null;
}

/** A call whose arguments are valid, and which has not started. */
export interface ToolCall {
  name: string;
  /** As the model gave them, and as the schema reads them. */
  arguments: unknown;
  input: unknown;
  context: Omit<ToolContext, "signal">;
}

/** What the model is told about a tool. It is paid for on every turn. */
export interface ToolSpec {
  name: string;
  description: string;
  input_schema: JsonObject;
}

/** Infers the handler's input from the schema. */
export function defineTool<Input>(tool: ToolDefinition<Input>): ToolDefinition<Input> {
  return tool;
}

export function specOf({ name, description, schema, jsonSchema }: ToolSignature): ToolSpec {
  const fields = jsonSchema ?? jsonSchemaOf(schema);
  // Some servers refuse a schema that lacks either of these.
  const input_schema = { ...fields, type: "object", properties: fields.properties ?? {} };
  return { name, description, input_schema };
}

const converted = new WeakMap<z.ZodType, JsonObject>();

export function jsonSchemaOf(schema: z.ZodType): JsonObject {
  const known = converted.get(schema);
  if (known) return known;
  const whole = JSON.stringify(z.toJSONSchema(schema, { io: "input" }));
  const { $schema: _, ...simple } = JSON.parse(whole, simplify);
  converted.set(schema, simple);
  return simple;
}

/** Drops what tells a model nothing, as a schema is paid for on every turn. */
function simplify(keyword: string, value: unknown): unknown {
  const isEmpty = value === null || (Array.isArray(value) && value.length === 0);
  if (keyword === "default" && isEmpty) return undefined;
  if (keyword === "minimum" && value === Number.MIN_SAFE_INTEGER) return undefined;
  if (keyword === "maximum" && value === Number.MAX_SAFE_INTEGER) return undefined;
  if (!isObject(value) || value.type !== "object" || !isObject(value.properties)) return value;
  // A field that may be left out need not also be offered as null.
  const fields = Object.entries(value.properties).map(([name, field]) => {
    return [name, itemsOf(value.required).includes(name) ? field : withoutNull(field)];
  });
  return { ...value, properties: Object.fromEntries(fields) };
}

function withoutNull(field: unknown): unknown {
  const { anyOf, ...rest } = fieldsOf(field);
  const choices = itemsOf(anyOf).map(fieldsOf);
  if (choices.length === 2 && choices[1]?.type === "null") return { ...choices[0], ...rest };
  const types = itemsOf(rest.type);
  return types.length === 2 && types[1] === "null" ? { ...rest, type: types[0] } : field;
}

export interface Line {
  text: string;
  source?: string;
}

/** As many lines as fit in a result. Batches that come after those are never computed. */
export async function listing(
  batches: Iterable<readonly Line[]>,
  { charLimit, signal }: ToolContext,
): Promise<ToolOutput> {
  const more = "[cut: there is more]";
  const shown: string[] = [];
  const sources = new Set<string>();
  const output = () => ({ text: shown.join("\n") || "Nothing found.", sources: [...sources] });
  let size = more.length;
  for await (const batch of paced(batches, signal)) {
    for (const { text, source } of batch) {
      size += charCount(text) + 1;
      if (size > charLimit && shown.length > 0) {
        shown.push(more);
        return output();
      }
      shown.push(text);
      if (source) sources.add(source);
    }
  }
  return output();
}
