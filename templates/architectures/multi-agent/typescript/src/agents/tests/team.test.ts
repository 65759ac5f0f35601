import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import type { Script } from "../../agent/model/scripted.js";
import { call, environment, lastResults, workspaceWith } from "../../agent/tests/support.js";
import { SUBMIT_PLAN } from "../contracts/task.js";
import { loadTeamConfig, runLead } from "../index.js";
import { LAST_TURN_NOTICE } from "../prompts.js";
import { brief, GOAL, objectiveOf, report, runTeam } from "./support.js";

const briefs = (...objectives: string[]) => objectives.map((objective) => brief(objective));
const refuse: Script = () => ({ stop: "refused" });
const failOnPears: Script = (request, signal) =>
  objectiveOf(request) === "pears" ? refuse(request, signal) : report("Apples are red");

describe("what makes it a team", () => {
  test("one failure does not end the run", async () => {
    const { outcome } = await runTeam(briefs("pears", "apples"), { worker: failOnPears });

    expect(outcome).toMatchObject({ status: "partial", answer: "The answer" });
    expect(outcome.workers.map(({ status }) => status)).toEqual(["failed", "ok"]);
    expect(outcome.workers[0]?.usage.input_tokens).toBeGreaterThan(0);
  });

  test("failures are named to the synthesizer", async () => {
    const { synthesisPrompts } = await runTeam(briefs("pears", "apples"), { worker: failOnPears });

    expect(synthesisPrompts[0]).toMatch(/task-1.*pears\nThis brief failed/);
    expect(synthesisPrompts[0]).toContain("Apples are red");
  });

  test("fan-out is bounded", async () => {
    let running = 0;
    let peak = 0;
    const { outcome, synthesisPrompts } = await runTeam(briefs("a", " A", "b", "c", "plums"), {
      settings: { AGENTS_FAN_OUT_CAP: "3", AGENTS_WORKER_CONCURRENCY: "2" },
      async worker() {
        running += 1;
        peak = Math.max(peak, running);
        await sleep(5);
        running -= 1;
        return report("Done");
      },
    });

    expect(peak).toBe(2);
    expect(outcome.workers).toHaveLength(3);
    expect(outcome.dropped.map(({ objective }) => objective)).toEqual([" A", "plums"]);
    expect(synthesisPrompts[0]).toContain("plums");
  });

  test("contexts are separate", async () => {
    const { workerRequests, synthesisPrompts } = await runTeam(briefs("pears", "apples"), {
      worker: (request) =>
        request.messages.length === 1 ? call("a_private_detour") : report("Done"),
    });

    expect(workerRequests).toHaveLength(4);
    for (const request of workerRequests) {
      expect(JSON.stringify(request)).not.toContain(GOAL);
      expect(JSON.stringify(request).match(/pears|apples/g)).toHaveLength(1);
    }
    expect(synthesisPrompts[0]).not.toContain("a_private_detour");
  });

  test("tools are scoped", async () => {
    const { workerRequests } = await runTeam([brief("Look", { tools: ["read_file", "shell"] })], {
      worker: (request) => (request.messages.length === 1 ? call("list_files") : report("Done")),
    });

    expect(workerRequests[0]?.tools.map(({ name }) => name)).toEqual([
      "read_file",
      "submit_report",
    ]);
    expect(lastResults(workerRequests[1])).toMatchObject([{ isError: true }]);
  });

  test("all-failed skips synthesis", async () => {
    const { outcome, synthesisPrompts } = await runTeam(briefs("a", "b"), { worker: refuse });

    expect(outcome.status).toBe("failed");
    expect(synthesisPrompts).toEqual([]);
  });
});

describe("the lead", () => {
  test("sends an invalid plan back once, with the reason", async () => {
    const { outcome, plannerRequests } = await runTeam([], {
      planner: () => call(SUBMIT_PLAN, { tasks: [brief("a", { worker: "nobody-at-all" })] }),
    });

    expect(plannerRequests).toHaveLength(2);
    expect(lastResults(plannerRequests[1])[0]?.text).toContain("unknown worker nobody-at-all");
    expect(outcome).toMatchObject({ status: "failed", workers: [] });
  });

  test("refuses a plan whose shares buy too little, before any worker starts", async () => {
    const { outcome, workerRequests } = await runTeam(briefs("a"), {
      settings: { AGENTS_WORKER_TOKEN_BUDGET: "2000" },
    });

    expect(outcome.status).toBe("budget-exceeded");
    expect(outcome.error).toContain("WORKER_TOKEN_BUDGET");
    expect(workerRequests).toEqual([]);
  });

  test("answers with the summaries when synthesis fails", async () => {
    const { outcome } = await runTeam(briefs("pears"), { synthesizer: refuse });

    expect(outcome.status).toBe("partial");
    expect(outcome.answer).toContain("Found pears");
  });

  test("reports a cancelled run with its cost", async () => {
    const controller = new AbortController();
    const { outcome, synthesisPrompts } = await runTeam(briefs("a", "b"), {
      signal: controller.signal,
      worker() {
        controller.abort();
        return new Promise(() => undefined);
      },
    });

    expect(outcome.status).toBe("cancelled");
    expect(outcome.workers[0]?.usage.input_tokens).toBeGreaterThan(0);
    expect(synthesisPrompts).toEqual([]);
  });

  test("answers offline from the workspace, with citations", async () => {
    const AGENT_WORKSPACE = workspaceWith({ "tides.md": "The moon pulls the tides.\n" });
    const config = loadTeamConfig(environment({ AGENT_WORKSPACE }));
    const outcome = await runLead("Why are there tides?", { config, offline: true });

    expect(outcome.answer).toMatch(/^Offline run: no model was used\./);
    expect(outcome.answer).toContain("The moon pulls the tides.");
    expect(outcome.workers[0]?.citations).toEqual(["tides.md:1"]);
  });
});

describe("a worker", () => {
  test("keeps only the citations that its tools back", async () => {
    const { outcome, trace } = await runTeam(briefs("Read"), {
      settings: { AGENT_WORKSPACE: workspaceWith({ "a.md": "See b.md", "b.md": "Unread" }) },
      worker: (request) =>
        request.messages.length === 1
          ? call("read_file", { path: "a.md" })
          : report("Done", ["./a.md:1", "b.md"]),
    });

    expect(outcome.workers[0]?.citations).toEqual(["./a.md:1"]);
    expect(trace).toContainEqual(expect.objectContaining({ citation: "b.md", task_id: "task-1" }));
  });

  test("can always afford its report, however much it reads", async () => {
    const { outcome } = await runTeam(briefs("Read"), {
      settings: {
        AGENT_WORKSPACE: workspaceWith({ "big.txt": "many words\n".repeat(5_000) }),
        AGENTS_WORKER_TOKEN_BUDGET: "14000",
      },
      worker: (request) =>
        JSON.stringify(request.messages).includes(LAST_TURN_NOTICE)
          ? report("Done")
          : call("read_file", { path: "big.txt" }),
    });

    expect(outcome.workers).toMatchObject([{ status: "ok", summary: "Done" }]);
  });
});
