/** A tool's one schema, in its two uses: told to the model, and checked against its calls. */

import { z } from "zod";
import type { ToolCall, WireTool } from "./model/types.js";
import type { ToolSignature } from "./tools/types.js";

export function describeTool({ name, description, schema, jsonSchema }: ToolSignature): WireTool {
  // Every turn pays for the schemas, so they go without what tells the model nothing.
  const { $schema: _, ...parameters } =
    jsonSchema ??
    z.toJSONSchema(schema, {
      io: "input",
      override: ({ jsonSchema: node }) => {
        if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
        if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
      },
    });
  return { name, description, parameters: { ...parameters, type: "object" } };
}

/** Returns a call's arguments, or throws what the model needs to know to correct them. */
export function checkArguments<T>(schema: z.ZodType<T>, call: ToolCall): T {
  if (call.defect) throw new Error(call.defect);
  const parsed = schema.safeParse(call.input);
  if (parsed.success) return parsed.data;
  throw new Error(`invalid arguments for ${call.name}: ${describeIssues(parsed.error)}`);
}

export function describeIssues({ issues }: z.ZodError): string {
  return issues
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");
}
