export const PLANNER_ROLE = "lead-planner";
export const SYNTHESIZER_ROLE = "lead-synthesizer";

/** A kind of worker that the planner can send briefs to. */
export interface WorkerRole {
  name: string;
  /** What the planner reads to choose this worker. */
  purpose: string;
  prompt: string;
  /** The tools that it may use. If absent, every tool that only reads. */
  tools?: readonly string[];
}

/** The name under which a worker has its model, its key and its lines in the trace. */
export function roleOf(worker: WorkerRole): string {
  return `${worker.name}-worker`;
}
