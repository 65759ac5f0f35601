/** Speaks to one server, through the official SDK. */

import type { Client, Tool, Transport } from "@modelcontextprotocol/client";
import { z } from "zod";
import { ERROR_CHARS } from "../constants.js";
import { endsWithin, type Halt } from "../halt.js";
import { Stopped } from "../outcome.js";
import type { Secrets } from "../secrets.js";
import { clip, fieldsOf, type JsonObject, messageOf, textOf } from "../text.js";
import { MOST_PAGES, START_TIMEOUT_MS } from "./constants.js";
import type { Server } from "./list.js";
import { GOODBYE_MS, Log, ProgramTransport } from "./program.js";
import type { Sdk } from "./sdk.js";

/** A server that is silent this long when offered the current protocol is an older one. */
const PROBE_MS = 10_000;
/** The time-outs are ours, so the SDK's own is set beyond them. */
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };

export class Connection {
  readonly sdk: Sdk;
  readonly server: Server;
  /** The server's tools, as it describes them. */
  listed: JsonObject[] = [];
  readonly #secrets: Secrets;
  readonly #log: Log;
  readonly #transports: Transport[] = [];
  #client: Client | undefined;
  #isClosed = false;

  constructor(sdk: Sdk, server: Server, secrets: Secrets) {
    this.sdk = sdk;
    this.server = server;
    this.#secrets = secrets;
    this.#log = new Log(secrets);
  }

  /** It must be closed even if this fails. */
  async open(halt: Halt): Promise<void> {
    try {
      await halt.unlessStopped(async (signal) => {
        const starting = this.#negotiate().then((client) => this.#listTools(client));
        const hasEnded = await endsWithin(START_TIMEOUT_MS, starting, signal);
        if (!hasEnded) throw new Error("it did not answer");
        await starting;
      });
    } catch (error) {
      if (error instanceof Stopped) throw error;
      const cause = clip(this.#secrets.hideIn(error), ERROR_CHARS);
      const failure = `the MCP server ${this.server.name} did not start: ${cause}`;
      throw Stopped.failed(this.#log.explain(failure));
    }
  }

  /** `abandoned` cancels the call at the server. */
  async call(remote: JsonObject, input: JsonObject, abandoned: AbortSignal): Promise<JsonObject> {
    const name = textOf(remote.name);
    // Without its output schema, which only the model has any use for, and which may be odd.
    const toolDefinition = { name, inputSchema: fieldsOf(remote.inputSchema) } as Tool;
    const timeout = Math.min(this.server.timeoutMs ?? Infinity, NO_TIMEOUT.timeout);
    const options = { timeout, signal: abandoned, toolDefinition };
    try {
      return fieldsOf(await this.#client?.callTool({ name, arguments: input }, options));
    } catch (error) {
      const isLate = fieldsOf(error).code === "REQUEST_TIMEOUT";
      if (isLate) throw new Error(`timed out after ${timeout / 1000} s`);
      throw new Error(`the MCP server failed: ${messageOf(error)}`);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const transport of this.#transports) {
      if (transport instanceof this.sdk.StreamableHTTPClientTransport) {
        await endsWithin(GOODBYE_MS, transport.terminateSession());
      }
      await transport.close();
    }
  }

  /** Offers the current protocol first. Some older servers quit at that, so they get a new start. */
  async #negotiate(): Promise<Client> {
    const client = await this.#connect("auto").catch((error) =>
      this.#connect("legacy").catch(() => Promise.reject<Client>(error)),
    );
    this.#client = client;
    return client;
  }

  async #connect(mode: "auto" | "legacy"): Promise<Client> {
    if (this.#isClosed) throw new Error("it is no longer needed");
    const way = this.server.transport;
    const transport =
      "url" in way
        ? new this.sdk.StreamableHTTPClientTransport(new URL(way.url), {
            requestInit: { headers: way.headers, redirect: "error" },
          })
        : new ProgramTransport(this.sdk, way, this.#log);
    this.#transports.push(transport);
    const versionNegotiation = { mode, probe: { timeoutMs: PROBE_MS } };
    const client = new this.sdk.Client({ name: "agent", version: "1.0.0" }, { versionNegotiation });
    await client.connect(transport, NO_TIMEOUT);
    this.#keepTools(transport);
    return client;
  }

  /** Takes them as plain JSON before the SDK sees them, as it refuses a page for one odd tool. */
  #keepTools(transport: Transport): void {
    const deliver = transport.onmessage;
    transport.onmessage = (message, extra) => {
      const result = fieldsOf(fieldsOf(message).result);
      if (Array.isArray(result.tools)) {
        this.listed = this.listed.concat(result.tools.splice(0).map(fieldsOf));
      }
      deliver?.(message, extra);
    };
  }

  async #listTools(client: Client): Promise<void> {
    if (!client.getServerCapabilities()?.tools) return;
    const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });
    let params = {};
    for (let count = 0; count < MOST_PAGES; count += 1) {
      const page = await client.request({ method: "tools/list", params }, pageSchema, NO_TIMEOUT);
      if (!page.nextCursor) return;
      params = { cursor: page.nextCursor };
    }
    throw new Error(`its list of tools has more than ${MOST_PAGES} pages`);
  }
}
