import { expect, test } from "vitest";
import { calling, ModelError, type ModelRequest, saying } from "../../agent/index.js";
import { SUBMIT_PLAN } from "../contracts/task.js";
import { brief, GOAL, objectiveOf, report, runTeam } from "./support.js";

test("a worker sees only the reports that its brief needs", async () => {
  const tasks = [brief("first"), brief("second"), brief("third", { needs: [1] })];
  const { outcome, workerRequests } = await runTeam(tasks);

  expect(outcome.status).toBe("ok");
  const input = workerRequests.find(({ taskId }) => taskId === "task-3")?.texts[0];
  expect(input).toContain("Found first");
  expect(input).not.toContain("Found second");
  expect(input).not.toContain(GOAL);
});

test("a citation that no tool backs is removed", async () => {
  const worker = () => report("Found it", ["never-opened.md"]);
  const { outcome } = await runTeam([brief("first")], { worker });

  expect(outcome.workers).toMatchObject([{ summary: "Found it", citations: [] }]);
});

test("a failed worker takes only its dependants with it", async () => {
  const worker = (request: ModelRequest) => {
    if (objectiveOf(request) === "fail") throw ModelError.free("the server said no", "never");
    return report("Found it");
  };
  const tasks = [brief("fail"), brief("second"), brief("third", { needs: [1] })];
  const { outcome } = await runTeam(tasks, { worker });

  expect(outcome).toMatchObject({
    status: "partial",
    answer: "The answer",
    workers: [{ status: "failed" }, { status: "ok" }],
    dropped: [{ objective: "third" }],
  });
});

test("briefs past the cap are dropped", async () => {
  const tasks = ["a", "b", "c", "d"].map((objective) => brief(objective));
  const { outcome, synthesizerRequests } = await runTeam(tasks);

  expect([outcome.workers.length, outcome.dropped.length]).toEqual([3, 1]);
  expect(synthesizerRequests[0]?.offers(SUBMIT_PLAN)).toBe(false);
});

test("a plan with no briefs is answered directly", async () => {
  const { outcome } = await runTeam([]);

  expect(outcome).toMatchObject({ status: "ok", workers: [] });
});

test("further rounds end at the cap", async () => {
  const tasks = [brief("more")];
  const synthesizer = (request: ModelRequest) =>
    request.offers(SUBMIT_PLAN) ? calling(SUBMIT_PLAN, { tasks }) : saying("The answer");
  const { outcome } = await runTeam(tasks, { synthesizer });

  expect([outcome.status, outcome.workers.length]).toEqual(["ok", 3]);
});

test("a plan that cannot be paid starts no worker", async () => {
  const settings = { AGENTS_WORKER_TOKEN_BUDGET: 1_000 };
  const { outcome } = await runTeam([brief("first")], { settings });

  expect(outcome).toMatchObject({ status: "budget-exceeded", workers: [] });
});

test("the offline team answers", async () => {
  const { outcome } = await runTeam([], { offline: true });

  expect(outcome.status).toBe("ok");
  expect(outcome.answer).toMatch(/^Offline run/);
});
