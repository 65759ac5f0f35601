import { expect, test } from "vitest";
import { endpointOf } from "../endpoints.js";
import { Agent, configFromEnv } from "../index.js";
import { environment, inOrder, partsWith } from "./support.js";

test.each(["0", "-1", "many", "", "0x10", "1e3"])("the count %j is refused by name", (value) => {
  expect(() => configFromEnv(environment({ AGENT_MAX_TURNS: value }))).toThrow("AGENT_MAX_TURNS");
});

test("a misspelt setting names the nearest", async () => {
  const parts = partsWith(inOrder(), { AGENT_MAX_TURN: 3 });

  await expect(Agent.of(parts)).rejects.toThrow(/AGENT_MAX_TURNS\?$/);
});

test("a key goes only to the server that it was set for", () => {
  const config = configFromEnv(
    environment({ AGENT_API_KEY_DEFAULT: "shared", AGENT_BASE_URL_LOCAL: "http://127.0.0.1:8000" }),
  );

  expect(endpointOf(config, "hosted").key).toBe("shared");
  expect(endpointOf(config, "local").key).toBeUndefined();
});
