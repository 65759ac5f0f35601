"""The answer goes to stdout, and everything about the run to stderr."""

import os
import re
import sys
from typing import TextIO

from ..agent import Outcome
from ..agent.money import from_dollars, show_usd
from ..agent.text import to_json

# Control characters but tab and line feed, and those that turn text around.
STEERING = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
UNFAILED = ("ok", "partial", "paused")


def report(outcome: Outcome, *, as_json: bool, was_shown: bool = False) -> bool:
    """Print an outcome, less an answer that was shown, and say whether it is ok."""
    if as_json:
        print_json(outcome.model_dump())
    elif outcome.answer and not was_shown:
        print_text(outcome.answer)
    return report_ending(outcome)


def report_ending(outcome: Outcome) -> bool:
    for denied in outcome.denied:
        note(f"denied: {denied.tool}")
    for call in outcome.pending:
        ids = f"{outcome.run_id} {call.id}"
        note(f"pending: {call.tool} {visible_json(call.arguments)}")
        note(f"  decide with `approve {ids}` or `deny {ids}`")
    if outcome.error and not outcome.pending:
        note(f"error: {outcome.error}")
    note(f"run {outcome.run_id}")
    note(closing_line(outcome))
    return outcome.status == "ok"


def closing_line(outcome: Outcome) -> str:
    tokens = f"{outcome.tokens_spent} of {outcome.token_budget} tokens"
    cost, time = dollars(outcome.cost_usd), f"{outcome.wall_ms / 1000:.2f} s"
    return f"{outcome.status}: {_crew(outcome)}, {tokens}, {cost}, {time}"


def dollars(cost: float | None) -> str:
    return "no price" if cost is None else show_usd(from_dollars(cost))


def _crew(outcome: Outcome) -> str:
    """How many workers there were, and what became of them."""
    match outcome.model_dump(include={"workers", "dropped"}):
        case {"workers": workers, "dropped": dropped}:
            failed = sum(worker["status"] not in UNFAILED for worker in workers)
            count = "1 worker" if len(workers) == 1 else f"{len(workers)} workers"
            return f"{count}, {failed} failed, {len(dropped)} dropped"
    return f"1 worker, {int(outcome.status not in UNFAILED)} failed"


def write(stream: TextIO, text: str) -> None:
    """Unlike `print`, this does not fail when the reader has gone."""
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Or else Python would try once more at exit, and fail the command.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_text(text: str) -> None:
    write(sys.stdout, f"{harmless(text) if sys.stdout.isatty() else text}\n")


def print_json(value: object) -> None:
    write(sys.stdout, f"{visible_json(value)}\n")


def note(text: str) -> None:
    write(sys.stderr, f"{harmless(text)}\n")


def harmless(text: str) -> str:
    """Text from a model or a server must not be able to steer the terminal."""
    return STEERING.sub("", text)


def visible_json(value: object) -> str:
    """JSON with such characters escaped: whoever approves a call must see all of it."""
    return STEERING.sub(lambda found: f"\\u{ord(found[0]):04x}", to_json(value))
