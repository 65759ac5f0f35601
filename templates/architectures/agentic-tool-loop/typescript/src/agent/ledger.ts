/** The token ceiling: nothing is spent that was not reserved first. */

export interface Usage {
  input_tokens: number;
  output_tokens: number;
}

export const NO_USAGE: Usage = { input_tokens: 0, output_tokens: 0 };

export function totalOf(usage: Usage): number {
  return usage.input_tokens + usage.output_tokens;
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input_tokens: a.input_tokens + b.input_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
  };
}

/** Told the most that the run can have cost so far, before each request leaves and after it. */
export type SpendObserver = (tokens: number) => void;

/** Releases a reservation and records what was billed. Call it exactly once. */
export type Settle = (billed: Usage) => void;

/** No method awaits, so each is atomic however many workers run. */
export class Ledger {
  readonly budget: number;
  readonly #observer: SpendObserver | undefined;
  readonly #shares = new Set<Ledger>();
  #parent: Ledger | undefined;
  #usage = NO_USAGE;
  #reserved = 0;
  #overrun: string | undefined;

  constructor(budget: number, observer?: SpendObserver) {
    this.budget = budget;
    this.#observer = observer;
  }

  /** What this ledger and its shares were charged. */
  get usage(): Usage {
    return this.#usage;
  }

  get spent(): number {
    return totalOf(this.#usage);
  }

  /** Says so if a server billed more than was reserved. The whole run then reserves no more. */
  get overrun(): string | undefined {
    return this.#root.#overrun;
  }

  get available(): number {
    if (this.overrun) return 0;
    let left = this.budget - this.spent - this.#reserved;
    for (const share of this.#shares) left -= share.budget - share.spent;
    return left;
  }

  /** Sets aside the worst case of one request, which must fit what is available. */
  reserve(worstCase: Usage): Settle {
    const tokens = totalOf(worstCase);
    if (tokens > this.available) {
      throw new RangeError(`cannot reserve ${tokens} tokens: ${this.available} are available`);
    }
    this.#reserved += tokens;
    this.#notify();
    return (billed) => {
      this.#reserved -= tokens;
      this.#charge(billed);
      if (totalOf(billed) > tokens) {
        this.halt(`the server billed ${totalOf(billed)} tokens, more than the ${tokens} reserved`);
      }
      this.#notify();
    };
  }

  /** Stops the whole run from spending, because its bounds have proved wrong. */
  halt(overrun: string): void {
    this.#root.#overrun ??= overrun;
  }

  /** Carves out a ledger of at most `tokens`. What it leaves unspent returns when it closes. */
  share(tokens: number): Ledger {
    const share = new Ledger(Math.min(tokens, this.available));
    share.#parent = this;
    this.#shares.add(share);
    return share;
  }

  close(): void {
    if (this.#parent) this.#parent.#shares.delete(this);
  }

  get #root(): Ledger {
    return this.#parent ? this.#parent.#root : this;
  }

  get #outstanding(): number {
    return [...this.#shares].reduce((sum, share) => sum + share.#outstanding, this.#reserved);
  }

  #charge(billed: Usage): void {
    this.#usage = addUsage(this.#usage, billed);
    if (this.#parent) this.#parent.#charge(billed);
  }

  #notify(): void {
    const root = this.#root;
    root.#observer?.(root.spent + root.#outstanding);
  }
}
