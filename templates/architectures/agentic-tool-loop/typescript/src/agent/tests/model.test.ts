/** Both protocols, through their real SDKs, against a server on loopback. */

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadAgentConfig, runAgent, type TraceRecord } from "../index.js";
import { environment } from "./support.js";

const KEY = "a-secret-key";

interface Answer {
  status?: number;
  body: unknown;
}

async function runAgainst(provider: string, answers: Answer[]) {
  const requests: { messages: unknown[] }[] = [];
  const server = createServer(async (request, response) => {
    const answer = answers[requests.push((await json(request)) as (typeof requests)[0]) - 1];
    const headers = { "content-type": "application/json", "retry-after-ms": "1" };
    response.writeHead(answer?.status ?? 200, headers).end(JSON.stringify(answer?.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = environment({ AGENT_PROVIDER: provider, AGENT_API_KEY_DEFAULT: KEY });
  const config = loadAgentConfig({ ...env, ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: url });
  const trace: TraceRecord[] = [];
  const outcome = await runAgent("A goal", { config, onTrace: (record) => trace.push(record) });
  return { outcome, requests, turns: trace.filter((record) => record.event === "turn") };
}

function message(stop_reason: string, ...content: object[]): Answer {
  const usage = { input_tokens: 60, cache_read_input_tokens: 40, output_tokens: 10 };
  return { body: { content, stop_reason, usage } };
}

function completion(finish_reason: string, fields: object, completion_tokens = 10): Answer {
  const choices = [{ finish_reason, message: { role: "assistant", ...fields } }];
  return { body: { choices, usage: { prompt_tokens: 100, completion_tokens } } };
}

const refusal = (status: number, text = "no") => ({ status, body: { error: { message: text } } });

const DONE = {
  anthropic: message("end_turn", { type: "text", text: "Done" }),
  openai: completion("stop", { content: "Done" }),
};

describe.each(["anthropic", "openai"] as const)("on %s", (provider) => {
  test("a refusal is free, and an attempt of unknown cost is charged in full", async () => {
    const { outcome, turns } = await runAgainst(provider, [
      refusal(429),
      refusal(500),
      DONE[provider],
    ]);

    const reserved = (turns[1]?.reserved_input ?? 0) + 4096;
    expect(turns.map(({ charged }) => charged)).toEqual([0, reserved, 110]);
    expect(outcome).toMatchObject({ status: "ok", answer: "Done", tokens_spent: reserved + 110 });
  });

  test("a bad key is not retried, and not repeated in the error", async () => {
    const { outcome, turns } = await runAgainst(provider, [refusal(401, `bad key ${KEY}`)]);

    expect(turns).toHaveLength(1);
    expect(outcome.error).toContain("bad key");
    expect(JSON.stringify([outcome, turns])).not.toContain(KEY);
  });
});

test("Anthropic's thinking goes back untouched", async () => {
  const thinking = { type: "thinking", thinking: "", signature: "signed" };
  const use = { type: "tool_use", id: "a", name: "current_time", input: {} };
  const reply = message("tool_use", thinking, { type: "text", text: "" }, use);
  const { requests } = await runAgainst("anthropic", [reply, DONE.anthropic]);

  expect(requests[1]?.messages.slice(1)).toMatchObject([
    { role: "assistant", content: [thinking, use] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "a" }] },
  ]);
});

test("a stop reason that is not known is not ok", async () => {
  const { outcome } = await runAgainst("anthropic", [
    message("novel", { type: "text", text: "A" }),
  ]);

  expect(outcome).toMatchObject({ status: "failed", error: expect.stringContaining("novel") });
});

test("broken arguments go back as an empty object", async () => {
  const broken = { id: "a", function: { name: "read_file", arguments: '{"path": "a' } };
  const reply = completion("tool_calls", { tool_calls: [broken] });
  const { requests } = await runAgainst("openai", [reply, DONE.openai]);

  expect(requests[1]?.messages.slice(2)).toMatchObject([
    { tool_calls: [{ function: { arguments: "{}" } }] },
    { role: "tool", tool_call_id: "a", content: expect.stringContaining("JSON") },
  ]);
});

test("a server that rejects max_completion_tokens gets max_tokens", async () => {
  const rejection = refusal(400, "unknown field max_completion_tokens");
  const { outcome, requests } = await runAgainst("openai", [rejection, DONE.openai]);

  expect(requests[1]).toHaveProperty("max_tokens", 4096);
  expect(outcome).toMatchObject({ status: "ok", tokens_spent: 110 });
});

test("a server that ignores the output cap ends the run", async () => {
  const { outcome } = await runAgainst("openai", [completion("stop", { content: "Long" }, 50_000)]);

  expect(outcome).toMatchObject({ status: "budget-exceeded", tokens_spent: 50_100 });
});
