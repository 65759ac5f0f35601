/** What a kind of worker is. */

import type { ToolDefinition } from "../../agent/tools/types.js";

export interface WorkerRole {
  name: string;
  /** The planner chooses workers by this. */
  purpose: string;
  prompt: string;
  /** If absent, every tool that only reads. One that writes must be listed. */
  tools?: readonly string[];
}

/** Names the worker's model and key settings, and its lines in the trace. */
export function modelRole(worker: WorkerRole): string {
  return `${worker.name}-worker`;
}

/** The name of the worker whose model role this is, if it is a worker's. */
export function workerIn(role: string): string | undefined {
  return /^(.+)-worker$/.exec(role)?.[1];
}

export function allows(worker: WorkerRole, tool: ToolDefinition): boolean {
  return worker.tools?.includes(tool.name) ?? tool.effect === "read";
}

/** The first tool in its list that does not exist. */
export function unknownTool(
  worker: WorkerRole,
  exists: (name: string) => boolean,
): string | undefined {
  return worker.tools?.find((name) => !exists(name));
}
