/** The parts that `setup` names. A test or a host program can replace any of them. */

import type { z } from "zod";
import type { AgentConfig, SandboxMode } from "./config.js";
import { UNSEEN_FILES } from "./constants.js";
import type { JournalRecord } from "./events.js";
import { joinAll } from "./halt.js";
import type { Model } from "./model/types.js";
import type { Pending } from "./outcome.js";
import type { Run } from "./run.js";
import type { WriteRequest } from "./sandbox.js";
import { Secrets } from "./secrets.js";
import type { Services } from "./setup.js";
import type { Database, Store, Verdict } from "./store/index.js";
import type { ToolDefinition } from "./tools/types.js";
import type { Sink } from "./trace.js";

export type Policy = (request: WriteRequest) => SandboxMode | Promise<SandboxMode>;
/** Asks a person at once. With no answer, the run pauses. */
export type Approver = (call: Pending, signal: AbortSignal) => Promise<Verdict | undefined>;
/** Makes a sink for one run, given the records that the run already has. */
export type RunSink = (parts: Parts, earlier: readonly JournalRecord[]) => Sink;
export type Driver = (url: string) => Promise<Database>;

/** Tools that exist only while a run does, such as those of a server. */
export interface ToolSource {
  /** Throws for a fault in its settings when an agent is made, before any run. */
  check?(): void;
  open(run: Run): Promise<OpenSource>;
  /** Whether it could have a tool of this name, as far as can be told before it is opened. */
  mayOffer(name: string): boolean;
}

export interface OpenSource {
  tools: readonly ToolDefinition[];
  /** Awaited when the run has no more use for the tools. */
  close(): Promise<void>;
}

/** It starts with no tools, and a policy that refuses every write. */
export class Parts {
  config: AgentConfig;
  tools: ToolDefinition[] = [];
  /** Further tools, which are fetched anew for each run. */
  toolSources: ToolSource[] = [];
  /** Decides on each write. */
  policy: Policy = () => "deny";
  approver?: Approver;
  /** Your own objects, such as a pool of connections, for tools and the policy. */
  services = {} as Services;
  /** With one, a run ends by handing in data, which the outcome has as `result`. */
  resultType?: z.ZodType;
  /** Each is given every event of every run. */
  sinks: Sink[] = [];
  /** Each is called when this process takes a run. Its sink lasts until the run is let go. */
  runSinks: RunSink[] = [];
  /** What the file tools do not see, in the syntax of `.gitignore`. Later lines win. */
  unseenFiles: string[] = [...UNSEEN_FILES];
  /** What is kept out of every tool result. */
  secrets: Secrets;
  /** Your own settings under `AGENT_` or `AGENTS_`, without the project's prefix. */
  settings: string[] = [];
  /** In place of the configured servers. */
  model?: Model;
  /** In place of the configured store. Whoever puts it here also closes it. */
  store?: Store;
  /** What opens a store that is named by a URL, for each scheme. */
  drivers = new Map<string, Driver>();
  /** Makes a web page of one run, for `show --html`. With null, the service's empty console. */
  page?: (run: object | null) => string;
  /** Awaited when the parts are no longer needed: closes a pool, or flushes a sink. */
  onExit: (() => unknown)[] = [];

  constructor(config: AgentConfig) {
    this.config = config;
    this.secrets = new Secrets(config.env);
  }

  /** Whether a run could have a tool of this name. */
  mayOffer(name: string): boolean {
    const isOwn = this.tools.some((tool) => tool.name === name);
    return isOwn || this.toolSources.some((source) => source.mayOffer(name));
  }

  /** Awaits the `opening` of what is to close these parts, and closes them if that fails. */
  async closeIfFails<T>(opening: Promise<T>): Promise<T> {
    try {
      return await opening;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** Does what `onExit` asks, once. A failure there must not cost a run its answer. */
  async close(): Promise<void> {
    const finishing = this.onExit.splice(0).map(async (finish) => finish());
    await joinAll(finishing).catch((error) => process.emitWarning(this.secrets.hideIn(error)));
  }
}
