/** What carries out the jobs of the lead and the workers: the one way to the loop and the model. */

import type { AgentConfig } from "../../agent/config.js";
import type { Job } from "../../agent/job.js";
import { runLoop } from "../../agent/loop.js";
import { Scripted } from "../../agent/model/scripted.js";
import type { Finished } from "../../agent/outcome.js";
import type { Parts } from "../../agent/parts.js";
import type { Run } from "../../agent/run.js";
import { openRuntime, type Runtime } from "../../agent/runtime.js";
import { setup } from "../../agent/setup.js";
import { limitsFromEnv } from "../config.js";
import { workerIn } from "../contracts/role.js";
import { offlineTeam } from "./offline.js";

/**
 * Carries out one job for the lead or a worker. Implement it to bring an agent of your own. The
 * ceiling holds only if a runner reserves from `run.ledger` before each request.
 */
export interface AgentRunner {
  run(job: Job, run: Run): Promise<Partial<Finished>>;
}

/** Runs jobs in this project's tool loop. */
export function loopRunner(runtime: Runtime): AgentRunner {
  return { run: (job, run) => runLoop(runtime, job, run) };
}

/** Lends `work` such a runner with a model for each of `roles`, and closes it afterwards. */
export async function withLoopRunner<T>(
  config: AgentConfig,
  options: { roles: readonly string[]; offline?: boolean; signal?: AbortSignal },
  work: (runner: AgentRunner) => Promise<T>,
): Promise<T> {
  const { roles, offline = config.offline, signal } = options;
  signal?.throwIfAborted();
  const mostBriefs = limitsFromEnv(config.env).fan_out_cap;
  const parts = await setup({ ...config, offline });
  const runtime = await parts.closeIfFails(connect(parts, roles, mostBriefs, true));
  try {
    return await work(loopRunner(runtime));
  } finally {
    await runtime.close();
  }
}

/** The runtime for `roles`. Offline, it plans up to `mostBriefs` for the workers among them. */
export function connect(
  parts: Parts,
  roles: readonly string[],
  mostBriefs: number,
  needsModel: boolean,
): Promise<Runtime> {
  if (!needsModel) parts.model ??= Scripted.byRole({});
  const workers = roles.flatMap((role) => workerIn(role) ?? []);
  return openRuntime(parts, roles, offlineTeam(workers, mostBriefs));
}
