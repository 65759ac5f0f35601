/**
 * A team: a lead plans, workers with separate contexts report, and the lead writes the answer.
 *
 * `config`, `prompts` and `workers/` are yours. To read the machinery, start at
 * `orchestrator/lead.ts`. The page in `docs/architecture/` has the rules.
 */

export {
  limitsFromEnv,
  loadTeamConfig,
  PLANNER_ROLE,
  SYNTHESIZER_ROLE,
  type TeamConfig,
  type TeamLimits,
} from "./config.js";
export type { WorkerResult } from "./contracts/result.js";
export type { WorkerTask } from "./contracts/task.js";
export {
  type LeadOptions,
  type RunOutcome,
  runLead,
  TEAM_ROLES,
  Team,
} from "./orchestrator/index.js";
export { type AgentRunner, withLoopRunner } from "./runtime/runner.js";
