/** Makes a server's schema into one that can be validated, and one that every provider takes. */

import { isDeepStrictEqual } from "node:util";
import type { AjvJsonSchemaValidator } from "@modelcontextprotocol/client/validators/ajv";
import { z } from "zod";
import { fieldsOf, isObject, itemsOf, type JsonObject, jsonBytes, messageOf } from "../text.js";
import {
  BRANCH_DEPTH,
  HOLD_SCHEMAS,
  NAME_SCHEMAS,
  REFUSED_AT_ROOT,
  SCHEMA_BYTES,
} from "./constants.js";
import { legalName } from "./names.js";

export interface Schema {
  /** What the model is told. It may allow more than the parser does. */
  shown: JsonObject;
  /** Gives the arguments as the server takes them. */
  parser: z.ZodType<JsonObject>;
}

/** The arguments of a schema, with those of all its branches. */
interface Fields {
  properties: Map<string, unknown>;
  required: Set<string>;
}

/** An error says why the schema is past mending. */
export function schemaOf(given: unknown, validators: AjvJsonSchemaValidator): Schema {
  const root = structuredClone(given ?? {});
  const fits = jsonBytes(root) <= SCHEMA_BYTES;
  if (!fits) throw new Error(`its schema is larger than ${SCHEMA_BYTES} bytes`);
  if (!isObject(root) || ![root.type ?? "object"].flat().includes("object")) {
    throw new Error("its schema is not that of an object");
  }
  mend(root, given);
  const { properties, required } = fieldsIn(root, root, 0);
  const validate = compile(root, validators);
  const all = Array.from(properties.keys());
  const show = (name: string) => (isLegalArgument(name) ? name : legalName(name, all));
  const ownNames = new Map(all.map((name) => [show(name), name]));
  const shown: JsonObject = { ...root };
  for (const keyword of [...REFUSED_AT_ROOT, "required"]) delete shown[keyword];
  shown.type = "object";
  shown.properties = Object.fromEntries(all.map((name) => [show(name), properties.get(name)]));
  if (required.size > 0) shown.required = Array.from(required, show);
  const parser = z.looseObject({}).transform((input, context) => {
    const pairs = Object.entries(input).map(([name, value]) => [ownNames.get(name) ?? name, value]);
    const own: JsonObject = Object.fromEntries(pairs);
    const { errorMessage } = validate(own);
    if (errorMessage !== undefined) context.addIssue(errorMessage);
    return own;
  });
  return { shown, parser };
}

function compile(schema: JsonObject, validators: AjvJsonSchemaValidator) {
  // Formats are left to the server. The validator would print a warning for each that it lacks.
  const text = JSON.stringify(schema, (key, value) =>
    key === "format" && typeof value === "string" ? undefined : value,
  );
  try {
    return validators.getValidator(JSON.parse(text));
  } catch (error) {
    throw new Error(`its schema is not valid: ${messageOf(error)}`);
  }
}

function isLegalArgument(name: string): boolean {
  const dotless = name.replace(/\./g, "_");
  return legalName(dotless) === dotless;
}

/** What a `$ref` within the schema stands for. No other is ever fetched. */
function target(reference: unknown, root: unknown): unknown {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  let found = root;
  for (const step of reference.split("/").slice(1)) {
    const key = step.replace(/~1/g, "/").replace(/~0/g, "~");
    found = Array.isArray(found) ? found[Number(key)] : fieldsOf(found)[key];
  }
  return found;
}

function isPattern(pattern: unknown): boolean {
  try {
    return typeof pattern === "string" && Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

function isKept(keyword: string, value: unknown, root: unknown): boolean {
  if (["$schema", "$id", "id"].includes(keyword)) return false;
  if (keyword === "$ref") return target(value, root) !== undefined;
  if (keyword === "pattern") return isPattern(value);
  if (keyword === "required") return Array.isArray(value);
  return value !== null || ["const", "default"].includes(keyword);
}

/** Rewrites older drafts as 2020-12, and drops the rules that only the server can check. */
function mend(schema: unknown, root: unknown): void {
  for (const item of itemsOf(schema)) mend(item, root);
  if (!isObject(schema)) return;
  for (const [keyword, value] of Object.entries(schema)) {
    if (!isKept(keyword, value, root)) delete schema[keyword];
  }
  const bounds = { exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" };
  for (const [flag, bound] of Object.entries(bounds)) {
    const isExclusive = schema[flag];
    if (typeof isExclusive === "boolean") delete schema[flag];
    if (isExclusive === true && bound in schema) {
      schema[flag] = schema[bound];
      delete schema[bound];
    }
  }
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = schema.additionalItems ?? {};
    delete schema.additionalItems;
  }
  if (schema.type === "array") schema.items ??= {};
  if (!Object.keys(fieldsOf(schema.patternProperties)).every(isPattern)) {
    delete schema.patternProperties;
    delete schema.additionalProperties;
  }
  for (const keyword of HOLD_SCHEMAS) mend(schema[keyword], root);
  for (const keyword of NAME_SCHEMAS) mend(Object.values(fieldsOf(schema[keyword])), root);
}

function fieldsIn(part: unknown, root: unknown, depth: number): Fields {
  if (depth > BRANCH_DEPTH) throw new Error("its schema refers to itself");
  const schema = fieldsOf(part);
  const properties = new Map(Object.entries(fieldsOf(schema.properties)));
  const required = new Set(itemsOf(schema.required).map(String));
  const inner = (parts: unknown) => itemsOf(parts).map((it) => fieldsIn(it, root, depth + 1));
  const referred = "$ref" in schema ? [target(schema.$ref, root)] : [];
  const choices = [either(inner(schema.anyOf)), either(inner(schema.oneOf))];
  for (const more of [...inner(schema.allOf), ...inner(referred), ...choices]) {
    for (const [name, form] of more.properties) properties.set(name, properties.get(name) ?? form);
    for (const name of more.required) required.add(name);
  }
  return { properties, required };
}

/** Every argument of any branch. Only those that all require are required. */
function either(branches: readonly Fields[]): Fields {
  const properties = new Map<string, unknown>();
  for (const name of branches.flatMap((branch) => Array.from(branch.properties.keys()))) {
    const forms: unknown[] = [];
    for (const form of branches.map((branch) => branch.properties.get(name))) {
      if (form !== undefined && !forms.some((it) => isDeepStrictEqual(it, form))) forms.push(form);
    }
    properties.set(name, forms.length === 1 ? forms[0] : { anyOf: forms });
  }
  const first = Array.from(branches[0]?.required ?? []);
  const required = first.filter((name) => branches.every((branch) => branch.required.has(name)));
  return { properties, required: new Set(required) };
}
