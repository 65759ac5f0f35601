"""The command line of the single agent."""

import argparse

from . import agent_console as console
from .agent import Run, Settings, connect_agent, read_environment, run_agent


def main() -> None:
    parser = argparse.ArgumentParser(prog="agent", description="One agent with tools.")
    commands = parser.add_subparsers(dest="command", required=True)
    console.add_run_arguments(commands.add_parser("run", help="work on a goal"))
    console.exit_with(_run(parser.parse_args()))


async def _run(arguments: argparse.Namespace) -> bool:
    settings = Settings.load(read_environment(arguments.env_file))
    run = Run()
    console.on_interrupt(run.cancel)
    with console.watching(arguments):
        async with connect_agent(settings, offline=arguments.offline) as agent:
            outcome = await run_agent(arguments.goal, agent, run)
    return console.report(outcome, as_json=arguments.json)


if __name__ == "__main__":
    main()
