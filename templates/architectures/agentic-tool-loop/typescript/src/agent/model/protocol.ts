/** What each protocol provides, and the helpers that they share. */

import { isDeepStrictEqual } from "node:util";
import type { Usage } from "../budget/usage.js";
import { LARGEST_COUNT } from "../constants.js";
import type { Call, Reply } from "../messages.js";
import { fieldsOf, itemsOf, type JsonObject, parseJson, toJson } from "../text.js";
import type { Dialect } from "./dialect.js";
import type { ModelRequest, ModelResponse } from "./types.js";

export interface Protocol {
  path: string;
  headers?: Readonly<Record<string, string>>;
  encode(request: ModelRequest, effort: string | undefined, dialect: Dialect): JsonObject;
  /** Adds one event of a stream to `body`, which grows into the body of a reply that came whole. */
  gather(body: JsonObject, event: JsonObject): Piece;
  /** Whether a stream that ended with no last event still holds a whole reply. */
  isWhole?(body: JsonObject): boolean;
  /** Gives nothing if `body` is no reply. */
  decode(body: JsonObject, allowance: number): ModelResponse | undefined;
}

/** What one event of a stream was. */
export interface Piece {
  text?: string;
  isLast?: boolean;
}

/** The list in a field, which is made one if it is not. */
export function listIn(object: JsonObject, field: string): unknown[] {
  const list = itemsOf(object[field]);
  object[field] = list;
  return list;
}

export function countOf(value: unknown): number | undefined {
  const isCount = typeof value === "number" && Number.isInteger(value) && value >= 0;
  return isCount ? Math.min(value, LARGEST_COUNT) : undefined;
}

/** Usage as OpenAI's protocols report it, under their names for input and output. */
export function openAiUsage(
  given: unknown,
  inputName: string,
  outputName: string,
): Usage | undefined {
  const usage = fieldsOf(given);
  const details = fieldsOf(usage[`${inputName}_details`]);
  const input = countOf(usage[inputName]);
  const output = countOf(usage[outputName]);
  const total = countOf(usage.total_tokens ?? 0);
  const written = countOf(details.cache_write_tokens ?? 0);
  const read = countOf(details.cached_tokens ?? 0);
  if (input === undefined || output === undefined || total === undefined) return undefined;
  if (written === undefined || read === undefined) return undefined;
  return {
    input_tokens: input,
    cache_read_tokens: Math.min(read, Math.max(0, input - written)),
    cache_write_tokens: Math.min(written, input),
    // Gemini and xAI count reasoning in the total alone.
    output_tokens: Math.max(output, total - input),
  };
}

/** A call's arguments, which OpenAI's protocols send as text. Null if they are broken. */
export function parseArguments(given: unknown): unknown {
  if (typeof given !== "string") return given ?? null;
  return given.trim() === "" ? {} : (parseJson(given) ?? null);
}

/** The arguments of `call` as text: in the model's own `spelling` where that means the same. */
export function restoreArguments(spelling: unknown, call: Call): string {
  // An escape may be half of a character, which some servers refuse to be sent back.
  const isPlain = typeof spelling === "string" && !/\\ud[89a-f]/i.test(spelling);
  const isSame = isPlain && isDeepStrictEqual(parseJson(spelling), call.arguments);
  return isSame ? spelling : toJson(call.arguments);
}

/** What a user says, as OpenAI's protocols take it. */
export function userTexts(texts: readonly string[]): JsonObject[] {
  return texts.length > 0 ? [{ role: "user", content: texts.join("\n\n") }] : [];
}

/**
 * A reply as a list of items: those that came, or else plain ones. Each item of the type
 * `callType` gets the `fields` of its call as the loop has mended it.
 */
export function withCalls(
  { raw, text, calls }: Reply,
  callType: string,
  textItem: (text: string) => JsonObject,
  fields: (call: Call, item: JsonObject) => JsonObject,
): JsonObject[] {
  const items = itemsOf(raw).map(fieldsOf);
  if (items.length === 0) {
    if (text.trim() !== "") items.push(textItem(text));
    items.push(...calls.map(() => ({ type: callType })));
  }
  const unplaced = [...calls];
  return items.map((item) => {
    const call = item.type === callType ? unplaced.shift() : undefined;
    return call ? { ...item, ...fields(call, item) } : item;
  });
}
