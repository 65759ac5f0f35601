import type { AgentConfig } from "../config.js";
import { connectAnthropic } from "./anthropic.js";
import { connectOpenAi } from "./openai.js";
import type { Model } from "./types.js";

/** Loads only the SDK in use, and only now: importing one is most of the start-up time. */
export function connectModel(config: AgentConfig, role: string): Promise<Model> {
  const connect = config.provider === "anthropic" ? connectAnthropic : connectOpenAi;
  return connect(config.endpoint(role), config);
}
