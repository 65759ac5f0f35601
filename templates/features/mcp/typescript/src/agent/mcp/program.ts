/** A server that is a program on this machine. */

import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import type { JSONRPCMessage, ReadBuffer, Transport } from "@modelcontextprotocol/client";
import spawn from "cross-spawn";
import { ERROR_CHARS, RESPONSE_BYTES } from "../constants.js";
import { endsWithin } from "../halt.js";
import type { Secrets } from "../secrets.js";
import { messageOf } from "../text.js";
import { LOG_BYTES } from "./constants.js";
import type { Program } from "./list.js";
import type { Sdk } from "./sdk.js";

/** How long a program gets to stop, before it is asked more firmly. */
export const GOODBYE_MS = 2_000;
const HAS_GROUPS = process.platform !== "win32";

/** In place of the SDK's own, which stops `npx` or a shell but not the server that they started. */
export class ProgramTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The SDK knows a local server by this and `pid`. */
  readonly stderr = null;
  pid: number | undefined;
  readonly #sdk: Sdk;
  readonly #program: Program;
  readonly #log: Log;
  readonly #lines: ReadBuffer;
  #child: ChildProcess | undefined;
  /** Settles when no process holds the program's output any more. */
  #ended: Promise<unknown> = Promise.resolve();
  #stopping: Promise<void> | undefined;

  constructor(sdk: Sdk, program: Program, log: Log) {
    this.#sdk = sdk;
    this.#lines = new sdk.ReadBuffer({ maxBufferSize: RESPONSE_BYTES });
    this.#program = program;
    this.#log = log;
  }

  async start(): Promise<void> {
    const { command, args, env, folder } = this.#program;
    const child = spawn(command, args, { env, cwd: folder, detached: HAS_GROUPS });
    [this.#child, this.pid] = [child, child.pid];
    this.#ended = new Promise((done) => child.on("close", done)).then(() => this.onclose?.());
    child.on("error", (error) => this.onerror?.(error));
    child.stdin?.on("error", (error) => this.onerror?.(error));
    child.stdout?.on("data", (chunk) => this.#read(chunk));
    child.stderr?.on("data", (chunk) => this.#log.add(chunk));
    await once(child, "spawn").catch((error) => {
      throw new Error(`cannot run ${command} in ${folder}: ${messageOf(error)}`);
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const input = this.#child?.stdin;
    if (!input?.writable) throw new Error("the program has ended");
    input.write(this.#sdk.serializeMessage(message));
  }

  close(): Promise<void> {
    this.#stopping ??= this.#stop();
    return this.#stopping;
  }

  async #stop(): Promise<void> {
    this.#child?.stdin?.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await endsWithin(GOODBYE_MS, this.#ended);
      this.#signal(signal);
    }
    await endsWithin(GOODBYE_MS, this.#ended);
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (HAS_GROUPS && this.pid) process.kill(-this.pid, signal);
      else this.#child?.kill(signal);
    } catch {
      // Nothing of it is left.
    }
  }

  #read(chunk: Buffer): void {
    try {
      this.#lines.append(chunk);
    } catch {
      this.#log.add(Buffer.from(`a message of more than ${RESPONSE_BYTES} bytes`));
      void this.close();
    }
    for (;;) {
      try {
        const message = this.#lines.readMessage();
        if (message === null) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(new Error(messageOf(error)));
      }
    }
  }
}

/** The end of a program's error output. It is not passed through, as it may hold a secret. */
export class Log {
  readonly #secrets: Secrets;
  #tail = Buffer.alloc(0);

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  add(chunk: Buffer): void {
    this.#tail = Buffer.concat([this.#tail, chunk]).subarray(-LOG_BYTES);
  }

  /** `error`, with the last that the program said. */
  explain(error: string): string {
    const said = this.#secrets.hide(this.#tail.toString().trim());
    const last = Array.from(said).slice(-ERROR_CHARS).join("");
    return last ? `${error}; it last said: ${last}` : error;
  }
}
