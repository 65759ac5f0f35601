"""The arguments that the commands have in common."""

import math
import os
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Mapping
from pathlib import Path

MOST_LISTED = 65_535


def command_line(
    program: str,
    about: str,
    goal_commands: Mapping[str, str],
    add_arguments: Callable[[ArgumentParser], None],
) -> ArgumentParser:
    """A program's own commands, and those about runs that are already in the store."""
    parser = ArgumentParser(prog=program, description=about, allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, *ids: str) -> ArgumentParser:
        own = commands.add_parser(
            name, help=about, description=about, allow_abbrev=False
        )
        for each in ids:
            own.add_argument(each, type=text, metavar=each.upper())
        return own

    for name, purpose in goal_commands.items():
        add_arguments(command(name, purpose))

    about = "Carry on a run that was killed, cancelled or failed"
    add_run_options(command("resume", about, "run_id"))
    about = "a call that waits for approval, and carry its run on"
    add_run_options(command("approve", f"Allow {about}", "run_id", "id"))
    deny = command("deny", f"Refuse {about}", "run_id", "id")
    deny.add_argument("--reason", type=text, metavar="TEXT", help="Tell the model why")
    add_run_options(deny)

    runs = command("runs", "List the runs, newest first")
    about = "The most runs to list"
    runs.add_argument("--limit", type=_limit, default=20, metavar="N", help=about)
    about = "Go on from an earlier list"
    runs.add_argument("--before", type=_count, metavar="CURSOR", help=about)

    show = command("show", "Show what happened in a run, and what it cost", "run_id")
    show.add_argument("--full", action="store_true", help="Show every text whole")
    show.add_argument(
        "--html", type=Path, metavar="FILE", help="Write it as a web page"
    )

    spend = command("spend", "Show the spending against each limit")

    prune = command("prune", "Delete runs that have ended, but not their spending")
    about = "Only those that ended at least this long ago"
    prune.add_argument(
        "--older-than", type=_days, required=True, metavar="DAYS", help=about
    )

    for view in (runs, show, spend, prune):
        add_settings_options(view)
    return parser


def add_settings_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="Print the result as one JSON object")
    about = "Read settings from this file; the real environment wins"
    add("--env-file", type=Path, metavar="FILE", help=about)


def add_run_options(parser: ArgumentParser) -> None:
    """For the commands that work on a run."""
    about = "Show progress even when stderr is not a terminal"
    parser.add_argument("-v", "--verbose", action="store_true", help=about)
    about = "Append a JSON line for each turn, tool call, cap and sandbox decision"
    parser.add_argument("--trace", type=Path, metavar="FILE", help=about)
    add_settings_options(parser)


def add_goal_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("goal", type=_not_blank, metavar="GOAL", help="What to find out or do")
    about = "Follow up on this run, which must have ended"
    add("--after", type=text, metavar="RUN_ID", help=about)
    about = "Whose spending the run counts towards"
    add("--account", type=text, metavar="NAME", help=about)
    about = "Use a stand-in that searches and quotes, in place of a model"
    add("--offline", action="store_true", help=about)
    add_run_options(parser)


def text(argument: str) -> str:
    """Python lets bytes that are no UTF-8 through, which no store or server takes."""
    return os.fsencode(argument).decode(errors="replace")


def positive_count(argument: str) -> int:
    if _count(argument) == 0:
        raise ArgumentTypeError("it must be above 0")
    return int(argument)


def _count(argument: str) -> int:
    if not re.fullmatch("[0-9]{1,19}", argument):
        raise ArgumentTypeError(f"{argument!r} is not a whole number")
    return int(argument)


def _limit(argument: str) -> int:
    if positive_count(argument) > MOST_LISTED:
        raise ArgumentTypeError(f"it must be at most {MOST_LISTED}")
    return int(argument)


def _days(argument: str) -> float:
    try:
        days = float(argument)
    except ValueError:
        days = math.nan
    if not 0 <= days < math.inf:
        raise ArgumentTypeError(f"{argument!r} is not a number of days")
    return days


def _not_blank(goal: str) -> str:
    if not goal.strip():
        raise ArgumentTypeError("the goal is blank")
    return text(goal)
