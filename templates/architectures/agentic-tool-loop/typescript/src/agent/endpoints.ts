/** Each role's server, model, key and effort. */

import {
  type AgentConfig,
  DEFAULT_MODELS,
  PROVIDERS,
  type Provider,
  roleSetting,
} from "./config.js";
import { type Env, SettingsError, variable } from "./environment.js";

const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

export type Api = "Messages" | "ChatCompletions" | "Responses";

/** It holds a key, so it is never printed. */
export interface Endpoint {
  api: Api;
  url: string;
  /** The variable that sets `url`. */
  urlVariable: string;
  model: string;
  key: string | undefined;
  /** Set if the server needs a key and there is none: the variables that could give one. */
  missingKey: string | undefined;
  effort: string | undefined;
}

const ANTHROPIC = {
  url: "https://api.anthropic.com",
  urlVariable: "ANTHROPIC_BASE_URL",
  keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  model: DEFAULT_MODELS.anthropic,
};

const OPENAI = {
  url: "https://api.openai.com/v1",
  urlVariable: "OPENAI_BASE_URL",
  keyVariables: ["OPENAI_API_KEY"],
  model: DEFAULT_MODELS.openai,
};

/** Whether a variable is one of those that hold a model's key. */
export function isKeyVariable(name: string): boolean {
  const isStandard = [ANTHROPIC, OPENAI].some(({ keyVariables }) => keyVariables.includes(name));
  return isStandard || name.startsWith(variable("AGENT_API_KEY_"));
}

export function endpointOf(config: AgentConfig, role: string): Endpoint {
  const { env } = config;
  const own = (setting: string) => roleSetting(setting, role);
  const provider = env.choice(own("AGENT_PROVIDER"), PROVIDERS) ?? config.provider;
  const vendor = vendorOf(provider);

  const address = (name: string) => env.nonEmpty(name)?.replace(/\/+$/, "");
  const sharedUrl = address(vendor.urlVariable) ?? vendor.url;
  const ownUrlVariable = variable(own("AGENT_BASE_URL"));
  const ownUrl = address(ownUrlVariable);
  const url = ownUrl ?? sharedUrl;

  // A key goes only to the server that it was set for.
  const keyVariables = [variable(own("AGENT_API_KEY"))];
  if (url === sharedUrl) {
    if (vendor === vendorOf(config.provider)) keyVariables.push(variable("AGENT_API_KEY_DEFAULT"));
    keyVariables.push(...vendor.keyVariables);
  }
  const key = firstKey(env, keyVariables);

  const sharedModel = env.text("AGENT_MODEL_DEFAULT");
  const sharedEffort = env.choice("AGENT_EFFORT_DEFAULT", EFFORTS);
  return {
    api: apiOf(provider, url),
    url,
    urlVariable: ownUrl === undefined ? vendor.urlVariable : ownUrlVariable,
    model: env.text(own("AGENT_MODEL")) ?? sharedModel ?? vendor.model,
    key,
    missingKey: url === vendor.url && !key ? keyVariables.join(" or ") : undefined,
    effort: env.choice(own("AGENT_EFFORT"), EFFORTS) ?? sharedEffort,
  };
}

function vendorOf(provider: Provider): typeof ANTHROPIC {
  return provider === "anthropic" ? ANTHROPIC : OPENAI;
}

function apiOf(provider: Provider, url: string): Api {
  if (provider === "anthropic") return "Messages";
  return provider === "openai" && url !== OPENAI.url ? "ChatCompletions" : "Responses";
}

function firstKey(env: Env, variables: readonly string[]): string | undefined {
  for (const name of variables) {
    const key = env.nonEmpty(name);
    if (key === undefined) continue;
    if (!/^[!-~]+$/.test(key)) throw new SettingsError(`${name} holds a character that no key has`);
    return key;
  }
  return undefined;
}
