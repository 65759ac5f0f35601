/** Reads what callers send. Each refusal names the field at fault. */

import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { LARGEST_COUNT } from "../agent/constants.js";
import { messageOf } from "../agent/index.js";

const PAGE_SIZE = 20;
const LARGEST_PAGE = 1000;
const KEY_CHARS = 255;

const text = z.string().refine((it) => !/\p{Cs}/u.test(it), "must not hold half a character");

export const submission = z.strictObject({
  goal: text,
  after: text.nullish(),
  account: text.nullish(),
});
export type Submission = z.infer<typeof submission>;

export const approval = z.strictObject({ approve: z.boolean(), reason: text.nullish() });

export async function readBody<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  if (!/^application\/json\s*(;|$)/i.test(c.req.header("content-type") ?? "")) {
    throw new HTTPException(415, { message: "the content type must be application/json" });
  }
  const body = await c.req.json().catch((error) => {
    throw invalid(`the body is not JSON: ${messageOf(error)}`);
  });
  const { data, error } = schema.safeParse(body);
  if (!error) return data;
  const problems = error.issues.map(({ path, message }) => [...path, message].join(": "));
  throw invalid(problems.join("; "));
}

export function idempotencyKey(c: Context): string | undefined {
  const key = c.req.header("idempotency-key");
  if (key === undefined || (/^[\t -~]+$/.test(key) && key.length <= KEY_CHARS)) return key;
  throw invalid(`Idempotency-Key must be 1 to ${KEY_CHARS} ASCII characters`);
}

export function lastEventId(c: Context): number {
  return number("Last-Event-ID", c.req.header("last-event-id") || undefined, 0, LARGEST_COUNT) ?? 0;
}

export function pageSize(c: Context): number {
  return number("limit", c.req.query("limit"), 1, LARGEST_PAGE) ?? PAGE_SIZE;
}

/** A place in the list of runs, or in a journal. */
export function cursor(c: Context, name: string): number | undefined {
  return number(name, c.req.query(name), 0, LARGEST_COUNT);
}

export function flag(c: Context, name: string): boolean {
  const given = c.req.query(name) ?? "false";
  if (given !== "true" && given !== "false") throw invalid(`${name} must be true or false`);
  return given === "true";
}

function number(
  name: string,
  given: string | undefined,
  least: number,
  most: number,
): number | undefined {
  if (given === undefined) return undefined;
  if (/^\d+$/.test(given) && Number(given) >= least && Number(given) <= most) return Number(given);
  throw invalid(`${name} must be a whole number from ${least} to ${most}`);
}

function invalid(message: string): HTTPException {
  return new HTTPException(400, { message });
}
