"""One job's messages and progress, as plain data that its events build up.

A job that is resumed reads the same events, and so stands exactly where it stood.
"""

from typing import NamedTuple

from . import prompts
from .events import Event
from .messages import (
    Call,
    CallResult,
    Conversation,
    Preamble,
    Reply,
    UserMessage,
    calls_in,
)
from .outcome import JobResult
from .text import to_json
from .tools.spec import ToolOutput


class Latest(NamedTuple):
    reply: Reply
    lowered_by: str | None


class Transcript:
    def __init__(self) -> None:
        # None until the job starts.
        self.input: str | None = None
        self.conversation = Conversation()
        self.turns = 0
        # The reply that the loop has yet to act on.
        self.latest: Latest | None = None
        # The results so far of its calls, by our id.
        self._results: dict[str, CallResult] = {}
        self.wire_ids: set[str] = set()
        # For each reply that had text or calls, the tools that it called.
        self.called: list[list[str]] = []
        self.empty_replies = 0
        # What the successful calls returned. It outlives a summary, to stay citable.
        self.evidence: list[ToolOutput] = []
        # The writes that were started: the call's id, and its tool and arguments.
        self.writes: list[tuple[str, str]] = []
        # The cap that the model was warned of, and its error.
        self.cap: tuple[str, str] | None = None
        self.finished: JobResult | None = None
        # What the latest attempt was charged.
        self._charged = 0

    def apply(self, event: Event) -> None:
        match event["event"]:
            case "inherited" if event["conversation"]:
                self.conversation = Conversation.from_json(event["conversation"])
                calls = calls_in(*self.conversation.messages)
                self.wire_ids = {call.wire_id for call in calls}
            case "job_started":
                self.input = event["input"]
                self.conversation = self.conversation.saying(event["input"])
            case "preamble":
                self.conversation = self.conversation.under(Preamble.from_json(event))
            case "said":
                self.latest = None
                self.conversation = self.conversation.saying(event["text"])
            case "clipped":
                self.conversation = self.conversation.clipped(event["bytes"])
            case "turn":
                self._charged = event["charged"]
            case "replied":
                self._take_reply(Reply.from_json(event["reply"]), event["lowered_by"])
            case "restarted":
                fresh = Conversation(self.conversation.preamble)
                self.conversation = fresh.saying(event["input"])
            case "write_started":
                write = f"{event['tool']} {to_json(event['arguments'])}"
                self.writes.append((event["call_id"], write))
            case "tool_call":
                output = ToolOutput(**event["output"])
                self._take_result(event["call_id"], output, ok=event["ok"])
            case "cap" if "error" in event:
                self.cap = (event["cap"], event["error"])
            case "job_ended":
                self.finished = JobResult.from_json(event)

    def has_result(self, call: Call) -> bool:
        return call.id in self._results

    def has_started(self, call: Call) -> bool:
        return bool(self.writes) and self.writes[-1][0] == call.id

    def reopen(self) -> None:
        """Let a job that failed try again, with its count of mistakes back at 0."""
        if self.finished and self.finished.status == "failed":
            self.finished = None
            if self.latest and self.latest.reply.is_dead_end:
                self.latest = None
            self.called.clear()
            self.empty_replies = 0

    def hand_over(self) -> Conversation:
        """The conversation for a follow-up. Servers refuse a call with no result."""

        def result(call: Call) -> CallResult:
            if self.has_result(call):
                return self._results[call.id]
            if self.has_started(call):
                return CallResult.of(call, prompts.CALL_UNKNOWN, is_error=True)
            return CallResult.of(call, prompts.CALL_CLOSED, is_error=False)

        if calls := calls_in(*self.conversation.messages[-1:]):
            return self.conversation.adding(UserMessage(tuple(map(result, calls))))
        return self.conversation

    def _take_reply(self, reply: Reply, lowered_by: str | None) -> None:
        self.turns += 1
        preamble, messages = self.conversation.preamble, self.conversation.messages
        self.conversation = Conversation(
            preamble, messages, len(messages), self._charged
        )
        self._results.clear()
        # These stay out of the history, because servers refuse to be sent one.
        if reply.is_empty or reply.is_dead_end:
            self.empty_replies += 0 if reply.is_dead_end else 1
        else:
            self.conversation = self.conversation.adding(reply)
            if reply.stop == "paused" and not reply.calls:
                return
            self.wire_ids.update(call.wire_id for call in reply.calls)
            self.called.append([call.name for call in reply.calls])
        self.latest = Latest(reply, lowered_by)

    def _take_result(self, call_id: str, output: ToolOutput, *, ok: bool) -> None:
        calls = self.latest.reply.calls if self.latest else ()
        call = next((call for call in calls if call.id == call_id), None)
        if call is None:
            return
        self._results[call.id] = CallResult.of(call, output.text, is_error=not ok)
        if ok:
            self.evidence.append(output)
        if len(self._results) == len(calls):
            results = tuple(self._results[call.id] for call in calls)
            self.conversation = self.conversation.adding(UserMessage(results))
            self.latest = None
