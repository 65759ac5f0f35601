// Checks the boundaries of agent/. With --self-test, checks that every rule still fires.
import { main } from "./boundaries/index.mjs";

const rules = new URL("../tests/architecture/agent-loop.toml", import.meta.url);

process.exitCode = main(rules, process.argv.slice(2));
