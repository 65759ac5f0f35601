/** From the lead to a worker. */

import { z } from "zod";

/** The tool by which the lead hands in briefs. */
export const SUBMIT_PLAN = "submit_plan";

const briefSchema = z
  .strictObject({
    worker: z.string(),
    objective: z.string(),
    output_format: z.string(),
    tools: z.array(z.string()).default([]),
    boundaries: z.array(z.string()).default([]),
    needs: z
      .array(z.int().min(0))
      .default([])
      .describe("The positions, from 1, of earlier briefs in this plan whose reports it needs."),
  })
  .describe("All that one worker is told.");

export const planSchema = z.strictObject({ tasks: z.array(briefSchema) });

export type Brief = z.infer<typeof briefSchema>;

/** The shortest brief that `worker` could be given. */
export function blankBrief(worker: string): Brief {
  return { worker, objective: "", output_format: "", tools: [], boundaries: [], needs: [] };
}

/** A brief that will be run. */
export interface WorkerTask {
  task_id: string;
  brief: Brief;
  /** The ids of the tasks that it waits for. */
  needs: string[];
}

/** A brief that will not. */
export interface DroppedBrief {
  worker: string;
  objective: string;
  reason: string;
}

export function drop({ worker, objective }: Brief, reason: string): DroppedBrief {
  return { worker, objective, reason };
}

/** The id of a run's task, counting from 1 through all rounds. */
export function taskId(number: number): string {
  return `task-${number}`;
}
