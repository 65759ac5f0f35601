"""The command line of the single agent, and what the other command lines share.

Imports are most of a command's start, so the agent is loaded only once it is needed.
"""

import gc
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from io import TextIOWrapper
from typing import TYPE_CHECKING, NoReturn

from .arguments import add_goal_arguments, command_line

if TYPE_CHECKING:
    from .commands import Command

# The exit status for bad settings or arguments, as argparse uses it.
USAGE_ERROR = 2


def main() -> None:
    def load() -> "Mapping[str, Command]":
        from .commands import STORE_COMMANDS, run_single_agent

        return {"run": run_single_agent, **STORE_COMMANDS}

    about = "One agent that calls tools in a loop, under a hard ceiling"
    goal_commands = {"run": "Work on a goal and print the answer"}
    parser = command_line("agent", about, goal_commands, add_goal_arguments)
    execute(parser.parse_args(), load)


def execute(
    arguments: Namespace, load: "Callable[[], Mapping[str, Command]]"
) -> NoReturn:
    """Run the command that `arguments` name, among those that `load` imports.

    It is cancelled on Ctrl-C or SIGTERM, after which it still reports its outcome.
    """
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # What imports create stays to the end, so scanning it for garbage is futile.
    gc.disable()
    import asyncio

    from ..agent import SettingsError
    from ..agent.store import Rejected, StoreError
    from .output import note
    from .shutdown import cancel_on_signal

    command = load()[arguments.command]
    gc.freeze()
    gc.enable()

    async def run() -> bool:
        return await command(arguments, cancel_on_signal())

    try:
        sys.exit(0 if asyncio.run(run()) else 1)
    except (SettingsError, Rejected, StoreError) as error:
        note(f"error: {error}")
        sys.exit(USAGE_ERROR)
    finally:
        # The interpreter would scan everything once more on its way out.
        gc.freeze()
