import { expect, test } from "vitest";
import { loadAgentConfig, runAgent } from "../index.js";
import { type Move, scriptedModel } from "../model/scripted.js";
import type { ModelRequest } from "../model/types.js";
import { EMPTY_REPLY_NUDGE, LAST_TURN_NOTICE } from "../prompts.js";
import { call, environment, lastResults, workspaceWith } from "./support.js";

/** Plays the moves in order, and then repeats the last. */
async function play(moves: Move[], settings?: Record<string, string>) {
  const requests: ModelRequest[] = [];
  const model = scriptedModel((request) => moves[requests.push(request) - 1] ?? moves.at(-1) ?? {});
  const outcome = await runAgent("A goal", {
    config: loadAgentConfig(environment(settings)),
    model,
  });
  return { outcome, requests, lastSent: JSON.stringify(requests.at(-1)?.messages.at(-1)) };
}

test("sends back what a tool returned, and ends with the answer", async () => {
  const { outcome, requests } = await play([call("current_time"), { text: "It is late." }]);

  expect(lastResults(requests[1])[0]?.text).toMatch(/^\d{4}-\d\d-\d\dT/);
  expect(outcome).toMatchObject({ status: "ok", answer: "It is late.", error: null });
});

test("announces the last turn, and stops at the cap", async () => {
  const { outcome, requests, lastSent } = await play([call("current_time")], {
    AGENT_MAX_TURNS: "3",
  });

  expect(requests).toHaveLength(3);
  expect(lastSent).toContain(LAST_TURN_NOTICE);
  expect(outcome.status).toBe("turn-cap");
});

test("uses most of its budget, and never more", async () => {
  const { outcome } = await play([call("read_file", { path: "big.txt" })], {
    AGENT_WORKSPACE: workspaceWith({ "big.txt": "many words\n".repeat(5_000) }),
    AGENT_MAX_TOTAL_TOKENS: "20000",
  });

  expect(outcome.status).toBe("budget-exceeded");
  expect(outcome.tokens_spent).toBeGreaterThan(10_000);
  expect(outcome.tokens_spent).toBeLessThanOrEqual(20_000);
});

test("does not run a call that was cut off", async () => {
  const cutOff: Move = { ...call("list_files", { path: "sr" }), stop: "cut-off" };
  const { requests } = await play([cutOff, { text: "Done" }]);

  expect(requests[1]?.messages[1]).toMatchObject({ calls: [{ input: {} }] });
  expect(lastResults(requests[1])[0]?.text).toContain("cut off");
});

test("keeps a cut-off answer, but does not call it ok", async () => {
  const { outcome } = await play([{ text: "It is", stop: "cut-off" }]);

  expect(outcome).toMatchObject({ status: "failed", answer: "It is" });
});

test("nudges after one empty reply, and fails after two", async () => {
  const { outcome, requests, lastSent } = await play([{ text: " " }]);

  expect(requests[1]?.messages.map(({ role }) => role)).not.toContain("assistant");
  expect(lastSent).toContain(EMPTY_REPLY_NUDGE);
  expect(outcome.status).toBe("failed");
});

test("answers offline by quoting the workspace", async () => {
  const AGENT_WORKSPACE = workspaceWith({ "tides.md": "Tides\nThe moon pulls the tides.\n" });
  const config = loadAgentConfig(environment({ AGENT_WORKSPACE }));
  const { answer } = await runAgent("What pulls the tides?", { config, offline: true });

  expect(answer).toBe(
    'Offline run: no model was used.\n\n- "The moon pulls the tides." (tides.md:2)',
  );
});
