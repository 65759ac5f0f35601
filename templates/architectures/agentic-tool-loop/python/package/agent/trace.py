"""One event per turn, tool call, cap and sandbox decision, and never a key."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Event = dict[str, Any]
TraceSink = Callable[[Event], None]

# Local servers take placeholders such as "x", which are also ordinary text.
SHORTEST_SECRET = 8

_sink: TraceSink | None = None
_secrets: set[str] = set()


def set_trace_sink(sink: TraceSink | None) -> None:
    """Send the events of every run in this process to `sink`."""
    global _sink
    _sink = sink


def keep_secret(secret: str) -> None:
    """Have `scrub` remove this from now on: servers echo keys in their errors."""
    if len(secret) >= SHORTEST_SECRET:
        _secrets.add(secret)


def scrub(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text


def describe(error: BaseException) -> str:
    """An exception as text that is safe to show."""
    if isinstance(error, BaseExceptionGroup):
        return describe(error.exceptions[0])
    return scrub(str(error) or type(error).__name__)


@dataclass(frozen=True)
class Trace:
    run_id: str
    role: str
    task_id: str | None = None
    sink: TraceSink | None = None

    def emit(self, name: str, **fields: object) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        event = {
            "ts": now.replace("+00:00", "Z"),
            "run_id": self.run_id,
            "role": self.role,
            "task_id": self.task_id,
            "event": name,
            **{k: scrub(v) if isinstance(v, str) else v for k, v in fields.items()},
        }
        for sink in filter(None, (_sink, self.sink)):
            try:
                sink(event)
            except Exception as error:  # noqa: BLE001 - a sink is anyone's code
                # A full disk should not cost a run that is already paid for.
                logging.getLogger(__name__).warning("trace event lost: %s", error)
