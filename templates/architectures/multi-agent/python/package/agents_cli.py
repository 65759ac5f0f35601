"""The command line of the team."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from . import agent_cli
from .agent_cli.arguments import add_goal_arguments, command_line, positive_count

if TYPE_CHECKING:
    from .agent import Outcome, Parts
    from .agent.halt import Cancel
    from .agent_cli.commands import Command
    from .agents import TeamConfig

GOAL_COMMANDS = {
    "run": "Give a goal to the team and print its answer",
    "compare": "Give a goal to one agent and then to the team, and print both answers",
}


def main() -> None:
    about = "A lead and its workers, under one ceiling"
    parser = command_line("agents", about, GOAL_COMMANDS, _add_team_arguments)
    agent_cli.execute(parser.parse_args(), _commands)


def _add_team_arguments(parser: ArgumentParser) -> None:
    add_goal_arguments(parser)
    about = "Run at most this many briefs, in place of the fan-out cap"
    parser.add_argument("--max-workers", type=positive_count, metavar="N", help=about)
    add_pace = parser.add_mutually_exclusive_group().add_argument
    add_pace("--parallel", action="store_true", help="Start all briefs at once")
    add_pace("--sequential", action="store_true", help="Run one brief at a time")


def _commands() -> "dict[str, Command]":
    from .agent_cli.commands import STORE_COMMANDS

    return {"run": _run, "compare": _compare, **STORE_COMMANDS}


async def _run(arguments: Namespace, cancel: "Cancel") -> bool:
    from .agent_cli.commands import Session
    from .agents import Team

    session = Session(arguments, offline=arguments.offline)
    async with Team.open(session.parts, _config(arguments, session.parts)) as team:
        return session.report(await session.start(team, cancel))


async def _compare(arguments: Namespace, cancel: "Cancel") -> bool:
    from .agent import Agent
    from .agent_cli.commands import Session
    from .agent_cli.output import closing_line, print_json, print_text, report_ending
    from .agents import Team

    def print_section(title: str, outcome: "Outcome") -> None:
        print_text(f"# {title} ({closing_line(outcome)})\n\n{outcome.answer}\n")

    session = Session(arguments, offline=arguments.offline, streams=False)
    async with (
        Team.open(session.parts, _config(arguments, session.parts)) as team,
        Agent.open(team.runtime.parts) as agent,
    ):
        of_one = await session.start(agent, cancel)
        of_team = await session.start(team, cancel)
    if arguments.json:
        print_json({"single": of_one.model_dump(), "team": of_team.model_dump()})
    else:
        print_section("One agent", of_one)
        print_section("The team", of_team)
    return all([report_ending(of_one), report_ending(of_team)])


def _config(arguments: Namespace, parts: "Parts") -> "TeamConfig":
    from .agents import TeamConfig

    config = TeamConfig.load(parts.settings.environment)
    if arguments.max_workers:
        config = config.changed(fan_out_cap=arguments.max_workers)
    if arguments.parallel:
        return config.changed(worker_concurrency=config.fan_out_cap)
    return config.changed(worker_concurrency=1) if arguments.sequential else config


if __name__ == "__main__":
    main()
