import { join } from "node:path";
import { expect, test } from "vitest";
import { ModelError, Scripted } from "../index.js";
import { agentOf, answer, partsWith, reader, withLongFile, workspaceWith } from "./support.js";

const DAY_MS = 24 * 60 * 60 * 1000;

test("the model is warned before the tokens run out", async () => {
  const outcome = await answer(
    partsWith(reader(), withLongFile({ AGENT_MAX_TOTAL_TOKENS: 40_000 })),
  );

  expect(outcome.status).toBe("partial");
  expect(outcome.tokens_spent).toBeGreaterThan(20_000);
  expect(outcome.tokens_spent).toBeLessThanOrEqual(40_000);
});

test("an attempt of unknown cost is charged its worst case", async () => {
  const model = new Scripted(() => {
    throw ModelError.costly("cut", "never");
  });
  const outcome = await answer(partsWith(model));

  expect(outcome.status).toBe("failed");
  expect(outcome.tokens_spent).toBeGreaterThan(model.requests[0]?.allowance ?? Infinity);
});

test("runs share a day's limit until midnight", async () => {
  const folder = workspaceWith({ "prices.json": '{"test-model": {"input": 1, "output": 1}}' });
  const settings = withLongFile({
    AGENT_DAY_LIMIT_USD: 0.05,
    AGENT_MODEL_DEFAULT: "test-model",
    AGENT_MODELS: join(folder, "prices.json"),
    AGENT_STORE: join(folder, "runs.sqlite3"),
  });
  const agent = await agentOf(partsWith(reader(), settings));
  // To just after midnight, so that the real one cannot come in between.
  await agent.runtime.store.advanceClock(DAY_MS - (Date.now() % DAY_MS) + 1000);

  let spent = 0;
  for (let run = 0; run < 20; run += 1) spent += (await agent.answer("the goal")).cost_usd ?? 1;
  expect(spent).toBeGreaterThan(0.04);
  expect(spent).toBeLessThanOrEqual(0.05);
  const refused = await agent.answer("the goal");
  expect(refused.status).toBe("budget-exceeded");
  expect(refused.error).toContain("AGENT_DAY_LIMIT_USD");

  await agent.runtime.store.advanceClock(DAY_MS);
  expect((await agent.answer("the goal")).answer).toBe("At noon.");
}, 30_000);
