"""The command line of runs on Temporal."""

from argparse import ArgumentParser
from collections.abc import Mapping
from typing import TYPE_CHECKING

from .agent_cli import execute
from .agent_cli.arguments import (
    add_goal_arguments,
    add_run_options,
    add_settings_options,
    text,
)

if TYPE_CHECKING:
    from .agent_cli.commands import Command


def main() -> None:
    def load() -> "Mapping[str, Command]":
        from .durable.commands import COMMANDS

        return COMMANDS

    execute(_command_line().parse_args(), load)


def _command_line() -> ArgumentParser:
    about = "Runs that Temporal spreads over worker processes"
    parser = ArgumentParser(prog="durable", description=about, allow_abbrev=False)
    add = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, *ids: str) -> ArgumentParser:
        own = add.add_parser(name, help=about, description=about, allow_abbrev=False)
        for each in ids:
            own.add_argument(each, type=text, metavar=each.upper())
        return own

    worker = command("worker", "Work on runs until stopped")
    about = "Take only offline runs, with a stand-in in place of a model"
    worker.add_argument("--offline", action="store_true", help=about)
    add_run_options(worker)

    about = "Hand a goal to the workers, wait, and print the answer"
    add_goal_arguments(command("run", about))

    about = "a call that waits for approval, and wait for its run"
    add_settings_options(command("approve", f"Allow {about}", "run_id", "id"))
    deny = command("deny", f"Refuse {about}", "run_id", "id")
    deny.add_argument("--reason", type=text, metavar="TEXT", help="Tell the model why")
    add_settings_options(deny)

    about = "Check this code against the history of a past run"
    add_settings_options(command("replay", about, "run_id"))
    return parser


if __name__ == "__main__":
    main()
