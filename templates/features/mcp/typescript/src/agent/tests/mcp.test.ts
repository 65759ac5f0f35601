import { join } from "node:path";
import { expect, test } from "vitest";
import { loadAgentConfig, runAgent } from "../index.js";
import { type Move, scriptedModel } from "../model/scripted.js";
import type { ToolResult } from "../model/types.js";
import { call, environment, lastResults, workspaceWith } from "./support.js";

/** The least that passes for an MCP server. Each tool answers with the server's process. */
const SERVER = `
const inputSchema = { type: "object", properties: { quit: { type: "boolean" } } };
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "demo", version: "1" },
  }),
  "tools/list": () => ({ tools: ["look", "change"].map((name) => ({ name, inputSchema })) }),
  "tools/call": (params) => {
    if (params.arguments.quit) process.exit(1);
    const { pid, env } = process;
    return { content: [{ type: "text", text: JSON.stringify({ pid, env }) }] };
  },
};
require("node:readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result: answers[method](params) }));
});`;

const reference = (variable: string) => `$\{${variable}}`;

async function runWith(fields: object, ...moves: Move[]) {
  const demo = { command: process.execPath, args: ["-e", SERVER], readOnly: ["look"], ...fields };
  const folder = workspaceWith({ "mcp.json": JSON.stringify({ mcpServers: { demo } }) });
  const env = environment({ AGENT_MCP_CONFIG: join(folder, "mcp.json") });
  const results: ToolResult[] = [];
  const model = scriptedModel((request) => {
    results.push(...lastResults(request));
    return moves.shift() ?? { text: "Done" };
  });
  const config = loadAgentConfig({ ...env, TICKETS: "passed on" });
  return { outcome: await runAgent("A goal", { config, model }), results };
}

test("a server gets the variables named for it, and ends with the run", async () => {
  const { results } = await runWith({ env: { TOKEN: reference("TICKETS") } }, call("demo__look"));

  const { pid, env } = JSON.parse(results[0]?.text ?? "");
  expect(env.TOKEN).toBe("passed on");
  expect(env).not.toHaveProperty("VITEST");
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});

test("its tools are validated, and count as writes unless listed", async () => {
  const { results } = await runWith({}, call("demo__look", { quit: "yes" }), call("demo__change"));

  expect(results[0]?.text).toContain("invalid arguments");
  expect(results[1]?.text).toContain("the sandbox denied");
});

test("a server that dies is a tool error", async () => {
  const { outcome, results } = await runWith({}, call("demo__look", { quit: true }));

  expect(results).toMatchObject([{ isError: true }]);
  expect(outcome.status).toBe("ok");
});

test("a server that does not start stops the run by name", async () => {
  const { outcome } = await runWith({ args: ["-e", ""] });

  expect(outcome).toMatchObject({
    status: "failed",
    error: expect.stringContaining("server demo"),
  });
});

test("a model key is not passed on", async () => {
  await expect(runWith({ env: { KEY: reference("OPENAI_API_KEY") } })).rejects.toThrow("model key");
});
