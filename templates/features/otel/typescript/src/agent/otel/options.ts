/** The standard variables. They are read here, since the SDK would not see those of an env file. */

import { unescape as percentDecode } from "node:querystring";
import { type Env, parseCount, SettingsError } from "../environment.js";
import { EXPORT_TIMEOUT_MS, PROJECT } from "./constants.js";

export interface Options {
  url: string;
  headers: Record<string, string>;
  timeoutMs: number;
  resource: Record<string, string>;
  /** The part of all runs that is sent, from 0 to 1. */
  sampled: number;
  hasContent: boolean;
}

interface Variable {
  name: string;
  /** Empty if it is not set. */
  value: string;
}

/** Nothing if no spans are to be sent. */
export function optionsOf(env: Env): Options | undefined {
  const word = (name: string) => named(env, name).value.toLowerCase();
  const exporters = word("OTEL_TRACES_EXPORTER") || "otlp";
  const isOff = word("OTEL_SDK_DISABLED") === "true" || !exporters.includes("otlp");
  const { name, value: endpoint } = ofExporter(env, "ENDPOINT");
  if (isOff || !endpoint) return undefined;
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new SettingsError(`${name} must start with http:// or https://`);
  }
  const protocol = ofExporter(env, "PROTOCOL");
  if (protocol.value && !protocol.value.startsWith("http/")) {
    throw new SettingsError(`${protocol.name} must be http/protobuf, not "${protocol.value}"`);
  }
  const timeout = ofExporter(env, "TIMEOUT");
  const timeoutMs = timeout.value ? parseCount(timeout.value) : EXPORT_TIMEOUT_MS;
  if (!timeoutMs) {
    throw new SettingsError(`${timeout.name} must be a number of milliseconds above 0`);
  }
  const resource = pairs(named(env, "OTEL_RESOURCE_ATTRIBUTES"));
  const service = env.nonEmpty("OTEL_SERVICE_NAME") ?? resource["service.name"] ?? PROJECT;
  const content = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
  return {
    url: name.includes("TRACES") ? endpoint : `${endpoint.replace(/\/+$/, "")}/v1/traces`,
    headers: pairs(ofExporter(env, "HEADERS")),
    timeoutMs,
    resource: { ...resource, "service.name": service },
    sampled: sampled(word("OTEL_TRACES_SAMPLER"), env),
    hasContent: ["true", "span_only", "span_and_event"].includes(content),
  };
}

function named(env: Env, name: string): Variable {
  return { name, value: env.nonEmpty(name) ?? "" };
}

/** The variable for traces alone, or else the one for all signals. */
function ofExporter(env: Env, ending: string): Variable {
  const own = named(env, `OTEL_EXPORTER_OTLP_TRACES_${ending}`);
  return own.value ? own : named(env, `OTEL_EXPORTER_OTLP_${ending}`);
}

function pairs({ name, value }: Variable): Record<string, string> {
  const listed = value.split(",").filter((pair) => pair.trim() !== "");
  const decoded = listed.map((pair) => {
    const equals = pair.indexOf("=");
    if (equals < 0) throw new SettingsError(`${name} must be a list such as a=1,b=2`);
    return [pair.slice(0, equals), pair.slice(equals + 1)].map((it) => percentDecode(it.trim()));
  });
  return Object.fromEntries(decoded);
}

/** A run has no parent, so the `parentbased_` samplers are the plain ones. */
function sampled(sampler: string, env: Env): number {
  const plain = sampler.replace(/^parentbased_/, "");
  if (plain === "" || plain === "always_on") return 1;
  if (plain === "always_off") return 0;
  if (plain !== "traceidratio") {
    throw new SettingsError("OTEL_TRACES_SAMPLER must be always_on or always_off or traceidratio");
  }
  const ratio = Number(env.nonEmpty("OTEL_TRACES_SAMPLER_ARG") ?? 1);
  if (ratio >= 0 && ratio <= 1) return ratio;
  throw new SettingsError("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1");
}
