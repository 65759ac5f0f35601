/** Reading a command line, and the arguments that the commands have in common. */

import { parseArgs } from "node:util";
import { checkNames, loadAgentConfig, orProjectStore } from "../agent/config.js";
import { parseCount } from "../agent/environment.js";
import { Env, messageOf, type NewRun, type Parts, SettingsError, setup } from "../agent/index.js";

export interface Option {
  help: string;
  /** What the help calls its value. An option with none is a switch. */
  value?: string;
  short?: string;
}

export interface Command {
  help: string;
  /** What the help calls each. All are required. */
  operands?: readonly string[];
  options: Readonly<Record<string, Option>>;
  /** Says whether it went well, or throws on a bad setting. */
  run(args: Arguments, signal: AbortSignal): Promise<boolean>;
}

export interface Program {
  name: string;
  help: string;
  commands: Readonly<Record<string, Command>>;
}

export const SETTINGS_OPTIONS = {
  json: { help: "Print the result as one JSON object" },
  "env-file": { value: "FILE", help: "Read settings from this file; the real environment wins" },
};

/** For the commands that work on a run. */
export const RUN_OPTIONS = {
  verbose: { short: "v", help: "Show progress even when stderr is not a terminal" },
  trace: {
    value: "FILE",
    help: "Append a JSON line for each turn, tool call, cap and sandbox decision",
  },
  ...SETTINGS_OPTIONS,
};

export const GOAL_OPTIONS = {
  after: { value: "RUN_ID", help: "Follow up on this run, which must have ended" },
  account: { value: "NAME", help: "Whose spending the run counts towards" },
  offline: { help: "Use a stand-in that searches and quotes, in place of a model" },
  ...RUN_OPTIONS,
};

const HELP_OPTION = { help: { short: "h", help: "Show this help" } };

/** What one command was given. */
export class Arguments {
  readonly #operands: readonly string[];
  readonly #values: Readonly<Record<string, unknown>>;

  constructor(operands: readonly string[], values: Readonly<Record<string, unknown>>) {
    this.#operands = operands;
    this.#values = values;
  }

  operand(position: number): string {
    return this.#operands[position] ?? "";
  }

  has(option: string): boolean {
    return this.#values[option] !== undefined;
  }

  text(option: string): string | undefined {
    return this.has(option) ? String(this.#values[option]) : undefined;
  }

  parse<T>(option: string, expected: string, parse: (text: string) => T): T | undefined {
    const text = this.text(option);
    if (text === undefined) return undefined;
    const parsed = parse(text);
    if (parsed !== undefined) return parsed;
    throw new SettingsError(`--${option} must be ${expected}, not ${JSON.stringify(text)}`);
  }

  count(option: string): number | undefined {
    return this.parse(option, "a whole number above 0", parseCount);
  }

  newRun(signal: AbortSignal): NewRun {
    const admission = { origin: "command" };
    return { after: this.text("after"), account: this.text("account"), admission, signal };
  }

  /** Lends `work` the parts that `setup` names, with the defaults of a command line. */
  async withParts<T>(work: (parts: Parts) => Promise<T>): Promise<T> {
    const config = orProjectStore(loadAgentConfig(Env.load(this.text("env-file"))));
    const parts = await setup({ ...config, offline: this.has("offline") });
    try {
      checkNames(parts.config.env, parts.settings);
      return await work(parts);
    } finally {
      await parts.close();
    }
  }
}

/** The command that `words` ask for with its arguments, or else the help that they ask for. */
export function readCommand(
  program: Program,
  words: readonly string[],
): { command: Command; args: Arguments } | { help: string } {
  const [name = "", ...rest] = words;
  if (["-h", "--help", "help"].includes(name)) return { help: programHelp(program) };
  const command = Object.hasOwn(program.commands, name) ? program.commands[name] : undefined;
  if (!command) {
    const fault = name ? `there is no command ${name}` : "a command is missing";
    throw new SettingsError(`${fault}\n\n${programHelp(program)}`);
  }
  const { operands = [] } = command;
  const usage = `Usage: ${[program.name, name, ...operands].join(" ")} [OPTIONS]`;
  const options: Command["options"] = { ...command.options, ...HELP_OPTION };
  try {
    const { values, positionals } = parse(rest, options);
    if (values.help) return { help: `${command.help}\n\n${usage}\n\n${optionsHelp(options)}` };
    const missing = operands.find((_, position) => !positionals[position]?.trim());
    if (missing) throw new Error(`the ${missing.toLowerCase()} is missing or blank`);
    const extra = positionals[operands.length];
    if (extra !== undefined) throw new Error(`unexpected argument ${extra}: quote a text of words`);
    return { command, args: new Arguments(positionals, values) };
  } catch (error) {
    throw new SettingsError(`${messageOf(error)}\n\n${usage}`);
  }
}

function parse(args: string[], options: Command["options"]) {
  const described = Object.entries(options).map(([name, { value, short }]) => {
    return [name, { type: value ? "string" : "boolean", ...(short && { short }) }] as const;
  });
  return parseArgs({ args, options: Object.fromEntries(described), allowPositionals: true });
}

function programHelp({ name, help, commands }: Program): string {
  const rows = Object.entries(commands).map(([name, { help }]): Row => [name, help]);
  return `${help}\n\nUsage: ${name} COMMAND [--help]\n\n${table(rows)}`;
}

function optionsHelp(options: Command["options"]): string {
  const rows = Object.entries(options).map(([name, { short, value, help }]): Row => {
    return [`${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`, help];
  });
  return table(rows);
}

type Row = [label: string, help: string];

function table(rows: readonly Row[]): string {
  const width = Math.max(...rows.map(([label]) => label.length));
  return rows.map(([label, help]) => `  ${label.padEnd(width)}  ${help}`).join("\n");
}
