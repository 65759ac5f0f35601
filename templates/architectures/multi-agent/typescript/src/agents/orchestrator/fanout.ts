import type { Ledger } from "../../agent/ledger.js";
import type { WorkerTask } from "../contracts/task.js";

/**
 * Runs each task on a share of its own, `concurrency` at a time. All shares are carved out first,
 * so that no worker can spend what a later one needs.
 */
export async function fanOut(
  tasks: readonly WorkerTask[],
  ledger: Ledger,
  tokensEach: number,
  concurrency: number,
  work: (task: WorkerTask, share: Ledger) => Promise<void>,
): Promise<void> {
  const queue = tasks.map((task) => ({ task, share: ledger.share(tokensEach) }));
  const lane = async () => {
    for (let next = queue.shift(); next; next = queue.shift()) {
      await work(next.task, next.share);
      next.share.close();
    }
  };
  await Promise.all(tasks.slice(0, concurrency).map(lane));
}
