/** The limits of the service. Those of a run are the agent's own. */

import { parseCount } from "../agent/environment.js";
import { type Env, SettingsError, variable } from "../agent/index.js";
import { isLoopback } from "./guard.js";

export const RUN_TIMEOUT_SETTING = "SERVICE_RUN_TIMEOUT_SECONDS";

export interface ServiceSettings {
  token: string | undefined;
  concurrency: number;
  /** Runs that may wait, besides those under way. */
  queueLimit: number;
  runTimeoutSeconds: number;
  /** How long requests and calls that are under way get to finish when the service stops. */
  stopGraceSeconds: number;
  bodyLimitBytes: number;
  offline: boolean;
}

export function settingsFromEnv(env: Env, host: string): ServiceSettings {
  const token = env.text("SERVICE_TOKEN");
  if (token === undefined && !isLoopback(host)) {
    const setting = variable("SERVICE_TOKEN");
    throw new SettingsError(`${host} is not a loopback address, so ${setting} must be set`);
  }
  const countOrZero = (text: string) => (text === "0" ? 0 : parseCount(text));
  return {
    token,
    concurrency: env.count("SERVICE_CONCURRENCY") ?? 4,
    queueLimit: env.parse("SERVICE_QUEUE_LIMIT", "a whole number", countOrZero) ?? 64,
    runTimeoutSeconds: env.seconds(RUN_TIMEOUT_SETTING) ?? 900,
    stopGraceSeconds: env.seconds("SERVICE_STOP_GRACE_SECONDS") ?? 5,
    bodyLimitBytes: env.count("SERVICE_BODY_LIMIT_BYTES") ?? 65_536,
    offline: env.choice("SERVICE_OFFLINE", ["true", "false"]) === "true",
  };
}
