/** What the lead sends to a worker. */

import { z } from "zod";

export const SUBMIT_PLAN = "submit_plan";

export function planSchema(workers: readonly string[]) {
  const brief = z.strictObject({
    worker: z.enum(workers, {
      error: ({ input }) => `unknown worker ${input}; choose from ${workers.join(", ")}`,
    }),
    objective: z.string().refine((text) => text.trim() !== "", "must not be blank"),
    output_format: z.string(),
    tools: z.array(z.string()),
    boundaries: z.array(z.string()),
  });
  return z.strictObject({ tasks: z.array(brief).min(1, "needs at least one task") });
}

export type Brief = z.infer<ReturnType<typeof planSchema>>["tasks"][number];

/** All that a worker knows: it sees neither the goal nor the other briefs. */
export interface WorkerTask extends Brief {
  task_id: string;
}

export interface DroppedBrief {
  worker: string;
  objective: string;
  reason: string;
}
