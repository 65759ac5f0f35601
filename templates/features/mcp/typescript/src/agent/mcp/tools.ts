/** A server's tool, as a tool of ours. */

import type { CallToolResult, StandardSchemaV1, Tool } from "@modelcontextprotocol/client";
import { z } from "zod";
import type { ToolDefinition } from "../tools/types.js";
import type { ServerEntry } from "./list.js";

/** The most that the model APIs accept in a tool's name. */
const NAME_CHARS = 64;

export function adoptTool(
  { name: server, readOnly }: ServerEntry,
  { name, description = "", inputSchema }: Tool,
  validator: StandardSchemaV1,
  call: (input: Record<string, unknown>, signal: AbortSignal) => Promise<CallToolResult>,
): ToolDefinition<Record<string, unknown>> {
  return {
    name: `${server}__${name}`.replace(/[^\w-]/g, "_").slice(0, NAME_CHARS),
    description,
    effect: (Array.isArray(readOnly) ? readOnly.includes(name) : readOnly) ? "read" : "write",
    jsonSchema: inputSchema,
    schema: z.looseObject({}).superRefine((input, context) => {
      // The interface allows a promise, but the SDK's JSON Schema validator is synchronous.
      const { issues = [] } = validator["~standard"].validate(
        input,
      ) as StandardSchemaV1.Result<unknown>;
      for (const { message } of issues) context.addIssue(message);
    }),
    async handler(input, { signal }) {
      const result = await call(input, signal);
      if (result.isError) throw new Error(textOf(result));
      return textOf(result);
    },
  };
}

/** Images and other binary content are only named: as text they would cost much and say nothing. */
function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return part.uri;
    if (part.type === "resource" && "text" in part.resource) return part.resource.text;
    return `[${part.type} left out]`;
  });
  return parts.join("\n") || (JSON.stringify(structuredContent) ?? "");
}
