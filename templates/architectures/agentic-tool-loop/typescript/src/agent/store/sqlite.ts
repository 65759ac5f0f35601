/**
 * The store on SQLite: in a file, or in memory. Statements run on the event loop, so SQLite is
 * never left to wait for a lock: that is done here, with timers.
 */

import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import Connection from "libsql";
import { STORE_BUSY_WAIT_MS } from "../constants.js";
import { sleep } from "../halt.js";
import type { Access, Cell, Database } from "./database.js";

/** Pauses double up to this, so that many waiting processes leave the holder some time to work. */
const LONGEST_PAUSE_MS = 100;

type Query = (values: unknown[]) => Cell[][];

export class Sqlite implements Database {
  readonly now = "CAST((julianday('now') - 2440587.5) * 86400000 AS BIGINT)";
  readonly #connection: Connection.Database;
  /** By their SQL, so that each is prepared once. */
  readonly #queries = new Map<string, Query>();
  #isClosed = false;

  private constructor(path: string) {
    this.#connection = new Connection(path);
  }

  static inMemory(): Sqlite {
    return new Sqlite(":memory:");
  }

  static async open(file: string): Promise<Sqlite> {
    const path = resolve(file);
    createPrivate(path);
    const database = new Sqlite(path);
    await database.#patiently(() => database.#connection.exec("PRAGMA journal_mode = WAL"));
    return database;
  }

  async begin(access: Access): Promise<void> {
    // A run on a scripted model awaits nothing else, and would keep timers and signals waiting.
    if (access === "durable-write") await letOthersRun();
    const sync = access === "durable-write" ? "FULL" : "NORMAL";
    const sql = access === "read" ? "BEGIN" : `PRAGMA synchronous = ${sync}; BEGIN IMMEDIATE`;
    await this.#patiently(() => this.#connection.exec(sql));
  }

  query(sql: string, values: readonly Cell[]): Promise<Cell[][]> {
    // A plain number would be bound as a real.
    const bound = values.map((value) => (typeof value === "number" ? BigInt(value) : value));
    return this.#patiently(() => this.#prepared(sql)(bound));
  }

  async hasTable(name: string): Promise<boolean> {
    const sql = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?";
    return (await this.query(sql, [name])).length > 0;
  }

  async close(): Promise<void> {
    // The library lets go of the file only when its statements are collected, which would leave
    // the latest runs in the log beside it. If another process is in the way, that one does this.
    await this.query("PRAGMA wal_checkpoint(TRUNCATE)", []).catch(() => {});
    this.#isClosed = true;
    this.#queries.clear();
    this.#connection.close();
  }

  #prepared(sql: string): Query {
    const known = this.#queries.get(sql);
    if (known) return known;
    const statement = this.#connection.prepare(sql);
    const query: Query = statement.reader
      ? (values) => statement.raw().all(values) as Cell[][]
      : (values) => {
          statement.run(values);
          return [];
        };
    this.#queries.set(sql, query);
    return query;
  }

  /**
   * Tries `step` again while another connection has the file locked. It gives up on one that keeps
   * the lock, but not on a queue of them that is moving.
   */
  async #patiently<T>(step: () => T): Promise<T> {
    // The library ends the whole process if a closed connection is used.
    if (this.#isClosed) throw new Error("the store is closed");
    let seen: { version: Cell | undefined; at: number } | undefined;
    for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return step();
      } catch (error) {
        if (!(error as { code?: string }).code?.startsWith("SQLITE_BUSY")) throw error;
        const version = this.#version();
        if (!seen || version !== seen.version) seen = { version, at: performance.now() };
        if (performance.now() - seen.at > STORE_BUSY_WAIT_MS) throw error;
      }
      await sleep(pause);
    }
  }

  /** Changes with each commit of another connection. Some locks keep it from being read. */
  #version(): Cell | undefined {
    try {
      return this.#prepared("PRAGMA data_version")([])[0]?.[0];
    } catch {
      return undefined;
    }
  }
}

/** The journal holds all that was said, so a new one is for its user alone, and not for git. */
function createPrivate(path: string): void {
  const isNewFolder = mkdirSync(dirname(path), { recursive: true, mode: 0o700 }) !== undefined;
  if (isNewFolder) writeFileSync(join(dirname(path), ".gitignore"), "*\n");
  try {
    // Never opens a file that exists: closing it would drop this process's locks on it.
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}
