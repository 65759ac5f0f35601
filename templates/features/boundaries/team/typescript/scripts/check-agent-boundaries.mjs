// Checks the boundaries of agents/. With --self-test, checks that every rule still fires.
import { main } from "./boundaries/index.mjs";

const rules = new URL("../tests/architecture/agent-boundaries.toml", import.meta.url);

process.exitCode = main(rules, process.argv.slice(2));
