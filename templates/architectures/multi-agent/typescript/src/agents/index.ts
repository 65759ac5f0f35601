/** The public surface of the team. */

export { loadTeamConfig, type TeamConfig, type TeamLimits } from "./config.js";
export type { WorkerResult } from "./contracts/result.js";
export type { WorkerTask } from "./contracts/task.js";
export { type LeadOptions, type RunOutcome, runLead, TEAM_ROLES } from "./orchestrator/index.js";
export { type AgentRunner, withLoopRunner } from "./runtime/runner.js";
