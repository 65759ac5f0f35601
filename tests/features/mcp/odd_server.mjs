// An MCP server on stdio with the oddities of real ones. Its argument says what it speaks:
// `older`, `current` (2026-07-28 alone) or `touchy` (older, and it quits at anything else).
import { createInterface } from "node:readline";

const era = process.argv[2];
const string = { type: "string" };
const object = (properties, required = []) => ({ type: "object", properties, required });
const text = (text) => ({ content: [{ type: "text", text }] });
const [waiting, cancelled] = [new Set(), []];
const long = "x".repeat(70);

const schemas = {
  plain: object({ text: string }),
  either: { oneOf: [object({ id: { type: "integer" } }, ["id"]), object({ url: string }, ["url"])] },
  both: {
    type: "object",
    allOf: [{ $ref: "#/$defs/named" }, object({ age: { type: "integer" } })],
    $defs: { named: object({ name: string }, ["name"]) },
  },
  bare: { type: "object" },
  absent: undefined,
  dated: {
    $schema: "http://json-schema.org/draft-04/schema#",
    ...object({ n: { type: "number", minimum: 0, exclusiveMinimum: true, required: true } }),
  },
  patterned: object({ word: { type: "string", pattern: "(?<broken" }, far: { $ref: "#/nowhere" } }),
  odata: object({ $filter: string }, ["$filter"]),
  [`${long}a`]: object({}),
  [`${long}b`]: object({}),
  "save.file": object({}),
  save_file: object({}),
  hopeless: object({ n: { type: "whole number" } }),
  scalar: string,
  ...Object.fromEntries(["huge", "data", "twice", "leak", "hang", "state"].map((it) => [it, object({})])),
};
const tools = Object.entries(schemas).map(([name, inputSchema]) => ({ name, inputSchema }));
for (let count = 0; count < Number(process.env.MORE_TOOLS ?? 0); count += 1) {
  tools.push({ name: `more${count}`, description: "Wordy. ".repeat(500), inputSchema: object({}) });
}

const calls = {
  huge: () => text("wide ".repeat(2_400_000)),
  data: () => ({ ...text("Found one."), structuredContent: { id: 4711, open: true } }),
  twice: () => ({ ...text('{"id": 4711}'), structuredContent: { id: 4711 } }),
  leak: () => ({ ...text(`bad token ${process.env.LOGIN}`), isError: true }),
  hang: (id) => void waiting.add(id),
  state: () => text(JSON.stringify({ cancelled: cancelled.length, cwd: process.cwd(), region: process.env.REGION })),
};

const capabilities = { tools: {} };
const serverInfo = { name: "odd", version: "1" };
const greetings = {
  current: { "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities }) },
  older: { initialize: () => ({ protocolVersion: "2024-11-05", capabilities, serverInfo }) },
};
const methods = {
  ...(greetings[era] ?? greetings.older),
  "tools/list": ({ cursor }) => (cursor ? { tools: tools.slice(5) } : { tools: tools.slice(0, 5), nextCursor: "2" }),
  "tools/call": ({ name, arguments: given }, id) =>
    name in calls ? calls[name](id) : text(`${name} ${JSON.stringify(given)}`),
};

console.error(`logged in with ${process.env.LOGIN}`);
if (process.env.LINGER) setInterval(() => {}, 1000);
createInterface(process.stdin).on("line", (line) => {
  const { id, method, params = {} } = JSON.parse(line);
  const send = (reply) => console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  if (method === "notifications/cancelled" && waiting.delete(params.requestId)) cancelled.push(params);
  if (id === undefined) return;
  if (!(method in methods)) {
    if (era === "touchy") process.exit(1);
    return send({ error: { code: -32601, message: `no method ${method}` } });
  }
  const result = methods[method](params, id);
  const current = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
  if (result) send({ result: era === "current" ? { ...current, ...result } : result });
});
