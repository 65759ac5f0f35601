/** The last step: from the reports to one answer. */

import type { Job } from "../../agent/job.js";
import { type Ledger, NO_USAGE } from "../../agent/ledger.js";
import type { Ending } from "../../agent/outcome.js";
import { clipEvenly } from "../../agent/text.js";
import { CITATION_CHAR_LIMIT, MAX_CITATIONS, SYNTHESIZER_MAX_TURNS } from "../config.js";
import { SYNTHESIZER_ROLE } from "../contracts/role.js";
import { SYNTHESIZER_PROMPT } from "../prompts.js";
import { describeFindings, type Findings, failedResult } from "./findings.js";
import { runJob, type Team } from "./team.js";

export async function synthesize(
  team: Team,
  goal: string,
  findings: Findings,
  ledger: Ledger,
): Promise<Ending> {
  const job = clipEvenly(
    findings.workers.map(({ summary }) => summary),
    (summaries) => {
      const workers = findings.workers.map((worker, i) => ({
        ...worker,
        summary: summaries[i] ?? "",
      }));
      return synthesizerJob(goal, { ...findings, workers });
    },
    (candidate) => team.runner.quote(candidate) <= ledger.available,
  );
  const { status, text, error } = await runJob(team, job, ledger);
  return { status, answer: text, error };
}

/** What synthesis needs for the longest reports and the longest answer. */
export function synthesisTokens(team: Team, goal: string, plan: Omit<Findings, "workers">): number {
  const { agent, limits } = team.config;
  const workers = plan.tasks.map((task) => failedResult(task, NO_USAGE, ""));
  const withoutReports = team.runner.quote(synthesizerJob(goal, { ...plan, workers }));
  const longestReport = limits.summaryCharLimit + MAX_CITATIONS * CITATION_CHAR_LIMIT;
  return withoutReports + workers.length * longestReport + agent.maxOutputTokens;
}

function synthesizerJob(goal: string, findings: Findings): Job {
  return {
    role: SYNTHESIZER_ROLE,
    system: SYNTHESIZER_PROMPT,
    prompt: `Goal: ${goal}\n\n${describeFindings(findings)}`,
    tools: [],
    maxTurns: SYNTHESIZER_MAX_TURNS,
  };
}
