import { dirname, extname, join } from "node:path";
import { readEnvironment, SettingsError } from "../agent/index.js";
import { loadTeamConfig } from "../agents/index.js";
import { runDurably } from "../durable/client.js";
import { loadDurableConfig } from "../durable/config.js";
import { replayRun, runWorker } from "../durable/worker.js";
import {
  COMMON_FLAGS,
  COMMON_HELP,
  exitStatus,
  parseArguments,
  readCommand,
  runCommand,
  startTracing,
} from "./command.js";
import { teamDetails } from "./team.js";
import { note, showOutcome } from "./terminal.js";

const HELP = `\
Usage: durable worker [--offline] [-v] [--trace FILE] [--env-file FILE]
       durable run GOAL [--json] [--env-file FILE]
       durable replay RUN_ID [--env-file FILE]

worker takes the steps of runs; start as many as you like. run gives GOAL to the team as a
Temporal workflow. replay checks the workflow's code against the history of a run.

${COMMON_HELP}`;

// Temporal bundles the workflow from its file, which is beside this one as source or compiled.
const program = process.argv[1] ?? "";
const workflowsPath = join(dirname(program), "..", "durable", `workflow${extname(program)}`);

void runCommand(async (signal) => {
  const { values: flags, positionals } = parseArguments(COMMON_FLAGS, HELP);
  const operands = { worker: null, run: "goal", replay: "run id" };
  const { command, operand } = readCommand(positionals, operands, HELP);
  const env = readEnvironment(flags["env-file"]);
  const config = loadDurableConfig(env);
  const { agent, limits } = loadTeamConfig(env);

  if (command === "worker") {
    startTracing(flags);
    const onReady = () => note(`waiting for runs on ${config.taskQueue} at ${config.address}`);
    await runWorker(config, {
      agent,
      offline: flags.offline ?? false,
      workflowsPath,
      signal,
      onReady,
    });
    return 0;
  }
  // Taking --offline here in silence would let a run spend real tokens against the user's wish.
  if (flags.offline || flags.trace !== undefined) {
    throw new SettingsError(
      "--offline and --trace belong to `durable worker`, which calls the model",
    );
  }
  if (command === "replay") {
    await replayRun(config, operand, workflowsPath);
    note(`the history of ${operand} replays`);
    return 0;
  }
  const onStart = (runId: string) => note(`started the run ${runId}`);
  const outcome = await runDurably(config, operand, { limits, signal, onStart });
  showOutcome(outcome, flags.json, ...teamDetails(outcome));
  return exitStatus(outcome);
});
