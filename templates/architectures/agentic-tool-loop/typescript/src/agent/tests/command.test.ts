import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { environment, workspaceWith } from "./support.js";

const SLOW = { timeout: 60_000 };

function agent(...args: string[]) {
  const AGENT_WORKSPACE = workspaceWith({ "tides.md": "The moon pulls the tides." });
  return spawnSync(process.execPath, ["--", "scripts/launch.mjs", "src/bin/agent.ts", ...args], {
    env: environment({ AGENT_WORKSPACE }) as NodeJS.ProcessEnv,
    encoding: "utf8",
  });
}

test("the command prints the outcome on stdout and the cost on stderr", SLOW, () => {
  const { status, stdout, stderr } = agent("run", "What pulls the tides?", "--offline", "--json");

  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).answer).toContain("tides.md:1");
  expect(stderr).toMatch(/^ok: \d+ of 200000 tokens/m);
});

test("a missing env file is exit status 2", SLOW, () => {
  const { status, stderr } = agent("run", "A goal", "--offline", "--env-file", "absent.env");

  expect(status).toBe(2);
  expect(stderr).toContain("absent.env");
});
