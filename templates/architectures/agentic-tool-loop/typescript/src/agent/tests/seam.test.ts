/** What `setup` can put in. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { calling, defineTool, saying, type ToolContext } from "../index.js";
import { answer, inOrder, lastResults, partsWith, WRITE_NOTE, withLongFile } from "./support.js";

const departure = z.strictObject({ hour: z.int().min(0).max(23) });

/** What the model is told of one call to a tool with this handler. */
async function told(handler: (context: ToolContext) => Promise<string> | string, services = {}) {
  const model = inOrder(calling("look_up", { hour: 12 }), saying("Done."));
  const parts = partsWith(model, { AGENT_TOOL_TIMEOUT_SECONDS: 0.05 });
  Object.assign(parts.services, services);
  const tool = { name: "look_up", description: "Looks up a departure.", schema: departure };
  parts.tools.push(defineTool({ ...tool, effect: "read", handler: (_, it) => handler(it) }));
  expect((await answer(parts)).status).toBe("ok");
  return lastResults(model)[0];
}

test("an invalid result goes back with the reason", async () => {
  const submit = (hour: number) => calling("submit_result", { hour });
  const model = inOrder(submit(1200), submit(12));
  const parts = partsWith(model);
  parts.resultType = departure;

  expect((await answer(parts)).result).toEqual({ hour: 12 });
  expect(lastResults(model)[0]).toContain("hour");
});

test("the offline stand-in hands in a result too", async () => {
  const parts = partsWith(inOrder());
  parts.config.offline = true;
  parts.resultType = departure;

  expect((await answer(parts)).result).toEqual({ hour: 0 });
});

test("a tool gets the services", async () => {
  const result = await told(({ services }) => JSON.stringify(services), { pier: 3 });

  expect(result).toBe('{"pier":3}');
});

test("a tool that throws or is too slow fails only its call", async () => {
  const waitForSignal = ({ signal }: ToolContext) =>
    new Promise<string>((resolve) => signal.addEventListener("abort", () => resolve("late")));

  expect(await told(() => Promise.reject(new Error("on purpose")))).toBe("Error: on purpose");
  expect(await told(waitForSignal)).toBe("Error: timed out after 0.05 s");
});

test("half a character never reaches the model", async () => {
  expect(await told(() => "⛴️🚢".slice(0, -1))).toBe("⛴️\ufffd");
});

test("a denied write is in the outcome", async () => {
  const settings = withLongFile();
  const parts = partsWith(inOrder(WRITE_NOTE, saying("Not allowed.")), settings);
  parts.policy = () => "deny";

  expect((await answer(parts)).denied).toMatchObject([{ tool: "write_note" }]);
  expect(existsSync(join(settings.AGENT_WORKSPACE, "notes"))).toBe(false);
});

test("a sink gets the text as it comes", async () => {
  const parts = partsWith(inOrder(saying("One.\nTwo.")));
  const pieces: string[] = [];
  parts.sinks.push((record) => record.event === "text" && pieces.push(record.text));

  await answer(parts);
  expect(pieces).toEqual(["One.\n", "Two."]);
});
