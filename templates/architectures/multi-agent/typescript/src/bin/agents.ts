import {
  count,
  type Outcome,
  parseSetting,
  readEnvironment,
  runAgent,
  SettingsError,
} from "../agent/index.js";
import { loadTeamConfig, type RunOutcome, runLead, type TeamLimits } from "../agents/index.js";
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
import { closingLine, note, showAnswer, showOutcome } from "./terminal.js";

const FLAGS = {
  ...COMMON_FLAGS,
  "max-workers": { type: "string" },
  parallel: { type: "boolean" },
  sequential: { type: "boolean" },
} as const;

const HELP = `\
Usage: agents run GOAL [OPTIONS]
       agents compare GOAL [OPTIONS]

run gives GOAL to the team; compare gives it to one agent and then to the team.

  --max-workers N    run at most N briefs
  --parallel         start all briefs at once
  --sequential       run one brief at a time
${COMMON_HELP}`;

void runCommand(async (signal) => {
  const { values: flags, positionals } = parseArguments(FLAGS, HELP);
  const { command, operand: goal } = readCommand(
    positionals,
    { run: "goal", compare: "goal" },
    HELP,
  );
  const { agent, limits } = loadTeamConfig(readEnvironment(flags["env-file"]));
  const config = { agent, limits: withFlags(limits, flags) };
  const options = { offline: flags.offline, signal };
  startTracing(flags);

  if (command === "run") {
    const team = await runLead(goal, { ...options, config });
    showOutcome(team, flags.json, ...teamDetails(team));
    return exitStatus(team);
  }
  const single = await runAgent(goal, { ...options, config: agent });
  const team = await runLead(goal, { ...options, config });
  showComparison(single, team, flags.json);
  return exitStatus(single, team);
});

function withFlags(
  limits: TeamLimits,
  flags: { "max-workers"?: string; parallel?: boolean; sequential?: boolean },
): TeamLimits {
  const { parallel, sequential } = flags;
  if (parallel && sequential) throw new SettingsError("give --parallel or --sequential, not both");
  const maxWorkers = parseSetting("--max-workers", flags["max-workers"], count.optional());
  const fanOutCap = maxWorkers ?? limits.fanOutCap;
  const workerConcurrency = parallel ? fanOutCap : limits.workerConcurrency;
  return { ...limits, fanOutCap, workerConcurrency: sequential ? 1 : workerConcurrency };
}

function showComparison(single: Outcome, team: RunOutcome, json: boolean | undefined): void {
  if (json) console.log(JSON.stringify({ single, team }));
  const sides = [
    { title: "One agent", outcome: single, line: closingLine(single) },
    { title: "The team", outcome: team, line: closingLine(team, ...teamDetails(team)) },
  ];
  for (const { title, outcome, line } of json ? [] : sides) {
    console.log(`# ${title} (${line})\n`);
    showAnswer(outcome);
    console.log();
  }
  for (const { title, outcome, line } of sides) {
    if (outcome.error) note(`${title}: error: ${outcome.error}`);
    note(`${title}: ${line}`);
  }
}
