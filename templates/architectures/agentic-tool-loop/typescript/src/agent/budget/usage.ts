/** What requests use, and how much they may. Both are stored as JSON. */

import { type Dollars, toDollars, toUsd, type Usd } from "../money.js";

export interface Usage {
  /** All input, the cached included. */
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  /** Reasoning included. */
  output_tokens: number;
}

export const NO_USAGE = usageOf(0, 0);

export function usageOf(input: number, output: number): Usage {
  return {
    input_tokens: input,
    cache_read_tokens: 0,
    cache_write_tokens: 0,
    output_tokens: output,
  };
}

export function totalOf(usage: Usage): number {
  return usage.input_tokens + usage.output_tokens;
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input_tokens: a.input_tokens + b.input_tokens,
    cache_read_tokens: a.cache_read_tokens + b.cache_read_tokens,
    cache_write_tokens: a.cache_write_tokens + b.cache_write_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
  };
}

/** The most that a run, or one of its jobs, may spend. */
export interface Budget {
  tokens: number;
  /** The setting that would raise `tokens`. */
  setting: string;
  usd: Dollars | null;
}

export function budgetOf(tokens: number, setting: string, limit: Usd | undefined): Budget {
  return { tokens, setting, usd: limit === undefined ? null : toDollars(limit) };
}

/** What is left of `budget` after spending `tokens` and `cost`. */
export function less(budget: Budget, tokens: number, cost: Usd): Budget {
  const limit = budget.usd === null ? undefined : Math.max(0, toUsd(budget.usd) - cost);
  return budgetOf(Math.max(0, budget.tokens - tokens), budget.setting, limit);
}
