/** Starts the MCP servers for one run, and turns what they offer into tools. */

import type { AgentConfig } from "../config.js";
import { withDeadline } from "../deadline.js";
import { messageOf } from "../text.js";
import type { ToolDefinition } from "../tools/types.js";
import { readServerList, type ServerEntry } from "./list.js";
import { adoptTool } from "./tools.js";

const INHERITED_VARIABLES = ["PATH", "HOME"];
/** Long enough for `npx` to fetch a server on its first use. */
const START_SECONDS = 120;
const GOODBYE_SECONDS = 2;
/** The time-outs are ours, so the SDK's own is set beyond them. */
const NO_SDK_TIMEOUT = { timeout: 2 ** 31 - 1 };

export interface Servers {
  tools: ToolDefinition[];
  close(): Promise<void>;
}

type Closer = () => Promise<unknown>;

/** If one server fails to start, all are stopped and the error names it. */
export async function connectServers(config: AgentConfig, signal: AbortSignal): Promise<Servers> {
  const closers: Closer[] = [];
  const close = async () => {
    await Promise.allSettled(closers.map((closer) => closer()));
  };
  const starts = readServerList(config).map((entry) =>
    connect(entry, closers, signal).catch((error) => {
      const cause = config.scrub(messageOf(error));
      throw new Error(`the MCP server ${entry.name} failed to start: ${cause}`);
    }),
  );
  await Promise.allSettled(starts);
  try {
    const tools = (await Promise.all(starts)).flat();
    const twin = tools.find((tool) => tools.find(({ name }) => name === tool.name) !== tool);
    if (twin) throw new Error(`two MCP tools would both be named ${twin.name}`);
    return { tools, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function connect(entry: ServerEntry, closers: Closer[], signal: AbortSignal) {
  // Loaded only now, so that a project with no servers does not wait for it.
  const sdk = await import("@modelcontextprotocol/client");
  const client = new sdk.Client({ name: "agent", version: "1.0.0" });
  const transport =
    "url" in entry
      ? new sdk.StreamableHTTPClientTransport(new URL(entry.url), {
          requestInit: { headers: entry.headers },
        })
      : await stdioTransport(entry);
  closers.push(async () => {
    try {
      if ("terminateSession" in transport) {
        await withDeadline(GOODBYE_SECONDS, new AbortController().signal, () =>
          transport.terminateSession(),
        );
      }
    } finally {
      await transport.close();
    }
  });

  const { tools } = await withDeadline(START_SECONDS, signal, async () => {
    await client.connect(transport, NO_SDK_TIMEOUT);
    return client.listTools(undefined, NO_SDK_TIMEOUT);
  });
  return tools.map((tool) =>
    adoptTool(entry, tool, sdk.fromJsonSchema(tool.inputSchema as object), (input, deadline) =>
      client.callTool(
        { name: tool.name, arguments: input },
        { ...NO_SDK_TIMEOUT, signal: deadline },
      ),
    ),
  );
}

async function stdioTransport(entry: Extract<ServerEntry, { command: string }>) {
  const { command, args, env, cwd } = entry;
  const stdio = await import("@modelcontextprotocol/client/stdio");
  // The SDK passes on a few more variables by itself. Setting one to `undefined` takes it out.
  const withheld = stdio.DEFAULT_INHERITED_ENV_VARS.filter(
    (name) => !INHERITED_VARIABLES.includes(name),
  );
  const unset = Object.fromEntries(withheld.map((name) => [name, undefined as unknown as string]));
  return new stdio.StdioClientTransport({ command, args, cwd, env: { ...unset, ...env } });
}
