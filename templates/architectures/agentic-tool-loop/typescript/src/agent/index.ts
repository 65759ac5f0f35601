/**
 * One agent that calls tools in a loop, under a hard ceiling.
 *
 * `setup`, `prompts`, `sandbox` and `tools/` are yours. To read the machinery, start at `loop.ts`.
 * The page in `docs/architecture/` has the map and the rules.
 */

export type { Usage } from "./budget/usage.js";
export { AGENT_ROLE, type AgentConfig, configFromEnv, loadAgentConfig } from "./config.js";
export { Env, SettingsError, variable } from "./environment.js";
export type { JournalRecord, RunEvent } from "./events.js";
export type { Job } from "./job.js";
export { decide, type Engine, type NewRun, resume } from "./lifecycle.js";
export { calling, callingAll, type Reply, saying } from "./messages.js";
export { type Model, ModelError, type ModelRequest, Scripted } from "./model/index.js";
export type { Finished, Outcome, Status } from "./outcome.js";
export { Parts } from "./parts.js";
export type { Run } from "./run.js";
export { setup } from "./setup.js";
export { Agent, type AgentOptions, runAgent } from "./single.js";
export type { Verdict } from "./store/index.js";
export { messageOf } from "./text.js";
export { defineTool, type ToolContext, type ToolDefinition } from "./tools/types.js";
export { type Sink, setTraceSink, type TraceRecord, type TraceSink } from "./trace.js";
