/** The list of runs: accepting, finding, cancelling and pruning them. */

import type { Budget } from "../budget/usage.js";
import type { SharedLimits } from "../config.js";
import type { JournalRecord } from "../events.js";
import { toDollars, type Usd } from "../money.js";
import { hasEnded, type Outcome, type Status } from "../outcome.js";
import { type JsonObject, toJson } from "../text.js";
import { Rejected, type Store, type Transaction, timestamp } from "./database.js";

/** Runs are pruned this many at a time, so that others can write in between. */
const PRUNE_BATCH = 200;
const COLUMNS =
  "id, number, created_at, origin, status, terms, tokens_spent, cost, wall_ms, outcome";
type Row = [
  string,
  number,
  number,
  string,
  Status,
  string,
  number,
  Usd | null,
  number,
  string | null,
];

export type Kind = "agent" | "team";

/** What is fixed when a run is accepted, and holds for whichever process carries it on. */
export interface Terms {
  kind: Kind;
  goal: string;
  after: string | null;
  account: string | null;
  offline: boolean;
  workspace: string | null;
  budget: Budget;
  /** The further limits of this kind of run. */
  limits: Readonly<Record<string, number>>;
}

/** Who hands in a run, and on what conditions. */
export interface Admission {
  /** Such as `command` or `service`. A service carries on only the runs of its own origin. */
  origin: string;
  /** Given again in one account, it yields the first run and starts no other. */
  idempotencyKey?: string;
  /** The most runs of this origin that may be queued or running. */
  capacity?: number;
}

/** One process's hold on a run, and the limits under which it spends. */
export interface Lease {
  runId: string;
  holder: string;
  lengthMs: number;
  /** Empty for runs with no account, which count as one. */
  account: string;
  limits: SharedLimits;
}

export interface StoredRun {
  id: string;
  number: number;
  createdAt: number;
  origin: string;
  status: Status;
  terms: Terms;
  tokensSpent: number;
  cost: Usd | null;
  wallMs: number;
  /** Set while the run is paused or has ended. */
  outcome: Outcome | null;
}

/** Some runs, newest first. */
export interface Page {
  runs: StoredRun[];
  /** The `before` of the next page, if there is one. */
  next: number | null;
}

/** The run as lists show it. */
export function summaryOf(run: StoredRun): JsonObject {
  const { kind, goal, account, after, budget } = run.terms;
  return {
    run_id: run.id,
    status: run.status,
    kind,
    goal,
    account,
    after,
    created_at: timestamp(run.createdAt),
    tokens_spent: run.tokensSpent,
    token_budget: budget.tokens,
    cost_usd: run.cost === null ? null : toDollars(run.cost),
    wall_ms: run.wallMs,
  };
}

/** The run with all that happened in it, as `show` and the console read it. */
export function withJournal(run: StoredRun, journal: readonly JournalRecord[]): JsonObject {
  return { run: summaryOf(run), outcome: run.outcome, journal };
}

export function pageJson({ runs, next }: Page): JsonObject {
  return { runs: runs.map(summaryOf), next };
}

/** Queues a run whose journal begins with `inherited`, and gives the id that it goes by. */
export function acceptRun(
  store: Store,
  id: string,
  terms: Terms,
  admission: Admission,
  inherited?: JournalRecord,
): Promise<string> {
  // Whoever is told that a run was accepted must be able to rely on it.
  return store.transact("durable-write", async (db) => {
    const earlier = await repeated(db, terms, admission);
    if (earlier !== undefined) return earlier;
    await checkCapacity(db, admission);
    const sql = `INSERT INTO runs
      (id, number, created_at, origin, account, idempotency_key, terms, status, last_seq)
      VALUES (?, (SELECT COALESCE(MAX(number), 0) + 1 FROM runs), ?, ?, ?, ?, ?, 'queued', ?)`;
    const { origin, idempotencyKey: key = null } = admission;
    const first = inherited ? [inherited] : [];
    const now = await db.now();
    await db.execute(sql, id, now, origin, terms.account ?? "", key, toJson(terms), first.length);
    await insertRecords(db, first, 1);
    return id;
  });
}

export function readRun(store: Store, id: string): Promise<StoredRun> {
  return store.transact("read", (db) => find(db, id));
}

/** A run, and the records of its journal that follow the one numbered `after`. */
export function readJournal(
  store: Store,
  id: string,
  after = 0,
): Promise<{ run: StoredRun; records: JournalRecord[] }> {
  return store.transact("read", async (db) => ({
    run: await find(db, id),
    records: await records(db, id, after),
  }));
}

export function listRuns(store: Store, limit: number, before = Infinity): Promise<Page> {
  return store.transact("read", async (db) => {
    const sql = `SELECT ${COLUMNS} FROM runs WHERE number < ? ORDER BY number DESC LIMIT ?`;
    const rows = await db.rows<Row>(sql, Math.min(before, Number.MAX_SAFE_INTEGER), limit + 1);
    const runs = rows.slice(0, limit).map(parse);
    return { runs, next: rows.length > limit ? (runs.at(-1)?.number ?? null) : null };
  });
}

