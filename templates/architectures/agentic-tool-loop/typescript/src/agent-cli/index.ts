/** What the command lines in `src/bin` share. */

import { resolve } from "node:path";
import { messageOf } from "../agent/index.js";
import { type Program, readCommand } from "./arguments.js";
import { note, print } from "./output.js";
import { cancelOnSignal, exit } from "./shutdown.js";

export {
  type Arguments,
  type Command,
  GOAL_OPTIONS,
  RUN_OPTIONS,
  SETTINGS_OPTIONS,
} from "./arguments.js";
export { Session, STORE_COMMANDS } from "./commands.js";
export { closingLine, note, print, printJson, report, reportEnding } from "./output.js";

/** The exit status for bad settings or arguments. */
const USAGE_ERROR = 2;

/**
 * Runs the command that the process was given, and exits. Its signal aborts on Ctrl-C or SIGTERM,
 * after which it still reports its outcome.
 */
export async function main(program: Program): Promise<never> {
  // A package manager runs scripts in the project's folder, but paths are meant from the user's.
  const { INIT_CWD, npm_package_json } = process.env;
  if (INIT_CWD && npm_package_json === resolve("package.json")) process.chdir(INIT_CWD);

  const signal = cancelOnSignal();
  try {
    const asked = readCommand(program, process.argv.slice(2));
    if ("help" in asked) print(asked.help);
    const wentWell = "help" in asked || (await asked.command.run(asked.args, signal));
    return exit(wentWell ? 0 : 1);
  } catch (error) {
    note(`error: ${messageOf(error)}`);
    return exit(USAGE_ERROR);
  }
}
