"""A span as plain data. Its ids come from the journal, so all processes agree."""

from datetime import datetime
from hashlib import sha256
from typing import Self

from ..events import Record
from ..text import utf8

Attribute = str | int | float | bool | list[str]


class Span:
    """The span of `operation` on `subject` that `record` begins."""

    def __init__(
        self, record: Record, operation: str, subject: str, parent: int | None
    ) -> None:
        run_id = record["run_id"]
        self.trace_id = _digest(run_id, 16)
        self.id = _digest(f"{run_id}/{record['job']}/{record['seq']}/{operation}", 8)
        self.parent = parent
        self.name = f"{operation} {subject}"
        # It stands for a request to a model.
        self.is_client = operation == "chat"
        self.start_ms = self.end_ms = _time_of(record)
        self.attributes: dict[str, Attribute] = {
            "gen_ai.operation.name": operation,
            "gen_ai.conversation.id": run_id,
        }
        # Set if it failed. The text is empty unless content is sent.
        self.error: str | None = None

    def set(self, key: str, value: Attribute | None) -> None:
        """A value of None is left out."""
        if value is not None:
            self.attributes[key] = value

    def fail(self, kind: str, message: str | None) -> None:
        self.set("error.type", kind)
        self.error = message or ""

    def ended_by(self, record: Record) -> Self:
        """Two machines' clocks can differ, but no span ends before it starts."""
        self.end_ms = max(_time_of(record), self.start_ms)
        return self

    def is_sampled(self, part: float) -> bool:
        """Whether its trace is among the `part` of all traces that is sent."""
        return self.trace_id % 2**32 < part * 2**32


def _digest(text: str, size: int) -> int:
    return int.from_bytes(sha256(utf8(text)).digest()[:size])


def _time_of(record: Record) -> int:
    return round(datetime.fromisoformat(record["ts"]).timestamp() * 1000)
