import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool, type ToolDefinition } from "../tools/types.js";
import { call, toolboxOf } from "./support.js";

function tool(
  name: string,
  handler: () => Promise<string> | string,
  fields?: Partial<ToolDefinition>,
) {
  const schema = z.strictObject({});
  return defineTool({ name, description: name, effect: "read", schema, handler, ...fields });
}

test("every call gets one result, in order, whatever goes wrong", async () => {
  const tools = [
    tool("fine", () => "fine"),
    tool("throws", () => Promise.reject(new Error("broken"))),
    tool("hangs", () => new Promise(() => undefined)),
  ];
  const run = toolboxOf(tools, { AGENT_TOOL_TIMEOUT_SECONDS: "0.02" });
  const results = await run(
    call("hangs"),
    call("throws"),
    call("absent"),
    call("fine", { extra: 1 }),
    call("fine"),
  );

  expect(results.map(({ text }) => text)).toEqual([
    expect.stringContaining("timed out"),
    expect.stringContaining("broken"),
    expect.stringContaining("unknown tool"),
    expect.stringContaining("extra"),
    "fine",
  ]);
});

test("reads run side by side, and a write runs alone", async () => {
  const log: string[] = [];
  const logged = (name: string) => async () => {
    log.push(`+${name}`);
    await sleep(5);
    log.push(`-${name}`);
    return name;
  };
  const tools = [tool("r", logged("r")), tool("w", logged("w"), { effect: "write" })];
  await toolboxOf(tools, { AGENT_SANDBOX_MODE: "allow" })(
    call("r"),
    call("r"),
    call("w"),
    call("r"),
  );

  expect(log.join(" ")).toBe("+r +r -r -r +w -w +r -r");
});

test("a cacheable read is shared until a write", async () => {
  let reads = 0;
  const tools = [
    tool("read", () => String(++reads), { cacheable: true }),
    tool("write", () => "written", { effect: "write" }),
  ];
  const run = toolboxOf(tools, { AGENT_SANDBOX_MODE: "allow" });
  const results = await run(call("read"), call("read"), call("write"), call("read"));

  expect(results.map(({ text }) => text)).toEqual(["1", "1", "written", "2"]);
});

test.each(["deny", "dry-run"])("under %s a write does not run", async (mode) => {
  const write = tool("write", () => "written", { effect: "write" });
  const [result] = await toolboxOf([write], { AGENT_SANDBOX_MODE: mode })(call("write"));

  expect(result?.text).toMatch(mode === "deny" ? /denied/ : /was not run/);
});

test("a long result is cut by characters", async () => {
  const run = toolboxOf([tool("long", () => "🙂".repeat(50))], {
    AGENT_TOOL_RESULT_CHAR_LIMIT: "11",
  });

  expect(await run(call("long"))).toMatchObject([{ text: "🙂🙂🙂🙂🙂 [cut]" }]);
});
