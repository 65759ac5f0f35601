"""What the command lines share: arguments, signals, progress and printing."""

import argparse
import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn

from .agent import Event, Outcome, SettingsError, set_trace_sink

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add_goal_arguments(parser)
    add_model_arguments(parser)


def add_goal_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("goal", type=_goal, help="what to find out or do")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--offline", action="store_true", help="use a stand-in, not a model")
    add("-v", "--verbose", action="store_true", help="show progress")
    add("--trace", type=Path, metavar="FILE", help="append events as JSON lines")
    add_env_file_argument(parser)


def add_env_file_argument(parser: argparse.ArgumentParser) -> None:
    text = "read settings from this file too"
    parser.add_argument("--env-file", type=Path, metavar="FILE", help=text)


def _goal(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the goal is blank")
    return os.fsencode(text).decode(errors="replace")


def exit_with(command: Coroutine[None, None, bool]) -> NoReturn:
    """Run a command. Exit with 0 if it succeeds, 2 for bad settings, else 1."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(0 if asyncio.run(command) else 1)
    except SettingsError as error:
        tell(f"error: {error}")
        sys.exit(2)


def on_interrupt(*stops: Callable[[], None]) -> None:
    """Have Ctrl-C and SIGTERM call each of `stops` on the running event loop."""
    loop = asyncio.get_running_loop()

    def handle(*_: object) -> None:
        if not loop.is_closed():
            for stop in stops:
                loop.call_soon_threadsafe(stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)


@contextmanager
def watching(arguments: argparse.Namespace) -> Iterator[None]:
    """Send events to the trace file, and show them at a terminal or with -v."""
    shows_progress = arguments.verbose or sys.stderr.isatty()
    with ExitStack() as stack:
        try:
            # Unbuffered, so that each line is one append and survives a crash.
            file = arguments.trace and stack.enter_context(
                arguments.trace.open("ab", buffering=0)
            )
        except OSError as error:
            raise SettingsError(f"cannot write the trace: {error}") from error

        def sink(event: Event) -> None:
            if shows_progress:
                tell(_progress(event))
            if file:
                file.write(f"{json.dumps(event)}\n".encode())

        set_trace_sink(sink)
        stack.callback(set_trace_sink, None)
        yield


def _progress(event: Event) -> str:
    match event:
        case {"event": "turn", "error": error}:
            what = f"attempt failed: {error}"
        case {"event": "turn", "charged": tokens}:
            what = f"turn, {tokens:,} tokens"
        case {"event": "tool_call", "tool": tool, "ok": ok}:
            what = f"{tool} {'done' if ok else 'failed'}"
        case {"event": "sandbox", "tool": tool, "decision": decision}:
            what = f"sandbox: {decision} {tool}"
        case {"event": name}:
            what = f"{name}: {event.get('cap') or event.get('citation')}"
    return f"[{' '.join(filter(None, [event['role'], event['task_id']]))}] {what}"


def tell(text: str) -> None:
    """Print to stderr. A model's text must not be able to drive the terminal."""
    print(CONTROL_CHARACTERS.sub("", text), file=sys.stderr)


def print_answer(answer: str) -> None:
    if answer:
        print(CONTROL_CHARACTERS.sub("", answer) if sys.stdout.isatty() else answer)


def print_json(value: object) -> None:
    print(json.dumps(value))


def closing_line(outcome: Outcome, *details: str) -> str:
    tokens = f"{outcome.tokens_spent:,} of {outcome.token_budget:,} tokens"
    time = f"{outcome.wall_ms / 1000:.1f} s"
    return f"{outcome.status}: {', '.join([*details, tokens, time])}"


def report(outcome: Outcome, *details: str, as_json: bool) -> bool:
    """Print an outcome, and return whether it is a success."""
    if as_json:
        print_json(outcome.model_dump())
    else:
        print_answer(outcome.answer)
    if outcome.error:
        tell(f"error: {outcome.error}")
    tell(closing_line(outcome, *details))
    return outcome.status == "ok"
