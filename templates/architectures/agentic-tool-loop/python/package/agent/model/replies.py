"""What both protocols do to make a server's reply safe to use and to send back."""

from itertools import count

from ..ledger import Usage
from ..tools.spec import ToolCall
from .types import ModelError, Reply, Request

CUT_OFF = "the call was cut off by the output limit and was not run"
BROKEN = "the arguments were not a valid JSON object, so the call was not run"


def unreadable() -> ModelError:
    return ModelError("the server's reply could not be read", retryable=True)


def read_usage(inputs: list[object], output: object) -> Usage | None:
    """None unless every figure is a count, and some input was counted."""
    figures = [*inputs, output]
    counts = [n for n in figures if type(n) is int and n >= 0]
    if len(counts) < len(figures) or not any(counts[:-1]):
        return None
    return Usage(sum(counts[:-1]), counts[-1])


class CallReader:
    """Gives each call of one reply a name, an id of its own and sound arguments."""

    def __init__(self, request: Request, *, cut_off: bool) -> None:
        self.calls: list[ToolCall] = []
        self._cut_off = cut_off
        self._ids = {
            call.id
            for message in request.messages
            if isinstance(message, Reply)
            for call in message.calls
        }

    def read(self, call_id: object, name: object, arguments: object) -> ToolCall:
        if not isinstance(call_id, str) or not call_id or call_id in self._ids:
            candidates = (f"call_{number}" for number in count(len(self._ids) + 1))
            call_id = next(c for c in candidates if c not in self._ids)
        self._ids.add(call_id)
        name = name if isinstance(name, str) and name else "unnamed"
        if isinstance(arguments, dict) and not self._cut_off:
            call = ToolCall(call_id, name, arguments)
        else:
            call = ToolCall(call_id, name, {}, CUT_OFF if self._cut_off else BROKEN)
        self.calls.append(call)
        return call
