/** The public surface of the tool loop. */

export { type AgentOptions, runAgent } from "./agent.js";
export {
  AGENT_ROLE,
  type AgentConfig,
  count,
  type Environment,
  loadAgentConfig,
  nonBlank,
  PREFIX,
  parseSetting,
  readEnvironment,
  SettingsError,
  seconds,
  settingsOf,
} from "./config.js";
export { Ledger, type Usage } from "./ledger.js";
export type { Model } from "./model/types.js";
export type { Outcome, Status } from "./outcome.js";
export type { RunOptions } from "./run.js";
export { describeIssues } from "./schema.js";
export { messageOf } from "./text.js";
export { defineTool, type ToolDefinition } from "./tools/types.js";
export { setTraceSink, type TraceRecord, type TraceSink } from "./trace.js";
