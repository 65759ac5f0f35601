/** The command line of the team. */

import { Agent, type Outcome, SettingsError } from "../agent/index.js";
import * as cli from "../agent-cli/index.js";
import { limitsFromEnv, Team } from "../agents/index.js";

const TEAM_OPTIONS = {
  "max-workers": { value: "N", help: "Run at most this many briefs, in place of the fan-out cap" },
  parallel: { help: "Start all briefs at once" },
  sequential: { help: "Run one brief at a time" },
  ...cli.GOAL_OPTIONS,
};

const run: cli.Command = {
  help: "Give a goal to the team and print its answer",
  operands: ["GOAL"],
  options: TEAM_OPTIONS,
  run: (args, signal) =>
    cli.Session.with(args, true, async (session) => {
      return session.report(await session.start(await teamOf(session, args), signal));
    }),
};

const compare: cli.Command = {
  help: "Give a goal to one agent and then to the team, and print both answers and their cost",
  operands: ["GOAL"],
  options: TEAM_OPTIONS,
  run: (args, signal) =>
    cli.Session.with(args, false, async (session) => {
      const [crew, agent] = [await teamOf(session, args), await Agent.of(session.parts)];
      const single = await session.start(agent, signal);
      const team = await session.start(crew, signal);
      if (args.has("json")) cli.printJson({ single, team });
      else cli.print(`${section("One agent", single)}\n${section("The team", team)}`);
      return [single, team].map(cli.reportEnding).every(Boolean);
    }),
};

function teamOf({ parts }: cli.Session, args: cli.Arguments): Promise<Team> {
  if (args.has("parallel") && args.has("sequential")) {
    throw new SettingsError("give --parallel or --sequential, not both");
  }
  const limits = limitsFromEnv(parts.config.env);
  limits.fan_out_cap = args.count("max-workers") ?? limits.fan_out_cap;
  if (args.has("parallel")) limits.worker_concurrency = limits.fan_out_cap;
  if (args.has("sequential")) limits.worker_concurrency = 1;
  return Team.of(parts, limits);
}

function section(title: string, outcome: Outcome): string {
  return `# ${title} (${cli.closingLine(outcome)})\n\n${outcome.answer}\n`;
}

void cli.main({
  name: "agents",
  help: "A lead and its workers, under one ceiling",
  commands: { run, compare, ...cli.STORE_COMMANDS },
});
