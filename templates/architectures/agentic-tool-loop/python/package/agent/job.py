"""What the loop is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .budget.pacing import opening_bound
from .submit import Submit
from .text import Json
from .toolbox import Toolbox
from .tools.spec import Tool


class LastTurn(NamedTuple):
    """Warns the model when its turns or its budget are about to run out."""

    notice: str
    # Keeps that turn affordable, at the price of shorter replies before it.
    held_back: bool


@dataclass(frozen=True, kw_only=True)
class Job:
    """One conversation with a model, from its first message to its answer."""

    # Picks the server and the model.
    role: str
    system: str
    input: str
    tools: Toolbox
    max_turns: int
    # The setting that would raise `max_turns`, if there is one.
    turns_setting: str | None = None
    # A valid call to one of these ends the job.
    submits: Sequence[Submit] = ()
    # If set, plain text is no answer, and only this many replies may miss `submits[0]`.
    corrections: int | None = None
    last_turn: LastTurn | None = None
    # Its text is the run's answer, and goes to the sinks as it comes.
    streams: bool = False

    def tool_specs(self) -> list[Json]:
        """The tools as the model is shown them. They are paid for on every turn."""
        offered: list[Tool | Submit] = [*self.tools, *self.submits]
        return [
            {"name": it.name, "description": it.description, "input_schema": it.schema}
            for it in offered
        ]

    def opening_bound(self) -> int:
        """An upper bound on the input tokens of its first request."""
        return opening_bound(self.system, self.tool_specs(), self.input)
