import { BlockList, isIP } from "node:net";
import { z } from "zod";
import {
  count,
  type Environment,
  nonBlank,
  PREFIX,
  SettingsError,
  seconds,
  settingsOf,
} from "../agent/index.js";

export interface ServiceSettings {
  token: string | undefined;
  database: string;
  concurrency: number;
  queueLimit: number;
  runTimeoutSeconds: number;
  bodyLimitBytes: number;
  offline: boolean;
}

const countOrZero = z.union([z.literal("0").transform(Number), count], "must be a whole number");
const flag = z.stringbool({ error: "must be true or false" });

export function readServiceSettings(env: Environment, host: string): ServiceSettings {
  const read = settingsOf(env, "SERVICE");
  const token = read("TOKEN", nonBlank);
  if (token === undefined && !isLoopback(host)) {
    throw new SettingsError(
      `${host} is not a loopback address, so ${PREFIX}_SERVICE_TOKEN must be set`,
    );
  }
  return {
    token,
    database: read("DATABASE", nonBlank) ?? ".data/runs.sqlite3",
    concurrency: read("CONCURRENCY", count) ?? 4,
    queueLimit: read("QUEUE_LIMIT", countOrZero) ?? 64,
    runTimeoutSeconds: read("RUN_TIMEOUT_SECONDS", seconds) ?? 900,
    bodyLimitBytes: read("BODY_LIMIT_BYTES", count) ?? 65_536,
    offline: read("OFFLINE", flag) ?? false,
  };
}

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function isLoopback(host: string): boolean {
  const name = host.replace(/^\[(.*)\]$/, "$1");
  if (!isIP(name)) return name.toLowerCase() === "localhost";
  return loopback.check(name, isIP(name) === 6 ? "ipv6" : "ipv4");
}
