/** The arguments of a call: mending what models commonly get wrong, checking and comparing. */

import type { z } from "zod";
import { fieldsOf, isObject, type JsonObject, parseJson } from "./text.js";

/** Equal for calls that differ only in the order of their fields. */
export function callKey(tool: string, input: unknown): string {
  const sorted = (_: string, value: unknown) =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return `${tool} ${JSON.stringify(input, sorted)}`;
}

/** Decodes each value that was written as a JSON string, where `schema` wants no string. */
export function mend(given: unknown, schema: unknown): unknown {
  const choices = alternatives(schema);
  const isEncoded = typeof given === "string" && !choices.some(takesText);
  const decoded = isEncoded ? parseJson(given) : undefined;
  const value = decoded === undefined ? given : decoded;
  // Among several shapes there is no telling which one was meant.
  const only = (keyword: string) => {
    const found = choices.filter((choice) => keyword in choice);
    return found.length === 1 ? found[0]?.[keyword] : undefined;
  };
  if (Array.isArray(value)) return value.map((item) => mend(item, only("items")));
  if (!isObject(value)) return value;
  const schemas = fieldsOf(only("properties"));
  const fields = Object.entries(value).map(([name, field]) => [name, mend(field, schemas[name])]);
  return Object.fromEntries(fields);
}

/** Gives the arguments as `schema` reads them, or throws what the model needs to correct them. */
export function checkArguments<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw new Error(`invalid arguments: ${describeIssues(parsed.error)}`);
  return parsed.data;
}

export function describeIssues({ issues }: z.ZodError): string {
  return issues
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");
}

function alternatives(schema: unknown): JsonObject[] {
  const fields = fieldsOf(schema);
  const choices = fields.anyOf ?? fields.oneOf;
  return Array.isArray(choices) ? choices.flatMap(alternatives) : [fields];
}

function takesText({ type }: JsonObject): boolean {
  return type === undefined || [type].flat().includes("string");
}
