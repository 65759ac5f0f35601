"""What the loop is asked to do, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .text import Json
from .tools.spec import Tool, ToolResult

Status = Literal["ok", "partial", "budget-exceeded", "turn-cap", "failed", "cancelled"]


@dataclass(frozen=True, kw_only=True)
class Job:
    """One conversation, from its first message to its answer."""

    role: str
    system: str
    message: str
    max_turns: int
    task_id: str | None = None
    tools: Sequence[Tool] = ()
    # One more tool, whose first successful call ends the job.
    submit: Tool | None = None
    # Sent in reply to plain text. Without it, plain text is the answer.
    demand_submit: str = ""
    # Sent when turns or tokens leave room for only one more turn.
    last_turn_notice: str = ""
    # Whether every other turn must leave that last one affordable.
    holds_back_report: bool = False

    @property
    def offered_tools(self) -> list[Tool]:
        return [*self.tools, self.submit] if self.submit else list(self.tools)


@dataclass(frozen=True, kw_only=True)
class JobResult:
    """How a job ended. What it cost is in the ledger that it was given."""

    status: Status
    text: str = ""
    error: str | None = None
    steps: int = 0
    # The arguments of the successful call of `Job.submit`.
    submitted: Json | None = None
    # The successful results of the other tools, which citations can rest on.
    evidence: Sequence[ToolResult] = ()
