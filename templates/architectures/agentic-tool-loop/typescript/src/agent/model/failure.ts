/** What a failed attempt cost, and whether to try again. */

import type { IncomingHttpHeaders } from "node:http";
import { PASSING_ERRORS, WINDOW_PHRASES } from "../constants.js";
import {
  fieldsOf,
  itemsOf,
  type JsonObject,
  messageOf,
  parseJson,
  parseNumber,
  textOf,
  toJson,
} from "../text.js";
import { Unsent } from "./client.js";
import { ModelError, type Retry } from "./types.js";

/** An answer whose status is not a success. */
export function refusal(status: number, headers: IncomingHttpHeaders, body: string): ModelError {
  const json = parseJson(body);
  const message = `the model server answered ${status}: ${wordsOf(json) ?? body.trim()}`;
  const { code } = fieldsOf(fieldsOf(json).error);
  // Groq's answer to a malformed call, which the model has already written.
  if (code === "tool_use_failed") return ModelError.costly(message, "backoff");
  if (code === "insufficient_quota") return ModelError.free(message, "never");
  if ([400, 413, 422].includes(status) && isPastWindow(body)) {
    return ModelError.free(message, "shortened");
  }
  const isFree = status < 500 || status === 503 || status === 529;
  return (isFree ? ModelError.free : ModelError.costly)(message, advice(status, headers));
}

/** Throws the error that a body or an event holds although its status was a success. */
export function checkForError(body: JsonObject): void {
  const isError = body.type === "error" || body.object === "error";
  const nested = body.error ?? fieldsOf(itemsOf(body.choices)[0]).error;
  const error = nested ?? (isError ? body : undefined);
  if (error === undefined) return;
  const text = toJson(error);
  const message = `the model server reported an error: ${wordsOf(error) ?? text}`;
  if (isPastWindow(text)) throw ModelError.costly(message, "shortened");
  const { code, type } = fieldsOf(error);
  const isPassing = (field: unknown) =>
    typeof field === "number" ? isPassingStatus(field) : PASSING_ERRORS.includes(textOf(field));
  throw ModelError.costly(message, [code, type].some(isPassing) ? "backoff" : "never");
}

export function unreadable(why: string): ModelError {
  return ModelError.costly(`the model server's reply ${why}`, "backoff");
}

/** Whatever an attempt threw, with its cost. */
export function failureOf(thrown: unknown, hasTimedOut: boolean): ModelError {
  if (thrown instanceof ModelError) return thrown;
  const cause = hasTimedOut ? "timed out" : messageOf(thrown);
  if (thrown instanceof Unsent) {
    return ModelError.free(`no connection to the model server: ${cause}`, "backoff");
  }
  if (hasTimedOut) return ModelError.costly("the request to the model timed out", "backoff");
  return ModelError.costly(`the connection to the model server was cut: ${cause}`, "backoff");
}

/** The server's own words, wherever it put them. */
function wordsOf(given: unknown): string | undefined {
  const json = itemsOf(given)[0] ?? given;
  const { error, message, detail } = fieldsOf(json);
  const places = [fieldsOf(error).message, message, detail, error, json];
  return places.find((place): place is string => typeof place === "string");
}

function isPastWindow(error: string): boolean {
  const lowered = error.toLowerCase();
  return WINDOW_PHRASES.some((phrase) => lowered.includes(phrase));
}

function isPassingStatus(status: number): boolean {
  return [408, 409, 429].includes(status) || (status >= 500 && status < 600);
}

function advice(status: number, headers: IncomingHttpHeaders): Retry {
  const told = headers["x-should-retry"];
  if (told === "false" || (told !== "true" && !isPassingStatus(status))) return "never";
  const after = textOf(headers["retry-after"]);
  const waits = [
    parseNumber(textOf(headers["retry-after-ms"])),
    parseNumber(after) * 1000,
    // `Date.parse` alone would find a date in nearly anything.
    after.endsWith(" GMT") ? Math.max(0, Date.parse(after) - Date.now()) : Number.NaN,
  ];
  const afterMs = waits.find((wait) => wait >= 0 && Number.isFinite(wait));
  return afterMs === undefined ? "backoff" : { afterMs };
}
