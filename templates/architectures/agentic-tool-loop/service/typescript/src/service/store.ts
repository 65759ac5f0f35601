/** Runs and their traces, in SQLite. */

import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import Database from "libsql";
import { messageOf, type Outcome, type Status, type TraceRecord } from "../agent/index.js";

const SCHEMA_VERSION = 1;
const SCHEMA = `
  CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    goal TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    state TEXT NOT NULL,
    status TEXT GENERATED ALWAYS AS (state ->> 'status')
  );
  CREATE INDEX unfinished_runs ON runs (status) WHERE status IN ('queued', 'running');
  CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    record TEXT NOT NULL
  );
  CREATE INDEX events_by_run ON events (run_id);
  PRAGMA user_version = ${SCHEMA_VERSION};
`;

/** An outcome, or what there is of one so far. */
export type RunState = Omit<Outcome, "status"> & { status: Status | "queued" | "running" };

export interface StoredEvent {
  id: number;
  /** A trace record, as JSON. */
  record: string;
}

export class RunStore {
  readonly #lock: Database.Database;
  readonly #db: Database.Database;

  /** Opens the file for this process alone, and fails the runs that an earlier one left behind. */
  constructor(path: string) {
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.#lock = takeLock(`${path}.lock`);
      this.#db = new Database(path);
      this.#migrate();
    } catch (error) {
      throw new Error(`cannot open the database ${path}: ${messageOf(error)}`);
    }
    this.#run(
      `UPDATE runs SET state = json_set(state, '$.status', 'failed', '$.error', ?)
       WHERE status IN ('queued', 'running')`,
      "the service stopped before the run ended",
    );
  }

  add(goal: string, state: RunState): void {
    const sql = "INSERT INTO runs (id, goal, state) VALUES (?, ?, ?)";
    this.#run(sql, state.run_id, goal, JSON.stringify(state));
  }

  save(state: RunState): void {
    this.#run("UPDATE runs SET state = ? WHERE id = ?", JSON.stringify(state), state.run_id);
  }

  find(id: string): RunState | undefined {
    const [row] = this.#all<{ state: string }>("SELECT state FROM runs WHERE id = ?", id);
    return row && JSON.parse(row.state);
  }

  addEvent(record: TraceRecord): void {
    const sql = "INSERT INTO events (run_id, record) VALUES (?, ?)";
    this.#run(sql, record.run_id, JSON.stringify(record));
  }

  eventsAfter(runId: string, eventId: number): StoredEvent[] {
    const sql = "SELECT id, record FROM events WHERE run_id = ? AND id > ? ORDER BY id";
    return this.#all(sql, runId, eventId);
  }

  close(): void {
    this.#db.close();
    this.#lock.close();
  }

  #migrate(): void {
    const version =
      this.#all<{ user_version: number }>("PRAGMA user_version")[0]?.user_version ?? 0;
    if (version > SCHEMA_VERSION) {
      throw new Error(
        `its schema version ${version} is newer than this program's ${SCHEMA_VERSION}`,
      );
    }
    this.#db.exec(
      "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
    );
    if (version === 0) this.#db.exec(`BEGIN; ${SCHEMA} COMMIT`);
  }

  #run(sql: string, ...values: string[]): void {
    this.#db.prepare(sql).run(values);
  }

  #all<Row>(sql: string, ...values: (string | number)[]): Row[] {
    return this.#db.prepare(sql).all(values) as Row[];
  }
}

/** An open transaction on a file of its own: a lock that the system frees however the process ends. */
function takeLock(path: string): Database.Database {
  const lock = new Database(path);
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return lock;
  } catch (error) {
    const busy = (error as { code?: string }).code === "SQLITE_BUSY";
    throw busy ? new Error("another process is using it") : error;
  }
}
