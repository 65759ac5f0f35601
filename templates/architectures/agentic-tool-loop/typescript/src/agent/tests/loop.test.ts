import { expect, test } from "vitest";
import { callingAll, saying } from "../index.js";
import * as prompts from "../prompts.js";
import {
  answer,
  inOrder,
  lastResults,
  partsWith,
  READ_LONG_FILE,
  reader,
  withLongFile,
} from "./support.js";

test("a result goes back to the model", async () => {
  const model = inOrder(READ_LONG_FILE, saying("At noon."));

  const outcome = await answer(partsWith(model, withLongFile()));
  expect(outcome).toMatchObject({ status: "ok", answer: "At noon." });
  expect(lastResults(model)[0]).toMatch(/^The ferry leaves/);
});

test("a bad call goes back as an error", async () => {
  const calls = callingAll([
    ["no_such_tool", {}],
    ["read_file", { path: 1 }],
  ]);
  const model = inOrder(calls, saying("Sorry."));

  expect((await answer(partsWith(model))).status).toBe("ok");
  expect(lastResults(model)[0]).toMatch(/^Error: unknown tool/);
  expect(lastResults(model)[1]).toMatch(/^Error: invalid arguments/);
});

test("an empty reply is forgiven once", async () => {
  const model = inOrder(saying(""), saying(""));

  expect((await answer(partsWith(model))).status).toBe("failed");
  expect(model.requests[1]?.texts).toContain(prompts.EMPTY_REPLY);
});

test("an answer that the turn cap forced is partial", async () => {
  const outcome = await answer(partsWith(reader(), withLongFile({ AGENT_MAX_TURNS: 3 })));

  expect(outcome).toMatchObject({ status: "partial", answer: "At noon." });
  expect(outcome.error).toContain("AGENT_MAX_TURNS");
});
