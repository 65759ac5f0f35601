/** What the command lines share: arguments, signals, the trace file and the exit status. */

import { appendFileSync, openSync } from "node:fs";
import { resolve } from "node:path";
import { type ParseArgsConfig, parseArgs } from "node:util";
import {
  messageOf,
  type Outcome,
  SettingsError,
  setTraceSink,
  type TraceSink,
} from "../agent/index.js";
import { showProgress } from "./terminal.js";

export const COMMON_FLAGS = {
  offline: { type: "boolean" },
  json: { type: "boolean" },
  verbose: { type: "boolean", short: "v" },
  trace: { type: "string" },
  "env-file": { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

export const COMMON_HELP = `\
  --offline          use a deterministic stand-in instead of a model
  --json             print the outcome as one JSON object
  -v, --verbose      show progress even when not at a terminal
  --trace FILE       append the trace to FILE, as JSON lines
  --env-file FILE    read settings from FILE; the real environment wins
  -h, --help         show this help`;

/** Runs a command and exits: with its own status, or with 2 for bad settings or arguments. */
export async function runCommand(command: (signal: AbortSignal) => Promise<number>): Promise<void> {
  // A package manager runs scripts in the project's folder, but paths are meant from the user's.
  const { INIT_CWD, npm_package_json } = process.env;
  if (INIT_CWD && npm_package_json === resolve("package.json")) process.chdir(INIT_CWD);

  // The handlers stay: Ctrl-C arrives twice, from the terminal and again through npm.
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) {
    process.on(name, () => controller.abort(new Error("the run was cancelled")));
  }
  const streams = [process.stdout, process.stderr];
  // A reader that has gone, as `head` does, is no reason to crash.
  for (const stream of streams) stream.on("error", () => stream.destroy());

  const status = await command(controller.signal).catch((error) => {
    console.error(`error: ${messageOf(error)}`);
    return error instanceof SettingsError ? 2 : 1;
  });
  // Exit even if an abandoned tool still holds a timer or a socket, but not before the output is out.
  await Promise.all(streams.map((stream) => new Promise((done) => stream.write("", done))));
  process.exit(status);
}

export function parseArguments<Flags extends ParseArgsConfig["options"]>(
  flags: Flags,
  help: string,
) {
  try {
    const parsed = parseArgs({ options: flags, allowPositionals: true });
    if ("help" in parsed.values) {
      console.log(help);
      process.exit(0);
    }
    return parsed;
  } catch (error) {
    throw new SettingsError(`${messageOf(error)}\n\n${help}`);
  }
}

/** Splits `COMMAND OPERAND`, given what each command calls its operand, if it takes one. */
export function readCommand(
  positionals: string[],
  operands: Record<string, string | null>,
  help: string,
) {
  const [command = "", ...rest] = positionals;
  const commands = Object.keys(operands);
  if (!commands.includes(command)) {
    throw new SettingsError(`expected a command: ${commands.join(" or ")}\n\n${help}`);
  }
  const name = operands[command];
  const operand = (name && rest.shift()) || "";
  if (name && operand.trim() === "") throw new SettingsError(`the ${name} is missing or blank`);
  if (rest.length > 0) {
    throw new SettingsError(`unexpected argument ${rest[0]}${name ? `: quote the ${name}` : ""}`);
  }
  return { command, operand };
}

/** Sends the trace where the flags ask for it. */
export function startTracing(flags: { trace?: string; verbose?: boolean }): void {
  const sinks: TraceSink[] = [];
  if (flags.verbose || process.stderr.isTTY) sinks.push(showProgress);
  if (flags.trace !== undefined) sinks.push(fileSink(flags.trace));
  setTraceSink((record) => {
    for (const sink of sinks) sink(record);
  });
}

export function exitStatus(...outcomes: Outcome[]): number {
  return outcomes.every((outcome) => outcome.status === "ok") ? 0 : 1;
}

function fileSink(path: string): TraceSink {
  try {
    const file = openSync(path, "a");
    return (record) => appendFileSync(file, `${JSON.stringify(record)}\n`);
  } catch (error) {
    throw new SettingsError(`--trace cannot open ${path}: ${messageOf(error)}`);
  }
}
