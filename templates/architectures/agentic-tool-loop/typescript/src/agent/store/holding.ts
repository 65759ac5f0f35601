/** One process holds a run, by a lease, and only that process may add to its journal. */

import type { Spent } from "../budget/book.js";
import { totalOf } from "../budget/usage.js";
import type { AgentConfig } from "../config.js";
import type { JournalRecord } from "../events.js";
import { hasEnded, isInterruption, type Outcome } from "../outcome.js";
import { randomId, toJson } from "../text.js";
import * as approvals from "./approvals.js";
import type { Store, Transaction } from "./database.js";
import * as runs from "./runs.js";
import * as spending from "./spending.js";

export interface Held {
  run: runs.StoredRun;
  records: JournalRecord[];
  lease: runs.Lease;
}

export type Taken<T> =
  | { is: "ours"; held: T }
  // Another process holds the run.
  | { is: "busy" }
  // There is nothing to carry on.
  | { is: "over"; outcome: Outcome };

export interface Append {
  /** The same for every attempt at these records. */
  id: string;
  lease: runs.Lease;
  records: readonly JournalRecord[];
  /** The run's totals with the records in. */
  spent: Spent;
  wallMs: number;
}

export type Appended =
  | { is: "stored"; lastSeq: number; isCancelled: boolean }
  // A reservation did not fit a shared limit, and nothing was stored.
  | { is: "short"; shortage: spending.Shortage }
  // The run has another holder.
  | { is: "replaced" };

/**
 * Takes the lease of a run that is queued or has lost its holder. With `revive`, also of one that
 * is paused, was cancelled or has failed.
 */
export function takeRun(
  store: Store,
  id: string,
  config: AgentConfig,
  revive: boolean,
): Promise<Taken<Held>> {
  return store.transact("write", async (db) => {
    const run = await runs.find(db, id);
    const canRevive = isInterruption(run.status) || run.status === "failed";
    if (run.outcome && !(revive && canRevive)) return { is: "over", outcome: run.outcome };
    const holder = randomId();
    const lengthMs = Math.ceil(config.leaseSeconds * 1000);
    const now = await db.now();
    const sql = `UPDATE runs
      SET holder = ?, lease_until = ?, status = 'running', outcome = NULL, ended_at = NULL
      WHERE id = ? AND lease_until < ? RETURNING account`;
    const row = await db.row<[string]>(sql, holder, now + lengthMs, id, now);
    if (!row) return { is: "busy" };
    await spending.chargeOrphans(db, now);
    // The stand-in spends nothing, so no limit is in its way.
    const limits = run.terms.offline ? {} : config.sharedLimits;
    const lease = { runId: id, holder, lengthMs, account: row[0], limits };
    return { is: "ours", held: { run, records: await runs.records(db, id, 0), lease } };
  });
}

/** The oldest runs of `origin` that are queued or have lost their holder. */
export function waitingRuns(store: Store, origin: string, limit: number): Promise<string[]> {
  return store.transact("read", async (db) => {
    const sql = `SELECT id FROM runs WHERE origin = ? AND status IN ('queued', 'running')
      AND lease_until < ? ORDER BY number LIMIT ?`;
    return (await db.rows<[string]>(sql, origin, await db.now(), limit)).flat();
  });
}

export function renewLease(store: Store, lease: runs.Lease): Promise<Appended> {
  return store.transact("write", async (db) => renew(db, lease, await db.now()));
}

/** Stores records with all that follows from them. Repeating an append changes nothing. */
export function appendRecords(store: Store, append: Append): Promise<Appended> {
  const isPromise = ({ event }: JournalRecord) => event === "reserved" || event === "write_started";
  const access = append.records.some(isPromise) ? "durable-write" : "write";
  return store.transact(access, (db) => write(db, append));
}

async function renew(db: Transaction, lease: runs.Lease, now: number): Promise<Appended> {
  const sql = `UPDATE runs SET lease_until = ? WHERE id = ? AND holder = ?
    RETURNING last_seq, cancel_requested`;
  const row = await db.row<[number, number]>(sql, now + lease.lengthMs, lease.runId, lease.holder);
  return row ? { is: "stored", lastSeq: row[0], isCancelled: row[1] === 1 } : { is: "replaced" };
}

async function write(db: Transaction, append: Append): Promise<Appended> {
  const { id, lease, records, spent, wallMs } = append;
  const repeat = "SELECT last_seq FROM runs WHERE id = ? AND last_append = ?";
  const done = await db.row<[number]>(repeat, lease.runId, id);
  if (done) return { is: "stored", lastSeq: done[0], isCancelled: false };
  // Even a holder that was replaced settles its cost.
  for (const record of records) {
    if (record.event === "turn") await spending.settle(db, record);
  }
  const now = await db.now();
  const renewed = await renew(db, lease, now);
  if (renewed.is !== "stored") return renewed;
  for (const record of records) {
    if (record.event === "reserved") {
      const shortage = await spending.reserve(db, lease, record, now);
      if (shortage) return { is: "short", shortage };
    } else if (record.event === "sandbox" && record.decision === "ask") {
      await approvals.open(db, lease.runId, record.call_id);
    } else if (record.event === "write_started" || (record.event === "tool_call" && !record.ok)) {
      await approvals.close(db, lease.runId, record.call_id);
    } else if (record.event === "ended") {
      await release(db, record.outcome, now);
    }
  }
  await runs.insertRecords(db, records, renewed.lastSeq + 1);
  const lastSeq = renewed.lastSeq + records.length;
  const sql = `UPDATE runs SET last_seq = ?, last_append = ?, tokens_spent = ?, cost = ?, wall_ms = ?
    WHERE id = ?`;
  const cost = spent.hasUnpriced ? null : spent.priced;
  await db.execute(sql, lastSeq, id, totalOf(spent.usage), cost, wallMs, lease.runId);
  return { ...renewed, lastSeq };
}

async function release(db: Transaction, outcome: Outcome, now: number): Promise<void> {
  const { run_id: id, status } = outcome;
  const json = status === "queued" ? null : toJson(outcome);
  const sql = `UPDATE runs SET holder = NULL, lease_until = 0, status = ?, outcome = ?, ended_at = ?
    WHERE id = ? RETURNING cancel_requested`;
  const row = await db.row<[number]>(sql, status, json, hasEnded(status) ? now : null, id);
  if (hasEnded(status)) await db.execute("UPDATE runs SET cancel_requested = 0 WHERE id = ?", id);
  // A call may have been decided, or the run cancelled, while other jobs went on.
  let hasNews = row?.[0] === 1;
  for (const call of outcome.pending) {
    hasNews ||= (await approvals.verdict(db, id, call.id)) !== undefined;
  }
  if (hasNews) await runs.wake(db, id);
  await spending.chargeOrphans(db, now);
}
