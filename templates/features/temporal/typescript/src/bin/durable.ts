/** The command line of runs on Temporal. */

import { dirname, extname, join } from "node:path";
import { main } from "../agent-cli/index.js";
import { commands } from "../durable/commands.js";

// Temporal bundles the workflow from its file, which is beside this one as source or compiled.
const program = process.argv[1] ?? "";
const workflowsPath = join(dirname(program), "..", "durable", `workflow${extname(program)}`);

void main({
  name: "durable",
  help: "Runs that Temporal spreads over worker processes",
  commands: commands(workflowsPath),
});
