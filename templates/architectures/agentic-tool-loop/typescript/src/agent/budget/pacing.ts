/**
 * The arithmetic of the ceiling: what a request can cost at most, and what it may ask for.
 *
 * No tokenizer is needed, because no token is shorter than a byte.
 */

import {
  CLOSING_MARGIN,
  CLOSING_OUTPUT_TOKENS,
  LEAST_OUTPUT_TOKENS,
  OPENING_MARGIN,
  PART_MARGIN,
  REPLAY_FACTOR,
  TURN_MARGIN,
} from "../constants.js";
import { type Conversation, type Message, unanswered, userMessage } from "../messages.js";
import { jsonBytes, toJson } from "../text.js";
import type { ToolSpec } from "../tools/types.js";
import { dearest, exactCost, type Price, RATE_UNITS } from "./prices.js";
import { addUsage, totalOf, type Usage, usageOf } from "./usage.js";

/**
 * An upper bound on the input tokens of a request that holds `conversation`. It builds on what
 * the server last counted, since bytes alone would miss hidden thinking.
 */
export function inputBound(conversation: Conversation): number {
  const { preamble, messages, counted } = conversation;
  if (counted !== null) return counted + sum(unanswered(conversation), messageBound) + TURN_MARGIN;
  return preambleBound(preamble.system, preamble.tools) + sum(messages, messageBound);
}

/** The same for the first request of a job, for planning ahead. */
export function openingBound(system: string, tools: readonly ToolSpec[], input: string): number {
  return preambleBound(system, tools) + messageBound(userMessage(input));
}

function preambleBound(system: string, tools: readonly ToolSpec[]): number {
  return jsonBytes(system) + sum(tools, partBound) + OPENING_MARGIN;
}

function messageBound(message: Message): number {
  if (message.from === "user") {
    const results = sum(message.results, ({ wire_id, text }) => partBound([wire_id, text]));
    return results + sum(message.texts, partBound);
  }
  const calls = sum(message.calls, (it) => partBound([it.wire_id, it.name, toJson(it.arguments)]));
  return Math.max(jsonBytes(message.text) + calls, jsonBytes(message.raw)) + PART_MARGIN;
}

function partBound(part: unknown): number {
  return jsonBytes(part) + PART_MARGIN;
}

function sum<T>(items: readonly T[], size: (item: T) => number): number {
  return items.reduce((total, item) => total + size(item), 0);
}

/** What is left of one limit, in tokens or in `Usd`, and the setting that would raise it. */
export interface Left {
  amount: number;
  setting: string;
}

/** One more token of output. */
const OUTPUT = usageOf(0, 1);
/** The same, if a further turn must be able to read it back. */
const REPLAYED_OUTPUT = usageOf(REPLAY_FACTOR, 1);
/** The count of steps where not even their base fits. */
const NO_ROOM = -1;

/** What a job may still spend: two meters, of which a request must pass both. */
export class Room {
  readonly tokens: Left;
  readonly dollars: Left | undefined;
  readonly #price: Price;

  constructor(tokens: Left, dollars: Left | undefined, price: Price) {
    this.tokens = tokens;
    this.dollars = dollars;
    this.#price = price;
  }

  /** This room under a further limit on dollars. */
  within(dollars: Left | undefined): Room {
    const isTighter = dollars && dollars.amount < (this.dollars?.amount ?? Infinity);
    return isTighter ? new Room(this.tokens, dollars, this.#price) : this;
  }

  /** How many times `step` fits beside `base`. It is negative if not even `base` does. */
  steps(base: Usage, step: Usage): number {
    return Math.min(this.#stepsInTokens(base, step), this.#stepsInDollars(base, step));
  }

  /** The setting of the limit that leaves least room beside `base`. */
  tightest(base: Usage): string {
    const isDollars = this.#stepsInDollars(base, OUTPUT) < this.#stepsInTokens(base, OUTPUT);
    return (this.dollars && isDollars ? this.dollars : this.tokens).setting;
  }

  #stepsInTokens(base: Usage, step: Usage): number {
    const spare = this.tokens.amount - totalOf(base);
    return spare < 0 ? NO_ROOM : Math.floor(spare / totalOf(step));
  }

  #stepsInDollars(base: Usage, step: Usage): number {
    if (!this.dollars) return Infinity;
    const { input, output } = dearest(this.#price, base.input_tokens);
    const cost = (usage: Usage) =>
      exactCost([usage.input_tokens, input], [usage.output_tokens, output]);
    const spare = BigInt(this.dollars.amount) * RATE_UNITS - cost(base);
    if (spare < 0) return NO_ROOM;
    return cost(step) > 0 ? Number(spare / cost(step)) : Infinity;
  }
}

/** Output allowances under one limit on the length of a reply. */
export class Allowance {
  readonly full: number;
  readonly closing: number;
  readonly #least: number;

  constructor(maxOutputTokens: number) {
    this.full = maxOutputTokens;
    this.closing = Math.min(maxOutputTokens, CLOSING_OUTPUT_TOKENS);
    this.#least = Math.min(maxOutputTokens, LEAST_OUTPUT_TOKENS);
  }

  /** The allowance of a turn that may use all of the `room`. */
  last(room: Room, input: number): number | undefined {
    return this.#useful(room.steps(usageOf(input, 0), OUTPUT));
  }

  /** Whether a last turn would have room for a reply of ordinary length. */
  canClose(room: Room, input: number): boolean {
    return room.steps(usageOf(input, this.closing), OUTPUT) >= 0;
  }

  /**
   * The allowance of a turn that leaves room for another. With `heldBack` the room is certain,
   * however long the reply.
   */
  working(room: Room, input: number, heldBack: boolean): number | undefined {
    if (heldBack) return this.#useful(room.steps(this.twoTurns(input), REPLAYED_OUTPUT));
    const hasRoom = room.steps(this.twoTurns(input), OUTPUT) >= this.#least;
    return hasRoom ? this.last(room, input) : undefined;
  }

  /** The least that buys one working turn and holds back a last one. */
  leastBudget(input: number): Usage {
    return addUsage(this.twoTurns(input), usageOf(this.#least * REPLAY_FACTOR, this.#least));
  }

  /** This request's input, and the whole of a last turn after it. */
  twoTurns(input: number): Usage {
    return usageOf(2 * input + CLOSING_MARGIN, this.closing);
  }

  #useful(tokens: number): number | undefined {
    return tokens >= this.#least ? Math.min(tokens, this.full) : undefined;
  }
}
