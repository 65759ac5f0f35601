/** What a worker sends back to the lead. */

import { z } from "zod";
import type { Usage } from "../../agent/ledger.js";

export const SUBMIT_REPORT = "submit_report";

export const reportSchema = z.strictObject({
  summary: z.string().refine((text) => text.trim() !== "", "must not be blank"),
  citations: z.array(z.string()).default([]),
});

export type Report = z.infer<typeof reportSchema>;

/** Never the worker's conversation: keeping that from the lead is what a team is for. */
export interface WorkerResult {
  task_id: string;
  worker_id: string;
  status: "ok" | "budget-exceeded" | "failed";
  summary: string;
  citations: string[];
  usage: Usage;
  steps: number;
  error: string | null;
}
