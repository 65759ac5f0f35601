/** What the store needs of a database, and how it runs a transaction on one. */

import { Slots } from "../halt.js";

export type Access =
  | "read"
  // One writer at a time, among all processes.
  | "write"
  // The same, and the commit survives a power cut.
  | "durable-write";

/** Every number is a whole one. */
export type Cell = string | number | null;

/** One connection. The store makes one call on it at a time. */
export interface Database {
  /** An SQL expression for the milliseconds since 1970. */
  readonly now: string;
  begin(access: Access): Promise<void>;
  /** Runs a statement with `?` for each value. */
  query(sql: string, values: readonly Cell[]): Promise<Cell[][]>;
  hasTable(name: string): Promise<boolean>;
  close(): Promise<void>;
}

/** A request that the store cannot meet, through no fault of its own. */
export class Rejected extends Error {
  readonly kind: "invalid" | "not-found" | "conflict" | "queue-full";

  constructor(kind: Rejected["kind"], why: string) {
    super(why);
    this.kind = kind;
  }
}

export class Transaction {
  readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  /** Each row is read as the tuple `Row`. */
  rows<Row extends Cell[]>(sql: string, ...values: Cell[]): Promise<Row[]> {
    return this.database.query(sql, values) as Promise<Row[]>;
  }

  async row<Row extends Cell[]>(sql: string, ...values: Cell[]): Promise<Row | undefined> {
    return (await this.rows<Row>(sql, ...values))[0];
  }

  async execute(sql: string, ...values: Cell[]): Promise<void> {
    await this.database.query(sql, values);
  }

  /** The store's clock, which all processes share. */
  async now(): Promise<number> {
    const row = await this.row<[number]>(`SELECT ${this.database.now} + clock_offset_ms FROM meta`);
    if (!row) throw new Error("it has no clock");
    return row[0];
  }
}

export function timestamp(millis: number): string {
  return new Date(millis).toISOString();
}

/** A database whose transactions take turns. `storeOn` makes one, with its tables in place. */
export class Store {
  readonly #database: Database;
  readonly #turn = new Slots(1);
  #closing: Promise<void> | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  transact<T>(access: Access, work: (db: Transaction) => Promise<T>): Promise<T> {
    const database = this.#database;
    return this.#turn.with(async () => {
      try {
        await database.begin(access);
        const value = await work(new Transaction(database));
        await database.query("COMMIT", []);
        return value;
      } catch (error) {
        // The first error is the one to tell, and it may have ended the transaction already.
        await database.query("ROLLBACK", []).catch(() => {});
        throw error;
      }
    });
  }

  /** For tests: moves the clock of every process that uses this store. */
  advanceClock(ms: number): Promise<void> {
    const sql = "UPDATE meta SET clock_offset_ms = clock_offset_ms + ?";
    return this.transact("write", (db) => db.execute(sql, ms));
  }

  /** Lets the transactions that have been asked for end first. */
  close(): Promise<void> {
    this.#closing ??= this.#turn.with(() => this.#database.close());
    return this.#closing;
  }
}
