import { join } from "node:path";
import { inspect } from "node:util";
import { expect, test, vi } from "vitest";
import { loadAgentConfig, PREFIX, readEnvironment } from "../config.js";
import { environment, workspaceWith } from "./support.js";

test.each([
  ["AGENT_MAX_TURNS", "0"],
  ["AGENT_MAX_TURNS", ""],
  ["AGENT_MAX_TOTAL_TOKENS", "1e3"],
  ["AGENT_TOOL_TIMEOUT_SECONDS", "soon"],
  ["AGENT_SANDBOX_MODE", "yes"],
  ["AGENT_MODEL_DEFAULT", " "],
  ["AGENT_WORKSPACE", "no/such/folder"],
])("%s=%j is refused by name", (name, value) => {
  expect(() => loadAgentConfig(environment({ [name]: value }))).toThrow(`${PREFIX}_${name}`);
});

test("a role's own model and key come before the defaults, and keys never show", () => {
  const config = loadAgentConfig(
    environment({
      AGENT_MODEL_DEFAULT: "small",
      AGENT_MODEL_LEAD_PLANNER: "large",
      AGENT_API_KEY_DEFAULT: "shared-secret",
      AGENT_API_KEY_LEAD_PLANNER: "planner-secret",
    }),
  );

  expect(config.endpoint("lead-planner")).toMatchObject({
    model: "large",
    apiKey: "planner-secret",
  });
  expect(config.endpoint("other")).toMatchObject({ model: "small", apiKey: "shared-secret" });
  expect(inspect(config)).not.toContain("secret");
  expect(config.scrub("bad key planner-secret")).toBe("bad key [key]");
});

test("with no key and no server, the error names the variable and --offline", () => {
  expect(() => loadAgentConfig(environment()).endpoint("any")).toThrow(/_API_KEY.*--offline/);
});

test("the real environment wins over an env file", ({ onTestFinished }) => {
  vi.stubEnv("SECOND", "real");
  onTestFinished(() => void vi.unstubAllEnvs());
  const folder = workspaceWith({ env: '\ufeffexport FIRST="$HOME"\r\nSECOND=file\r\n' });

  const { FIRST, SECOND } = readEnvironment(join(folder, "env"));
  expect([FIRST, SECOND]).toEqual(["$HOME", "real"]);
});
