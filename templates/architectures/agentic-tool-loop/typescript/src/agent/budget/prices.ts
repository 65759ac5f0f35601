/** What each model costs and how much it can read, from `models.json`. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { describeIssues } from "../arguments.js";
import { LARGEST_DOLLARS } from "../constants.js";
import { projectFolder, SettingsError } from "../environment.js";
import { toUsd, type Usd } from "../money.js";
import { largestFitting, messageOf } from "../text.js";
import type { Usage } from "./usage.js";

/** Millionths of a dollar per million tokens. */
type Rate = number;

/** This many of tokens times a rate make one unit of `Usd`. */
export const RATE_UNITS = BigInt(1000);

const OUT_OF_RANGE = `a price must be from 0 to ${LARGEST_DOLLARS}`;
const rate = z
  .number()
  .min(0, OUT_OF_RANGE)
  .max(LARGEST_DOLLARS, OUT_OF_RANGE)
  // Rounded up, once the error of the binary fraction is out of the way.
  .transform((dollars): Rate => Math.ceil(toUsd(dollars) / 1000));

const rates = {
  input: rate,
  output: rate,
  cache_read: rate.nullish(),
  cache_write: rate.nullish(),
  context_window: z.int().min(1).nullish(),
  /** When the prices were read. */
  as_of: z.string().nullish(),
};

const entry = z.strictObject({
  ...rates,
  /** Other prices, for the whole of a request whose input is `above` some count. */
  tiers: z.array(z.strictObject({ ...rates, above: z.int().min(0) })).default([]),
});

export type Price = z.infer<typeof entry>;
type Tier = Price["tiers"][number];

export const FREE: Price = { input: 0, output: 0, tiers: [] };

export function cost(price: Price, usage: Usage): Usd {
  const tier = reachable(price, usage.input_tokens).reduce((a, b) => (b.above >= a.above ? b : a));
  const cached = usage.cache_read_tokens + usage.cache_write_tokens;
  return roundedUp(
    exactCost(
      [Math.max(0, usage.input_tokens - cached), tier.input],
      [usage.cache_read_tokens, tier.cache_read ?? tier.input],
      [usage.cache_write_tokens, tier.cache_write ?? tier.input],
      [usage.output_tokens, tier.output],
    ),
  );
}

/** The most that a request within `bound` can cost. */
export function worstCost(price: Price, bound: Usage): Usd {
  const { input, output } = dearest(price, bound.input_tokens);
  return roundedUp(exactCost([bound.input_tokens, input], [bound.output_tokens, output]));
}

/** The highest rates for input and for output, for a request of up to `input` tokens. */
export function dearest(price: Price, input: number): { input: Rate; output: Rate } {
  const tiers = reachable(price, input);
  return {
    input: Math.max(...tiers.flatMap((it) => [it.input, it.cache_read ?? 0, it.cache_write ?? 0])),
    output: Math.max(...tiers.map(({ output }) => output)),
  };
}

/** In units of which `RATE_UNITS` make a `Usd`. Such a product can pass 2^53. */
export function exactCost(...parts: [tokens: number, rate: Rate][]): bigint {
  return parts.reduce((total, [tokens, rate]) => total + BigInt(tokens) * BigInt(rate), BigInt(0));
}

/** So that it is never below the bill. */
function roundedUp(exact: bigint): Usd {
  // Past every limit, and still safe to add up.
  const beyondAll = toUsd(2 * LARGEST_DOLLARS);
  return Math.min(Number((exact + RATE_UNITS - BigInt(1)) / RATE_UNITS), beyondAll);
}

function reachable(price: Price, input: number): Tier[] {
  return [{ ...price, above: -1 }, ...price.tiers.filter(({ above }) => above < input)];
}

/** The project's prices by model, with those of `ownFile` over them. */
export function readPrices(ownFile: string | undefined): Map<string, Price> {
  const folder = projectFolder();
  const files = folder ? [join(folder, "models.json")].filter(existsSync) : [];
  return new Map([...files, ...(ownFile ? [ownFile] : [])].flatMap(readFile));
}

function readFile(path: string): [model: string, price: Price][] {
  let text = "";
  try {
    text = readFileSync(path, "utf8").replace(/^\ufeff/, "");
    const parsed = z.record(z.string(), entry).safeParse(JSON.parse(text));
    if (!parsed.success) throw new Error(describeIssues(parsed.error));
    return Object.entries(parsed.data);
  } catch (error) {
    const why =
      error instanceof SyntaxError ? `bad JSON at line ${faultyLine(text)}` : messageOf(error);
    throw new SettingsError(`cannot read the prices in ${path}: ${why}`);
  }
}

/** `JSON.parse` does not always say where it failed, so this finds how much of `text` it accepts. */
function faultyLine(text: string): number {
  const beginsWell = (size: number) => {
    try {
      JSON.parse(text.slice(0, size));
      return true;
    } catch (error) {
      return new RegExp(`end of JSON input|at position ${size}\\b`).test(messageOf(error));
    }
  };
  return text.slice(0, largestFitting(text.length, beginsWell)).split("\n").length;
}
