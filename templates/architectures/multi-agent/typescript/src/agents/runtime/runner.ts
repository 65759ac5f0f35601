/** The one way from the team to the tool loop. */

import type { AgentConfig } from "../../agent/config.js";
import type { Job, JobContext, JobResult } from "../../agent/job.js";
import { quoteJob, runLoop } from "../../agent/loop.js";
import { openSession, type SessionOptions } from "../../agent/session.js";
import type { ToolDefinition } from "../../agent/tools/types.js";
import { teamStandIn } from "./offline.js";

/**
 * Runs the planner, each worker and the synthesizer. Pass your own to `runLead` to use another
 * framework; the ceiling then holds as long as it reserves from the ledger before each request.
 */
export interface AgentRunner {
  readonly tools: readonly Pick<ToolDefinition, "name" | "effect">[];
  /** The fewest tokens with which `run` can do a job. */
  quote(job: Job): number;
  run<T>(job: Job<T>, context: JobContext): Promise<JobResult<T>>;
}

export interface RunnerOptions extends SessionOptions {
  offline?: boolean;
}

/** Lends `work` a runner on the project's own tool loop, and releases its tools afterwards. */
export async function withLoopRunner<T>(
  config: AgentConfig,
  options: RunnerOptions,
  work: (runner: AgentRunner) => Promise<T>,
): Promise<T> {
  const model = options.offline ? teamStandIn : options.model;
  const session = await openSession(config, { ...options, model });
  try {
    return await work({
      tools: session.toolbox.tools,
      quote: (job) => quoteJob(session, job),
      run: (job, context) => runLoop(session, job, context),
    });
  } finally {
    await session.close();
  }
}
