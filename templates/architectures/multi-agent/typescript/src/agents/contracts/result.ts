/**
 * From a worker to the lead. A worker's conversation never crosses: that is what keeps the lead's
 * context small.
 */

import { z } from "zod";
import type { Usage } from "../../agent/budget/usage.js";
import type { Dollars } from "../../agent/money.js";
import type { Status } from "../../agent/outcome.js";

/** The tool by which a worker ends, with a `Report`. */
export const SUBMIT_REPORT = "submit_report";

export const reportSchema = z.strictObject({
  summary: z.string(),
  citations: z
    .array(z.string())
    .default([])
    .describe("Paths or other sources, as your tools gave them."),
});

export type Report = z.infer<typeof reportSchema>;

export interface WorkerResult {
  task_id: string;
  worker_id: string;
  status: Status;
  summary: string;
  citations: string[];
  usage: Usage;
  cost_usd: Dollars | null;
  steps: number;
  error: string | null;
}

/** Others can build on it, even if a cap cut it short. */
export function hasReport({ status }: WorkerResult): boolean {
  return status === "ok" || status === "partial";
}
