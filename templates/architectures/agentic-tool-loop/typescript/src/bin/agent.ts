import { loadAgentConfig, readEnvironment, runAgent } from "../agent/index.js";
import {
  COMMON_FLAGS,
  COMMON_HELP,
  exitStatus,
  parseArguments,
  readCommand,
  runCommand,
  startTracing,
} from "./command.js";
import { showOutcome } from "./terminal.js";

const HELP = `\
Usage: agent run GOAL [OPTIONS]

Gives GOAL to one agent with tools.

${COMMON_HELP}`;

void runCommand(async (signal) => {
  const { values: flags, positionals } = parseArguments(COMMON_FLAGS, HELP);
  const { operand: goal } = readCommand(positionals, { run: "goal" }, HELP);
  const config = loadAgentConfig(readEnvironment(flags["env-file"]));
  startTracing(flags);

  const outcome = await runAgent(goal, { config, offline: flags.offline, signal });
  showOutcome(outcome, flags.json);
  return exitStatus(outcome);
});
