import { getEventListeners } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { decide, ModelError, resume, Scripted, saying } from "../index.js";
import * as prompts from "../prompts.js";
import {
  agentOf,
  answer,
  inOrder,
  lastResults,
  partsWith,
  READ_LONG_FILE,
  WRITE_NOTE,
  withLongFile,
} from "./support.js";

test("a write waits for approval, and then runs once", async () => {
  const settings = withLongFile();
  const parts = partsWith(inOrder(WRITE_NOTE, saying("Saved.")), settings);
  parts.policy = () => "ask";
  const agent = await agentOf(parts);
  const note = join(settings.AGENT_WORKSPACE, "notes/a.md");

  const { status, run_id, pending } = await agent.answer("the goal");
  expect([status, existsSync(note)]).toEqual(["paused", false]);

  const approve = () => decide(agent, run_id, pending[0]?.id ?? "", { approve: true });
  expect([(await approve()).answer, existsSync(note)]).toEqual(["Saved.", true]);
  await expect(approve()).rejects.toThrow("has ended");
});

test("a failed run goes on where it stopped", async () => {
  const model: Scripted = new Scripted(() => {
    if (model.requests.length === 2) throw ModelError.free("down", "never");
    return model.requests.length === 1 ? READ_LONG_FILE : saying("At noon.");
  });
  const agent = await agentOf(partsWith(model, withLongFile()));
  const failed = await agent.answer("the goal");
  expect(failed.status).toBe("failed");

  expect((await resume(agent, failed.run_id)).status).toBe("ok");
  expect([model.requests.length, lastResults(model).length]).toEqual([3, 1]);
});

test("one signal cancels many runs, and they leave nothing on it", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const model: Scripted = new Scripted(() => {
    if (model.requests.length === 20) controller.abort();
    return new Promise(() => {});
  });
  const agent = await agentOf(partsWith(model));

  const outcomes = await Promise.all(
    Array.from({ length: 20 }, () => agent.answer("Go", { signal })),
  );
  expect(new Set(outcomes.map(({ status }) => status))).toEqual(new Set(["cancelled"]));
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test("a follow-up knows the earlier conversation", async () => {
  const model = inOrder(saying("At noon."), saying("At six."));
  const agent = await agentOf(partsWith(model));

  const first = await agent.answer("When?");
  await agent.answer("And back?", { after: first.run_id });
  expect(model.requests[1]?.texts).toEqual(["When?", "And back?"]);
});

test("a conversation past the window is summarised", async () => {
  const model = new Scripted(({ texts, results }) => {
    const has = (part: string) => texts.some((text) => text.includes(part));
    if (has(prompts.SUMMARY_REQUEST)) return saying("It leaves at noon.");
    if (has("It leaves at noon.")) return saying("At noon.");
    if (results.length === 0) return READ_LONG_FILE;
    throw ModelError.free("too long", "shortened");
  });

  expect((await answer(partsWith(model, withLongFile()))).answer).toBe("At noon.");
});
