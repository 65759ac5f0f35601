/** What each job of a run has spent, as its reservations and turns add up. */

import type { JournalRecord, Reserved, Stamp, Turn } from "../events.js";
import { type Dollars, formatUsd, toDollars, toUsd, type Usd } from "../money.js";
import { addUsage, NO_USAGE, type Usage, usageOf } from "./usage.js";

export interface Spent {
  usage: Usage;
  /** What the requests with a price cost. */
  priced: Usd;
  hasUnpriced: boolean;
}

const NOTHING: Spent = { usage: NO_USAGE, priced: 0, hasUnpriced: false };

export class Book {
  #settled = new Map<string, Spent>();
  /** The requests in flight, by reservation. */
  open = new Map<string, Stamp & Reserved>();
  /** Set once a server bills above a reservation. Nothing is reserved after that. */
  overbilled: string | undefined;

  copy(): Book {
    const copy = new Book();
    copy.#settled = new Map(this.#settled);
    copy.open = new Map(this.open);
    copy.overbilled = this.overbilled;
    return copy;
  }

  apply(record: JournalRecord): void {
    if (record.event === "reserved") this.open.set(record.reservation, record);
    if (record.event !== "turn") return;
    const reserved = this.open.get(record.reservation);
    this.open.delete(record.reservation);
    this.overbilled ??= reserved && overbilling(reserved, record);
    this.#settled.set(record.job, add(this.#settled.get(record.job) ?? NOTHING, spentOn(record)));
  }

  /** What one job has spent, or the whole run. Requests in flight count in full. */
  spent(job?: string): Spent {
    const counts = (name: string) => job === undefined || job === name;
    let total = NOTHING;
    for (const [name, spent] of this.#settled) {
      if (counts(name)) total = add(total, spent);
    }
    for (const reserved of this.open.values()) {
      if (counts(reserved.job)) total = add(total, spentOn(chargedInFull(reserved)));
    }
    return total;
  }
}

/** Null if a model that was used has no price. */
export function costOf({ priced, hasUnpriced }: Spent): Dollars | null {
  return hasUnpriced ? null : toDollars(priced);
}

/** A turn of unknown cost is charged all that it reserved. */
export function chargedInFull(reserved: Reserved): Turn {
  const { reservation, model, reserved_input, reserved_output, reserved_usd } = reserved;
  return {
    event: "turn",
    reservation,
    model,
    reserved_input,
    reserved_output,
    input_tokens: null,
    cache_read_tokens: null,
    cache_write_tokens: null,
    output_tokens: null,
    charged: reserved_input + reserved_output,
    cost_usd: reserved_usd,
  };
}

function spentOn(turn: Turn): Spent {
  const usage = {
    ...usageOf(
      turn.input_tokens ?? turn.reserved_input,
      turn.output_tokens ?? turn.reserved_output,
    ),
    cache_read_tokens: turn.cache_read_tokens ?? 0,
    cache_write_tokens: turn.cache_write_tokens ?? 0,
  };
  return { usage, priced: toUsd(turn.cost_usd ?? 0), hasUnpriced: turn.cost_usd === null };
}

function add(a: Spent, b: Spent): Spent {
  return {
    usage: addUsage(a.usage, b.usage),
    priced: a.priced + b.priced,
    hasUnpriced: a.hasUnpriced || b.hasUnpriced,
  };
}

function overbilling(reserved: Reserved, turn: Turn): string | undefined {
  const told = (billed: string, held: string) =>
    `the server billed ${billed} where ${held} were reserved`;
  const tokens = reserved.reserved_input + reserved.reserved_output;
  if (turn.charged > tokens) return told(`${turn.charged} tokens`, String(tokens));
  if (turn.cost_usd === null || reserved.reserved_usd === null) return undefined;
  const [cost, usd] = [toUsd(turn.cost_usd), toUsd(reserved.reserved_usd)];
  return cost > usd ? told(formatUsd(cost), formatUsd(usd)) : undefined;
}
