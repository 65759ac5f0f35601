/** Tools from the MCP servers in mcp.json. The servers start with a run and stop with it. */

import { ERROR_CHARS } from "../constants.js";
import { SettingsError } from "../environment.js";
import { joinAll } from "../halt.js";
import type { OpenSource, Parts } from "../parts.js";
import type { Run } from "../run.js";
import { clip } from "../text.js";
import { Connection } from "./connection.js";
import { readList, type Server } from "./list.js";
import { mayOffer } from "./names.js";
import { loadSdk } from "./sdk.js";
import { offeredBy } from "./tool.js";

export function plugIn(parts: Parts): void {
  const { servers, secrets, fault } = readList(parts.config.env);
  for (const secret of secrets) parts.secrets.add(secret);
  if (servers.length === 0) return;
  parts.toolSources.push({
    check() {
      if (fault) throw new SettingsError(fault);
    },
    open: (run) => start(servers, parts, run),
    mayOffer: (name) => servers.some((server) => mayOffer(server, name)),
  });
}

/** If one server fails to start, none is left running. */
async function start(servers: readonly Server[], parts: Parts, run: Run): Promise<OpenSource> {
  const sdk = await loadSdk();
  const connections = servers.map((server) => new Connection(sdk, server, parts.secrets));
  const close = async () => {
    await Promise.allSettled(connections.map((connection) => connection.close()));
  };
  try {
    await joinAll(connections.map((connection) => connection.open(run.halt)));
    const taken = new Set(parts.tools.map(({ name }) => name));
    const tools = connections.flatMap((connection) =>
      offeredBy(connection, taken, (problem) => {
        const text = parts.secrets.hide(`the MCP server ${connection.server.name}: ${problem}`);
        run.journal.announce({ event: "warning", text: clip(text, ERROR_CHARS) });
      }),
    );
    return { tools, close };
  } catch (error) {
    await close();
    throw error;
  }
}
