/** Dollars, counted in whole billionths so that sums are exact. */

const PER_DOLLAR = 1_000_000_000;

/** Whole billionths of a dollar, which a number holds exactly up to nine million dollars. */
export type Usd = number;

/** A decimal number of dollars, as JSON has them. All arithmetic is done in `Usd`. */
export type Dollars = number;

export function toUsd(dollars: Dollars): Usd {
  return Math.round(dollars * PER_DOLLAR);
}

export function toDollars(usd: Usd): Dollars {
  return usd / PER_DOLLAR;
}

/** Four decimals, rounded up so that a cost never reads as less than it is. */
export function formatUsd(usd: Usd): string {
  const steps = Math.ceil(usd / (PER_DOLLAR / 10_000));
  return `$${(steps / 10_000).toFixed(4)}`;
}
