/** Measuring text and JSON, and making them fit to pass on. A character is a code point. */

import { randomUUID } from "node:crypto";

const MARKER = " [cut]";
/** `JSON.parse` reads far deeper values than `JSON.stringify` can write back. */
const DEEPEST_JSON = 128;

export type JsonObject = Record<string, unknown>;

export function byteLength(text: string): number {
  return Buffer.byteLength(text);
}

export function charCount(text: string): number {
  return text.length - (text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
}

/** The first `limit` characters. One character may take two of a string's units. */
export function head(text: string, limit: number): string {
  if (text.length <= limit) return text;
  let end = 0;
  for (let count = 0; count < limit; count += 1) {
    end += (text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
  }
  return text.slice(0, end);
}

/** At most `limit` characters of `text`, the marker of a cut included. */
export function clip(text: string, limit: number): string {
  if (head(text, limit).length === text.length) return text;
  const marker = limit < MARKER.length ? "" : MARKER;
  return head(text, limit - marker.length) + marker;
}

/** At most `limit` bytes of `text`, but never too few to show that a cut was made. */
export function clipBytes(text: string, limit: number): string {
  if (byteLength(text) <= limit) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(limit));
  return clip(text, Math.max(charCount(text.slice(0, read)), MARKER.length));
}

/** Cuts the longest of `texts` to one size: the largest that `fits` accepts, or else the least. */
export function clipEvenly(texts: readonly string[], fits: (texts: string[]) => boolean): string[] {
  const cut = (limit: number) => texts.map((text) => clipBytes(text, limit));
  const longest = texts.reduce((most, text) => Math.max(most, byteLength(text)), 0);
  return cut(largestFitting(longest, (limit) => fits(cut(limit))));
}

/** The largest size up to `most` that `fits` accepts, or 0. */
export function largestFitting(most: number, fits: (size: number) => boolean): number {
  if (fits(most)) return most;
  let fitting = 0;
  let tooLarge = most;
  while (tooLarge - fitting > 1) {
    const middle = Math.floor((fitting + tooLarge) / 2);
    if (fits(middle)) fitting = middle;
    else tooLarge = middle;
  }
  return fitting;
}

/** Replaces halves of characters, which a string can hold but servers refuse. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}

/** The same inside JSON, where such halves are written as escapes. */
function mendEscapes(json: string): string {
  if (!/\\ud[89a-f]/i.test(json)) return json;
  // A whole pair, or else a half, or else any other escape, which is only stepped over.
  const escapes = /\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})|\\./gi;
  return json.replace(escapes, (found, half) => (half ? "\ufffd" : found));
}

/** Compact JSON, with no half of a character in it. */
export function toJson(value: unknown): string {
  return mendEscapes(JSON.stringify(value ?? null));
}

/** The size of `value` as compact JSON. */
export function jsonBytes(value: unknown): number {
  return byteLength(toJson(value));
}

/** Reads JSON that came from outside. It gives `undefined` for what is no JSON, or too deep. */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(mendEscapes(text));
    return isWithin(DEEPEST_JSON, value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function isWithin(depth: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 1 && Object.values(value).every((inner) => isWithin(depth - 1, inner));
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** What was left out, or set to something else, reads as empty. So it is for the next two. */
export function fieldsOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function itemsOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** A decimal number, or NaN. `Number` alone would also take a blank and `0x10`. */
export function parseNumber(text: string): number {
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** Sixteen random hexadecimal digits. */
export function randomId(): string {
  // The two ends of a UUID have no fixed bits.
  const uuid = randomUUID();
  return uuid.slice(0, 8) + uuid.slice(-8);
}
