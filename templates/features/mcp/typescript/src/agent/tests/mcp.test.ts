import { join } from "node:path";
import { expect, test } from "vitest";
import { plugIn } from "../mcp/index.js";
import { calling, callingAll, type Reply, saying } from "../messages.js";
import { answer, inOrder, lastResults, partsWith, workspaceWith } from "./support.js";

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
  const error = { code: -32601, message: "no such method" };
  const reply = method in answers ? { result: answers[method](params) } : { error };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});`;

const reference = (name: string) => `$\{${name}}`;

async function runWith(fields: object, reply: Reply = saying("Unused.")) {
  const demo = { command: process.execPath, args: ["-e", SERVER], readOnly: ["look"], ...fields };
  const folder = workspaceWith({ "mcp.json": JSON.stringify({ mcpServers: { demo } }) });
  const model = inOrder(reply, saying("Done."));
  const parts = partsWith(model, { AGENT_MCP_CONFIG: join(folder, "mcp.json") });
  parts.policy = () => "deny";
  plugIn(parts);
  return { outcome: await answer(parts), results: lastResults(model) };
}

test("a server gets the variables named for it, and ends with the run", async () => {
  const fields = { env: { REGION: reference("REGION:-north") } };
  const { results } = await runWith(fields, calling("demo__look"));

  const { pid, env } = JSON.parse(results[0] ?? "");
  expect(env.REGION).toBe("north");
  expect(env).not.toHaveProperty("VITEST");
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});

test("its tools are validated, and count as writes unless listed", async () => {
  const calls = callingAll([
    ["demo__look", { quit: "yes" }],
    ["demo__change", {}],
  ]);
  const { outcome, results } = await runWith({}, calls);

  expect(results[0]).toContain("invalid arguments");
  expect(outcome.denied).toMatchObject([{ tool: "demo__change" }]);
});

test("a server that dies is a tool error", async () => {
  const { outcome, results } = await runWith({}, calling("demo__look", { quit: true }));

  expect(results[0]).toContain("the MCP server failed");
  expect(outcome.status).toBe("ok");
});

test("a server that does not start stops the run by name", async () => {
  const { outcome } = await runWith({ args: ["-e", ""] });

  expect(outcome).toMatchObject({ status: "failed", tokens_spent: 0 });
  expect(outcome.error).toContain("demo did not start");
});

test("a model's key is not passed on", async () => {
  const env = { KEY: reference("OPENAI_API_KEY") };
  await expect(runWith({ env })).rejects.toThrow("a model's key");
});
