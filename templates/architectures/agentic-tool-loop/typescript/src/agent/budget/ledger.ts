/**
 * The ceiling: a request reserves its worst case before it leaves, and settles after.
 *
 * The ledger keeps no count of its own: both steps are events, and it reads the sums back.
 */

import { LONGEST_STORE_POLL_MS, STORE_POLL_MS } from "../constants.js";
import type { Reserved, RunEvent } from "../events.js";
import type { Journal } from "../journal.js";
import { toDollars, toUsd } from "../money.js";
import { Stopped } from "../outcome.js";
import { randomId } from "../text.js";
import { chargedInFull, type Spent } from "./book.js";
import { Room } from "./pacing.js";
import { cost, FREE, type Price, worstCost } from "./prices.js";
import { type Budget, less, totalOf, type Usage } from "./usage.js";

export const RUN_LIMIT_SETTING = "AGENT_RUN_LIMIT_USD";

/** A role's model, and its price if that is known. */
export interface Tariff {
  api: string;
  model: string;
  price: Price | undefined;
}

/**
 * Charges what was `billed`, or the worst case if that is unknown. What was `bought` is stored in
 * the same transaction, so that it is never paid for twice. Call it once: a reservation that is
 * never settled is charged in full.
 */
export type Settle = (
  billed: Usage | undefined,
  ending: { stop: string } | { error: string },
  bought?: RunEvent,
) => Promise<void>;

/** One job's view of its run's budget. */
export class Ledger {
  readonly #journal: Journal;
  readonly #budget: Budget;
  readonly #tariffs: ReadonlyMap<string, Tariff>;
  #share: Budget | null = null;

  constructor(journal: Journal, budget: Budget, tariffs: ReadonlyMap<string, Tariff>) {
    this.#journal = journal;
    this.#budget = budget;
    this.#tariffs = tariffs;
  }

  /** The ledger of the job that writes to `journal`, which may spend no more than `share`. */
  of(journal: Journal, share: Budget | null): Ledger {
    const ledger = new Ledger(journal, this.#budget, this.#tariffs);
    ledger.#share = share;
    return ledger;
  }

  tariff(role: string = this.#journal.role): Tariff {
    return this.#tariffs.get(role) ?? { api: "", model: "", price: undefined };
  }

  /** What this job has spent. */
  spent(): Spent {
    return this.#journal.state.book.spent(this.#journal.job);
  }

  /** The tokens that this job may still spend. */
  get available(): number {
    return this.remaining().tokens;
  }

  /** What this job may still spend of its share and of the run's budget. */
  remaining(): Budget {
    const after = (budget: Budget, { usage, priced }: Spent) =>
      less(budget, totalOf(usage), priced);
    const ofRun = after(this.#budget, this.#journal.state.book.spent());
    if (!this.#share) return ofRun;
    const ofShare = after(this.#share, this.spent());
    const limits = [ofShare.usd, ofRun.usd].flatMap((usd) => usd ?? []);
    return {
      tokens: Math.min(ofShare.tokens, ofRun.tokens),
      setting: ofShare.setting,
      usd: limits.length > 0 ? Math.min(...limits) : null,
    };
  }

  /**
   * The same, within the limits that all runs share. What others have only reserved counts as
   * free, since `reserve` waits for it.
   */
  async room(): Promise<Room> {
    const shared = await this.#journal.sharedRoom();
    const room = this.roomIn(this.remaining()).within(shared);
    const { model, price } = this.tariff();
    if (room.dollars && !price) {
      throw Stopped.failed(`a limit in dollars is set, but "${model}" has no price`);
    }
    return room;
  }

  /** The room that `budget` gives this job's model. */
  roomIn({ tokens, setting, usd }: Budget): Room {
    const dollars = usd === null ? undefined : { amount: toUsd(usd), setting: RUN_LIMIT_SETTING };
    return new Room({ amount: tokens, setting }, dollars, this.tariff().price ?? FREE);
  }

  /**
   * Holds `worstCase` against every limit, or gives nothing if it does not fit. If it would fit
   * once other runs have settled, this waits for them.
   */
  async reserve(worstCase: Usage): Promise<Settle | undefined> {
    const { model, price } = this.tariff();
    const reserved: Reserved = {
      event: "reserved",
      reservation: randomId(),
      model,
      reserved_input: worstCase.input_tokens,
      reserved_output: worstCase.output_tokens,
      reserved_usd: price ? toDollars(worstCost(price, worstCase)) : null,
    };
    const fits = () => {
      const { tokens, usd } = this.remaining();
      const isAffordable = usd === null || (reserved.reserved_usd ?? Infinity) <= usd;
      return totalOf(worstCase) <= tokens && isAffordable;
    };
    for (let wait = STORE_POLL_MS; ; wait = Math.min(wait * 2, LONGEST_STORE_POLL_MS)) {
      const shortage = await this.#journal.reserve(reserved, fits);
      if (shortage === undefined) return this.#settling(reserved, price);
      if (shortage === "lasting") return undefined;
      await this.#journal.halt.sleep(wait);
    }
  }

  /** Charges in full every request of the run that nobody is left to settle. */
  async chargeLost(): Promise<void> {
    for (const reserved of [...this.#journal.state.book.open.values()]) {
      const journal = this.#journal.of(reserved.job, reserved.role, reserved.task_id);
      const error = "the request was lost with its process";
      await journal.append({ ...chargedInFull(reserved), error, lost: true });
    }
  }

  #settling(reserved: Reserved, price: Price | undefined): Settle {
    return (billed, ending, bought) => {
      const known = billed && {
        ...billed,
        charged: totalOf(billed),
        cost_usd: price ? toDollars(cost(price, billed)) : null,
      };
      const turn = { ...chargedInFull(reserved), ...known, ...ending };
      return this.#journal.append(turn, ...(bought ? [bought] : []));
    };
  }
}
