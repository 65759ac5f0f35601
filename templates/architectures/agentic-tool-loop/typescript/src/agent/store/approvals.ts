/** Verdicts on calls that wait for a person. Giving one needs no lease. */

import { hasEnded } from "../outcome.js";
import { toJson } from "../text.js";
import { Rejected, type Store, type Transaction } from "./database.js";
import { find, wake } from "./runs.js";

export interface Verdict {
  approve: boolean;
  /** For a denial. It goes to the model. */
  reason?: string | null;
}

/** Decides a pending call, once, and puts its run back in the queue. */
export function decideCall(
  store: Store,
  runId: string,
  callId: string,
  { approve, reason = null }: Verdict,
): Promise<void> {
  return store.transact("durable-write", async (db) => {
    const { status } = await find(db, runId);
    if (hasEnded(status)) throw new Rejected("conflict", `the run has ended as ${status}`);
    if (await verdict(db, runId, callId)) {
      throw new Rejected("conflict", `${callId} is already decided`);
    }
    const sql = `UPDATE approvals SET verdict = ? WHERE run_id = ? AND call_id = ?
      RETURNING call_id`;
    if (!(await db.row(sql, toJson({ approve, reason }), runId, callId))) {
      throw new Rejected("not-found", `no call ${callId} waits for approval in this run`);
    }
    await wake(db, runId);
  });
}

export function readVerdict(
  store: Store,
  runId: string,
  callId: string,
): Promise<Verdict | undefined> {
  return store.transact("read", (db) => verdict(db, runId, callId));
}

export function open(db: Transaction, runId: string, callId: string): Promise<void> {
  return db.execute("INSERT INTO approvals (run_id, call_id) VALUES (?, ?)", runId, callId);
}

export function close(db: Transaction, runId: string, callId: string): Promise<void> {
  return db.execute("DELETE FROM approvals WHERE run_id = ? AND call_id = ?", runId, callId);
}

export async function verdict(
  db: Transaction,
  runId: string,
  callId: string,
): Promise<Verdict | undefined> {
  const sql =
    "SELECT verdict FROM approvals WHERE run_id = ? AND call_id = ? AND verdict IS NOT NULL";
  const row = await db.row<[string]>(sql, runId, callId);
  return row && JSON.parse(row[0]);
}
