/** The command line of the single agent. */

import { Agent } from "../agent/index.js";
import { type Command, GOAL_OPTIONS, main, Session, STORE_COMMANDS } from "../agent-cli/index.js";

const run: Command = {
  help: "Work on a goal and print the answer",
  operands: ["GOAL"],
  options: GOAL_OPTIONS,
  run: (args, signal) =>
    Session.with(args, true, async (session) => {
      const agent = await Agent.of(session.parts);
      return session.report(await session.start(agent, signal));
    }),
};

void main({
  name: "agent",
  help: "One agent that calls tools in a loop, under a hard ceiling",
  commands: { run, ...STORE_COMMANDS },
});
