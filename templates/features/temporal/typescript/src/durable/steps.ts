/** The lead's steps, as attempts in other processes that the run's one ledger pays for. */

import { addUsage, type Ledger, NO_USAGE, type Usage } from "../agent/ledger.js";
import type { Ending, RunRecord } from "../agent/outcome.js";
import { messageOf } from "../agent/text.js";
import type { Steps } from "../agents/orchestrator/conduct.js";
import { failedResult } from "../agents/orchestrator/findings.js";
import type { Activities, Grant, Receipt, RunInput } from "./protocol.js";

const ATTEMPTS = 3;
// A lost attempt costs its whole grant, so the lead gets only a part of what is left.
const PLANNING_PART = 1 / 3;
const SYNTHESIS_PART = 1 / 2;

export function durableSteps(
  activities: Activities,
  { goal, limits }: RunInput,
  run: RunRecord,
  isCancelled: () => boolean,
): Steps {
  async function attempt<T>(
    ledger: Ledger,
    tokens: number,
    activity: (grant: Grant) => Promise<Receipt<T>>,
  ): Promise<Receipt<T>> {
    if (isCancelled()) return { usage: NO_USAGE, interrupted: true, error: "cancelled" };
    const worstCase = { input_tokens: tokens, output_tokens: 0 };
    const settle = ledger.reserve(worstCase);
    const receipt = await activity({ runId: run.id, limits, tokens }).catch(
      (cause): Receipt<T> => ({
        usage: worstCase,
        interrupted: true,
        error: `the attempt was lost: ${messageOf(cause.cause ?? cause)}`,
      }),
    );
    settle(receipt.usage);
    if (receipt.overrun) ledger.halt(receipt.overrun);
    if (receipt.offline) run.offline = true;
    return receipt;
  }

  const mayRetry = (receipt: Receipt<unknown>, attempts: number) =>
    receipt.interrupted && attempts < ATTEMPTS && !isCancelled();

  async function leadStep<T>(
    ledger: Ledger,
    tokensOf: (available: number) => number,
    activity: (grant: Grant) => Promise<Receipt<T>>,
  ): Promise<T | Ending> {
    for (let attempts = 1; ; attempts += 1) {
      const tokens = Math.min(ledger.available, Math.floor(tokensOf(ledger.available)));
      const receipt = await attempt(ledger, tokens, activity);
      if (mayRetry(receipt, attempts)) continue;
      if ("value" in receipt) return receipt.value;
      return { status: isCancelled() ? "cancelled" : "failed", answer: "", error: receipt.error };
    }
  }

  const briefs = new Map<string, { attempts: number; usage: Usage; retry: boolean }>();
  /** What the lead set aside for synthesis, which an attempt gets if that much is left. */
  let synthesisTokens = 0;
  return {
    isCancelled,
    async plan(ledger) {
      const plan = await leadStep(
        ledger,
        (left) => left * PLANNING_PART,
        (grant) => activities.plan(grant, goal),
      );
      if ("tasks" in plan) synthesisTokens = plan.synthesisTokens;
      return plan;
    },
    async work(task, share) {
      const receipt = await attempt(share, share.available, (grant) =>
        activities.work(grant, task),
      );
      const before = briefs.get(task.task_id);
      const attempts = (before?.attempts ?? 0) + 1;
      const usage = addUsage(before?.usage ?? NO_USAGE, receipt.usage);
      briefs.set(task.task_id, { attempts, usage, retry: mayRetry(receipt, attempts) });
      return "value" in receipt
        ? { ...receipt.value, usage }
        : failedResult(task, usage, receipt.error);
    },
    needsRetry: (task) => briefs.get(task.task_id)?.retry ?? false,
    synthesize: (findings, ledger) =>
      leadStep(
        ledger,
        (left) => Math.max(left * SYNTHESIS_PART, synthesisTokens),
        (grant) => activities.synthesize(grant, goal, findings),
      ),
  };
}
