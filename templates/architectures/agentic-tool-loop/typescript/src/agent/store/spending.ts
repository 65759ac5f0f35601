/** The dollars of all runs in the store, against the limits that they share. */

import type { Left } from "../budget/pacing.js";
import { hasLimits, type SharedLimits } from "../config.js";
import { variable } from "../environment.js";
import type { Reserved, Turn } from "../events.js";
import { type Dollars, toDollars, toUsd, type Usd } from "../money.js";
import { type Store, type Transaction, timestamp } from "./database.js";
import type { Lease } from "./runs.js";

/** Why a reservation was not made. With `passing` it may fit once other requests have settled. */
export type Shortage = "passing" | "lasting";

/** The state of one limit, as `spend` prints it. */
export interface Spending {
  limit: "day" | "month" | "account-day";
  period: string;
  account: string | null;
  variable: string;
  limit_usd: Dollars | null;
  spent_usd: Dollars;
  reserved_usd: Dollars;
}

/** A running total that a request counts towards. */
interface Total {
  scope: Spending["limit"];
  period: string;
  /** Null for the total of all accounts. */
  account: string | null;
  setting: string;
  limit: Usd | undefined;
}

type Charge = [day: string, account: string, cost: Usd];

/** Today's spending against each limit: the day's, the month's and that of each account. */
export function readSpending(store: Store, limits: SharedLimits): Promise<Spending[]> {
  return store.transact("write", async (db) => {
    const now = await db.now();
    await chargeOrphans(db, now);
    const day = dayOf(now);
    const sql = `SELECT account FROM spending WHERE scope = 'account-day' AND period = ?
      UNION SELECT account FROM reservations WHERE is_charged = 0 AND day = ? ORDER BY 1`;
    const accounts = (await db.rows<[string]>(sql, day, day)).flat();
    const ofAll = totals(day, "", limits).filter(({ account }) => account === null);
    const ofEach = accounts.flatMap((name) => totals(day, name, limits));
    const described: Spending[] = [];
    for (const total of [...ofAll, ...ofEach.filter(({ account }) => account !== null)]) {
      described.push({
        limit: total.scope,
        period: total.period,
        account: total.account || null,
        variable: variable(total.setting),
        limit_usd: total.limit === undefined ? null : toDollars(total.limit),
        spent_usd: toDollars(await spentIn(db, total)),
        reserved_usd: toDollars(await reservedIn(db, total)),
      });
    }
    return described;
  });
}

/** What is left of the tightest shared limit, counting only what has been charged. */
export async function sharedRoom(store: Store, lease: Lease): Promise<Left | undefined> {
  if (!hasLimits(lease.limits)) return undefined;
  return store.transact("read", async (db) => {
    let tightest: Left | undefined;
    for (const total of totals(dayOf(await db.now()), lease.account, lease.limits)) {
      if (total.limit === undefined) continue;
      const amount = Math.max(0, total.limit - (await spentIn(db, total)));
      if (!tightest || amount < tightest.amount) tightest = { amount, setting: total.setting };
    }
    return tightest;
  });
}

/** Holds a request's worst case against every limit at once, or says why it cannot. */
export async function reserve(
  db: Transaction,
  { runId, holder, account, limits }: Lease,
  reserved: Reserved,
  now: number,
): Promise<Shortage | undefined> {
  if (reserved.reserved_usd === null && hasLimits(limits)) return "lasting";
  const cost = toUsd(reserved.reserved_usd ?? 0);
  if (cost === 0) return undefined;
  if (hasLimits(limits)) await chargeOrphans(db, now);
  const day = dayOf(now);
  let mustWait = false;
  for (const total of totals(day, account, limits)) {
    if (total.limit === undefined) continue;
    const atLeast = (await spentIn(db, total)) + cost;
    if (atLeast > total.limit) return "lasting";
    mustWait ||= atLeast + (await reservedIn(db, total)) > total.limit;
  }
  if (mustWait) return "passing";
  const sql = "INSERT INTO reservations VALUES (?, ?, ?, ?, ?, ?, 0)";
  await db.execute(sql, reserved.reservation, runId, holder, day, account, cost);
  return undefined;
}

/** Charges a turn to the day of its reservation, in place of what that held. */
export async function settle(db: Transaction, turn: Turn): Promise<void> {
  // Its sender may yet come back with the real cost. Until then it counts as an orphan.
  if (turn.lost) return;
  const sql = "DELETE FROM reservations WHERE id = ? RETURNING day, account, cost * is_charged";
  const row = await db.row<Charge>(sql, turn.reservation);
  if (!row) return;
  const [day, account, alreadyCharged] = row;
  await charge(db, [day, account, toUsd(turn.cost_usd ?? 0) - alreadyCharged]);
}

/** Charges in full the reservations whose run has lost its holder, so that nobody waits for them. */
export async function chargeOrphans(db: Transaction, now: number): Promise<void> {
  const sql = `UPDATE reservations SET is_charged = 1 WHERE is_charged = 0 AND NOT EXISTS (
      SELECT 1 FROM runs WHERE runs.id = reservations.run_id
      AND runs.holder = reservations.holder AND runs.lease_until >= ?
    ) RETURNING day, account, cost`;
  for (const orphan of await db.rows<Charge>(sql, now)) await charge(db, orphan);
}

async function charge(db: Transaction, [day, account, cost]: Charge): Promise<void> {
  const sql = `INSERT INTO spending VALUES (?, ?, ?, ?)
    ON CONFLICT (scope, period, account) DO UPDATE SET cost = spending.cost + excluded.cost`;
  for (const total of totals(day, account, {})) {
    await db.execute(sql, total.scope, total.period, total.account ?? "", cost);
  }
}

function totals(day: string, account: string, limits: SharedLimits): Total[] {
  const month = day.slice(0, "YYYY-MM".length);
  const rows = [
    ["day", day, null, "AGENT_DAY_LIMIT_USD", limits.day],
    ["month", month, null, "AGENT_MONTH_LIMIT_USD", limits.month],
    ["account-day", day, account, "AGENT_ACCOUNT_DAY_LIMIT_USD", limits.accountDay],
  ] as const;
  return rows.map(([scope, period, account, setting, limit]) => {
    return { scope, period, account, setting, limit };
  });
}

async function spentIn(db: Transaction, { scope, period, account }: Total): Promise<Usd> {
  const sql = "SELECT cost FROM spending WHERE scope = ? AND period = ? AND account = ?";
  return (await db.row<[Usd]>(sql, scope, period, account ?? ""))?.[0] ?? 0;
}

async function reservedIn(db: Transaction, { period, account }: Total): Promise<Usd> {
  const sql = `SELECT CAST(COALESCE(SUM(cost), 0) AS BIGINT) FROM reservations
    WHERE is_charged = 0 AND day LIKE ? AND account = COALESCE(?, account)`;
  return (await db.row<[Usd]>(sql, `${period}%`, account))?.[0] ?? 0;
}

function dayOf(now: number): string {
  return timestamp(now).slice(0, "YYYY-MM-DD".length);
}