/** Asks whoever holds the run, or takes it next, to cancel it. False if it had ended. */
export function requestCancel(store: Store, id: string): Promise<boolean> {
  return store.transact("write", async (db) => {
    if (hasEnded((await find(db, id)).status)) return false;
    await db.execute("UPDATE runs SET cancel_requested = 1 WHERE id = ?", id);
    await wake(db, id);
    return true;
  });
}

export function isCancelRequested(store: Store, id: string): Promise<boolean> {
  const sql = "SELECT 1 FROM runs WHERE id = ? AND cancel_requested = 1";
  return store.transact("read", async (db) => (await db.row(sql, id)) !== undefined);
}

/** Deletes the runs that ended more than `ageMs` ago, but not their spending. Gives their count. */
export async function pruneRuns(store: Store, ageMs: number): Promise<number> {
  let count = 0;
  let from = 0;
  while (true) {
    const numbers = await store.transact("write", (db) => pruneBatch(db, ageMs, from));
    const last = numbers.at(-1);
    if (last === undefined) return count;
    count += numbers.length;
    from = last;
  }
}

export async function find(db: Transaction, id: string): Promise<StoredRun> {
  const row = await db.row<Row>(`SELECT ${COLUMNS} FROM runs WHERE id = ?`, id);
  if (!row) throw new Rejected("not-found", `there is no run ${id}`);
  return parse(row);
}

/** Puts a paused run back in the queue. */
export function wake(db: Transaction, id: string): Promise<void> {
  const sql =
    "UPDATE runs SET status = 'queued', outcome = NULL WHERE id = ? AND status = 'paused'";
  return db.execute(sql, id);
}

export async function records(
  db: Transaction,
  id: string,
  after: number,
): Promise<JournalRecord[]> {
  const sql = "SELECT seq, record FROM journal WHERE run_id = ? AND seq > ? ORDER BY seq";
  const rows = await db.rows<[number, string]>(sql, id, after);
  return rows.map(([seq, text]) => ({ ...JSON.parse(text), seq }));
}

export async function insertRecords(
  db: Transaction,
  records: readonly JournalRecord[],
  first: number,
): Promise<void> {
  const sql = "INSERT INTO journal VALUES (?, ?, ?)";
  for (const [index, record] of records.entries()) {
    await db.execute(sql, record.run_id, first + index, toJson(record));
  }
}

function parse(row: Row): StoredRun {
  const [id, number, createdAt, origin, status, terms, tokensSpent, cost, wallMs, outcome] = row;
  const parsed = { terms: JSON.parse(terms), outcome: JSON.parse(outcome ?? "null") };
  return { id, number, createdAt, origin, status, tokensSpent, cost, wallMs, ...parsed };
}

/** The run that already has this idempotency key. */
async function repeated(
  db: Transaction,
  terms: Terms,
  { idempotencyKey }: Admission,
): Promise<string | undefined> {
  if (idempotencyKey === undefined) return undefined;
  const sql = "SELECT id FROM runs WHERE account = ? AND idempotency_key = ?";
  const row = await db.row<[string]>(sql, terms.account ?? "", idempotencyKey);
  if (!row) return undefined;
  const earlier = await find(db, row[0]);
  if (earlier.terms.goal !== terms.goal || earlier.terms.after !== terms.after) {
    throw new Rejected("conflict", "this idempotency key was used for another request");
  }
  return earlier.id;
}

async function checkCapacity(db: Transaction, { origin, capacity }: Admission): Promise<void> {
  if (capacity === undefined) return;
  const sql = "SELECT COUNT(*) FROM runs WHERE origin = ? AND status IN ('queued', 'running')";
  const [count = 0] = (await db.row<[number]>(sql, origin)) ?? [];
  if (count >= capacity) throw new Rejected("queue-full", "the queue is full");
}

/** Deletes some old runs whose number is above `from`, and gives their numbers. */
async function pruneBatch(db: Transaction, ageMs: number, from: number): Promise<number[]> {
  const cutoff = Math.max(0, Math.floor((await db.now()) - ageMs));
  const sql =
    "SELECT id, number FROM runs WHERE number > ? AND ended_at <= ? ORDER BY number LIMIT ?";
  const old = await db.rows<[string, number]>(sql, from, cutoff, PRUNE_BATCH);
  for (const [id] of old) {
    for (const table of ["journal", "approvals", "reservations"]) {
      await db.execute(`DELETE FROM ${table} WHERE run_id = ?`, id);
    }
    await db.execute("DELETE FROM runs WHERE id = ?", id);
  }
  return old.map(([, number]) => number);
}
