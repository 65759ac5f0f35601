import { resolve } from "node:path";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";
import { expect, test } from "vitest";
import { Ledger } from "../agent/ledger.js";
import { environment } from "../agent/tests/support.js";
import { loadTeamConfig } from "../agents/config.js";
import { conduct } from "../agents/orchestrator/conduct.js";
import { failedResult } from "../agents/orchestrator/findings.js";
import { brief } from "../agents/tests/support.js";
import type { Activities } from "./protocol.js";
import { durableSteps } from "./steps.js";

const usage = { input_tokens: 900, output_tokens: 100 };
const receipt = <T>(value: T) => ({ value, usage, interrupted: false });

/** A run of two briefs on shares of 20,000 tokens, of which the first is lost `losses` times. */
async function runLosing(losses: number, budget: number) {
  const tasks = ["task-1", "task-2"].map((task_id) => ({ ...brief(task_id), task_id }));
  const attempts: string[] = [];
  const activities: Activities = {
    plan: async () => receipt({ tasks, dropped: [], leastShare: 10_000, synthesisTokens: 5_000 }),
    async work(_grant, task) {
      attempts.push(task.task_id);
      if (task.task_id === "task-1" && losses-- > 0) throw new Error("heartbeat timed out");
      return receipt({ ...failedResult(task, usage, ""), status: "ok" as const, error: null });
    },
    synthesize: async () => receipt({ status: "ok" as const, answer: "The answer", error: null }),
  };
  const { limits } = loadTeamConfig(environment({ AGENTS_WORKER_TOKEN_BUDGET: "20000" }));
  const ledger = new Ledger(budget);
  const run = { id: "a-run", startedAt: 0, ledger, offline: false };
  const steps = durableSteps(
    activities,
    { goal: "A goal", limits, heartbeatSeconds: 1 },
    run,
    () => false,
  );
  return { ending: await conduct(steps, ledger, limits), spent: ledger.spent, attempts };
}

test("a lost attempt costs its whole share, and only that brief runs again", async () => {
  const { ending, spent, attempts } = await runLosing(1, 100_000);

  expect(ending.status).toBe("ok");
  expect(attempts).toEqual(["task-1", "task-2", "task-1"]);
  expect(spent).toBe(20_000 + 4 * 1_000);
});

test("retries stop when the tokens do, and leave synthesis its own", async () => {
  const { ending, spent, attempts } = await runLosing(3, 50_000);

  expect(ending).toMatchObject({ status: "partial", answer: "The answer" });
  expect(attempts).toEqual(["task-1", "task-2", "task-1"]);
  expect(spent).toBe(2 * 20_000 + 3 * 1_000);
});

test("the workflow imports nothing that its sandbox forbids", { timeout: 120_000 }, async () => {
  const workflowsPath = resolve("src/durable/workflow.ts");
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger("ERROR") });

  expect(code).toContain("teamRun");
});
