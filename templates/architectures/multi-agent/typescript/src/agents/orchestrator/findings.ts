/** What the workers found and what they did not, as one text. */

import type { WorkerResult } from "../contracts/result.js";
import type { DroppedBrief, WorkerTask } from "../contracts/task.js";

export interface Findings {
  tasks: readonly WorkerTask[];
  /** In the order of `tasks`. */
  workers: readonly WorkerResult[];
  dropped: readonly DroppedBrief[];
}

export function describeFindings({ tasks, workers, dropped }: Findings): string {
  const reports = workers.map(({ task_id, worker_id, status, summary, citations, error }, index) =>
    [
      `## ${task_id} (${worker_id}): ${tasks[index]?.objective}`,
      status !== "ok" && `This brief failed: ${error}`,
      summary,
      citations.length > 0 && `Citations: ${citations.join(", ")}`,
    ]
      .filter(Boolean)
      .join("\n"),
  );
  const gaps = dropped.map(
    ({ worker, objective, reason }) => `## dropped (${worker}): ${objective}\nNot run: ${reason}`,
  );
  return [...reports, ...gaps].join("\n\n");
}

/** The result of a worker that left no report. */
export function failedResult(
  task: WorkerTask,
  usage: WorkerResult["usage"],
  error: string,
): WorkerResult {
  const { task_id, worker } = task;
  return {
    task_id,
    worker_id: worker,
    status: "failed",
    summary: "",
    citations: [],
    usage,
    steps: 0,
    error,
  };
}
