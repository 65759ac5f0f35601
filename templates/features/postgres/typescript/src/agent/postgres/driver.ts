/** One connection to PostgreSQL, which is made again whenever it is lost. */

import { Client, types } from "pg";
import type { Access, Cell, Database } from "../store/index.js";
import { messageOf } from "../text.js";
import type { Address } from "./address.js";
import * as sql from "./sql.js";

const CONNECT_WAIT_MS = 10_000;
/** Longer than the server gives a statement, so only a server that is gone takes this long. */
const ANSWER_WAIT_MS = 30_000;
/** The library's words for it. */
const NO_TLS = "The server does not support SSL connections";

export class Postgres implements Database {
  readonly now = sql.NOW;
  readonly #address: Address;
  #client: Client | undefined;
  #isClosed = false;

  constructor(address: Address) {
    this.#address = address;
  }

  /** Every commit is durable: a holder goes on from what it has written. */
  async begin(access: Access): Promise<void> {
    const script = access === "read" ? sql.BEGIN_READ : sql.BEGIN_WRITE;
    const begin = () => this.#ask((client) => client.query(script));
    // The server may have restarted since the last transaction.
    await begin().catch(() => this.#connect().then(begin));
  }

  async query(statement: string, cells: readonly Cell[]): Promise<Cell[][]> {
    let count = 0;
    const text = statement.replaceAll("?", () => `$${++count}`);
    // PostgreSQL's text cannot hold NUL. Content is stored as JSON, which escapes it.
    const values = cells.map((it) => (typeof it === "string" ? it.replaceAll("\0", "\ufffd") : it));
    const answer = await this.#ask((client) => client.query({ text, values, rowMode: "array" }));
    return answer.rows;
  }

  async hasTable(name: string): Promise<boolean> {
    return (await this.query(sql.HAS_TABLE, [name])).length > 0;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#client?.end();
  }

  async #connect(): Promise<void> {
    if (this.#isClosed) throw new Error("the store is closed");
    const { ssl, isTlsOptional, server } = this.#address;
    try {
      this.#client = await this.#open(ssl).catch((error) => {
        if (isTlsOptional && messageOf(error) === NO_TLS) return this.#open(false);
        throw error;
      });
    } catch (error) {
      // A host with several addresses fails with one error for each.
      const why = messageOf(error instanceof AggregateError ? error.errors[0] : error);
      throw new Error(`cannot connect to PostgreSQL at ${server}: ${why}`);
    }
  }

  async #open(ssl: Address["ssl"]): Promise<Client> {
    const client = new Client({
      connectionString: this.#address.connectionString,
      ssl: ssl && { ...ssl },
      connectionTimeoutMillis: CONNECT_WAIT_MS,
      query_timeout: ANSWER_WAIT_MS,
    });
    client.setTypeParser(types.builtins.INT8, Number);
    // A connection that is lost while idle fails the next statement, and must not end the process.
    client.on("error", () => {});
    await client.connect();
    return client;
  }

  /** Any failure drops the connection, and with it the transaction. */
  async #ask<T>(question: (client: Client) => Promise<T>): Promise<T> {
    const client = this.#client;
    if (!client) throw new Error("there is no connection");
    try {
      return await question(client);
    } catch (error) {
      this.#client = undefined;
      void client.end();
      throw error;
    }
  }
}
