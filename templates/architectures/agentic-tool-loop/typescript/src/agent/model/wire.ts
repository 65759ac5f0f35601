/** What the two protocols have in common. */

import { z } from "zod";
import type { AgentConfig, Endpoint } from "../config.js";
import type { Usage } from "../ledger.js";
import { describeIssues } from "../schema.js";
import { wellFormed } from "../text.js";
import { fetchOnce } from "./transport.js";
import type { ToolCall } from "./types.js";

/** Stands for the allowance when a request is measured, as no real one has more digits. */
export const WIDEST_ALLOWANCE = Number.MAX_SAFE_INTEGER;

export const tokenCount = z.int().nonnegative();

const argumentsSchema = z.record(z.string(), z.unknown());

export function clientOptions({ apiKey, baseUrl }: Endpoint, config: AgentConfig) {
  return {
    baseURL: baseUrl ?? null,
    // Without a key the SDKs look for other credentials, which must not go to a keyless server.
    apiKey: apiKey ?? "unused",
    defaultHeaders: apiKey === undefined ? { Authorization: null } : {},
    maxRetries: 0,
    timeout: Math.ceil(config.requestTimeoutSeconds * 1000),
    fetch: fetchOnce,
    // Their logs hold response bodies, and servers echo keys in those.
    logLevel: "off",
  } as const;
}

/** The SDKs' types promise a shape, but compatible servers and proxies send what they like. */
export function parseReply<T>(schema: z.ZodType<T>, body: unknown): T {
  const parsed = schema.safeParse(mended(body));
  if (!parsed.success) throw new Error(`unreadable reply: ${describeIssues(parsed.error)}`);
  return parsed.data;
}

/** Every request has input, so a server that reports none is not counting. */
export function usageOf(input: number, output: number): Usage | undefined {
  return input > 0 ? { input_tokens: input, output_tokens: output } : undefined;
}

/** A JSON value with every text in it well-formed. */
function mended(value: unknown): unknown {
  if (typeof value === "string") return wellFormed(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(mended);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [wellFormed(key), mended(item)]),
  );
}

export function toolCall(id: unknown, name: unknown, input: unknown): ToolCall {
  const call = {
    id: typeof id === "string" ? id : "",
    name: typeof name === "string" && name !== "" ? name : "unnamed",
  };
  const parsed = argumentsSchema.safeParse(mended(input));
  if (parsed.success) return { ...call, input: parsed.data };
  return { ...call, input: {}, defect: "the arguments are not a valid JSON object" };
}
