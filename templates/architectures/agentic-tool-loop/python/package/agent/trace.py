"""Where a run's events go, and the trace: those that are safe to log, less content."""

import logging
from collections.abc import Callable, Sequence

from .events import Record

# Is given every event of a run, content and all. It must not block, or change them.
Sink = Callable[[Record], None]

# The events of the trace, each with the fields that stay out of it.
TRACED = {
    "turn": (),
    "tool_call": ("output",),
    "cap": ("error",),
    "sandbox": ("arguments", "reason"),
    "citation_removed": (),
}

_trace_sink: Sink | None = None


def set_trace_sink(sink: Sink | None) -> None:
    """Send the trace of every run in this process to `sink`."""
    global _trace_sink
    _trace_sink = sink


def line_of(record: Record) -> Record | None:
    """The line of the trace for `record`, if it has one. No prompt or key is in it."""
    content = TRACED.get(record["event"])
    if content is None:
        return None
    return {name: value for name, value in record.items() if name not in content}


def publish(sinks: Sequence[Sink], record: Record) -> None:
    for sink in sinks:
        _tell(sink, record)
    if _trace_sink and (line := line_of(record)):
        _tell(_trace_sink, line)


def _tell(sink: Sink, record: Record) -> None:
    try:
        sink(record)
    except Exception:
        # A fault in a sink should not cost a run that is already paid for.
        logging.getLogger(__name__).exception("a sink lost an event")
