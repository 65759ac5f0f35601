"""How a job or a run ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel

from .text import Json, to_json
from .tools.spec import ToolOutput

Status = Literal[
    "queued",
    "running",
    "paused",  # A call waits for a person.
    "ok",
    "partial",
    "budget-exceeded",
    "turn-cap",
    "failed",
    "cancelled",
]


def has_ended(status: Status) -> bool:
    return status not in ("queued", "running", "paused")


def is_interruption(status: Status) -> bool:
    """The work was broken off, and would go on if the run were carried on."""
    return not has_ended(status) or status == "cancelled"


@dataclass
class Stopped(Exception):
    """Why something ended short of `ok`. It is raised up to whoever records it."""

    status: Status
    error: str

    def __str__(self) -> str:
        return self.error

    @classmethod
    def failed(cls, error: str) -> Self:
        return cls("failed", error)

    @classmethod
    def cancelled(cls) -> Self:
        return cls("cancelled", "the run was cancelled")

    @classmethod
    def paused(cls) -> Self:
        return cls("paused", "a call waits for approval")


@dataclass(frozen=True, kw_only=True)
class JobResult:
    """What a job hands back. What it cost is in the ledger that it was given."""

    # The answer in plain text, which may be cut off or empty if the job was `stopped`.
    text: str = ""
    # The arguments of the call that ended the job, and the name of its tool.
    submitted: Json | None = None
    submitted_to: str | None = None
    # With the status "partial" there is an answer, but a cap forced it.
    stopped: Stopped | None = None
    turns: int = 0
    # What the successful tool calls returned. It is not stored with the rest.
    evidence: Sequence[ToolOutput] = ()

    @property
    def status(self) -> Status:
        return self.stopped.status if self.stopped else "ok"

    @property
    def error(self) -> str | None:
        return self.stopped.error if self.stopped else None

    def to_json(self) -> Json:
        stopped = self.stopped and {"status": self.status, "error": self.error}
        return {
            "text": self.text,
            "submitted": self.submitted,
            "submitted_to": self.submitted_to,
            "stopped": stopped,
            "turns": self.turns,
        }

    @classmethod
    def from_json(cls, json: Json) -> Self:
        return cls(
            text=json["text"],
            submitted=json["submitted"],
            submitted_to=json["submitted_to"],
            stopped=json["stopped"] and Stopped(**json["stopped"]),
            turns=json["turns"],
        )


class Data(BaseModel, defer_build=True):
    """Its validator is built on first use, which keeps the start of a program short."""


class Pending(Data):
    """A write that waits for a person."""

    id: str
    task_id: str | None
    tool: str
    arguments: Json


class Denied(Pending):
    """A write that the policy or a person refused."""

    reason: str | None


class Outcome(Data, extra="allow"):
    """What a kind of run adds, such as a team's `workers`, is in extra fields."""

    run_id: str
    status: Status
    answer: str = ""
    # The answer as data, if `setup` names a result type.
    result: Json | None = None
    error: str | None = None
    tokens_spent: int = 0
    token_budget: int
    # None if a model that was used has no price.
    cost_usd: float | None = 0
    wall_ms: int = 0
    pending: list[Pending] = []
    denied: list[Denied] = []

    @classmethod
    def of(cls, run_id: str, budget: int, ending: JobResult, **more: object) -> Self:
        result = ending.submitted
        fields = {
            "run_id": run_id,
            "status": ending.status,
            "answer": ending.text if result is None else to_json(result),
            "result": result,
            "error": ending.error,
            "token_budget": budget,
        }
        return cls.model_validate(fields | more)
