"""Turns the records of one run into spans, in the GenAI conventions.

The spans of the run and its jobs end whenever a process lets go of the run, so that
the trace is whole during a pause too. What follows is a further span of the run, under
the first.
"""

from ..events import Record
from ..outcome import is_interruption
from ..secrets import Secrets
from ..text import Json, clip, to_json, utf8
from .constants import CONTENT_CHARS, PROJECT, TOOL_NAME_CHARS
from .span import Span

# The conventions name the protocol's maker, whoever runs the server.
PROVIDERS = {
    "Messages": "anthropic",
    "ChatCompletions": "openai",
    "Responses": "openai",
}


class Spans:
    def __init__(self, content: Secrets | None) -> None:
        # What to hide in content. With None, no content is sent at all.
        self._content = content
        self._root: int | None = None
        self._open_run: Span | None = None
        self._jobs: dict[str, Span] = {}
        self._providers: dict[str, str] = {}
        # The requests in flight, by reservation.
        self._turns: dict[str, Span] = {}
        # A turn whose reply may be the next record.
        self._answered: list[Span] = []
        # What is known of the calls that have no result yet, by id.
        self._calls: dict[str, dict[str, str | None]] = {}

    def apply(self, record: Record) -> list[Span]:
        """Take in the run's next record, and give the spans that it ends."""
        if record["event"] in ("text", "warning"):
            return []
        ended, self._answered = self._answered, []
        match record["event"]:
            case "taken":
                self._run(record)
            case "job_started":
                messages = self._messages("user", record["input"])
                self._job(record).set("gen_ai.input.messages", messages)
            case "preamble":
                self._note_preamble(record)
            case "reserved":
                self._turns[record["reservation"]] = self._begin_turn(record)
            case "turn" if record.get("error") is None:
                self._answered.append(self._end_turn(record))
            case "turn":
                ended.append(self._end_turn(record))
            case "replied" if self._content:
                self._note_reply(record["reply"], ended)
            case "sandbox":
                known = self._calls.setdefault(record.get("call_id", ""), {})
                known["agent.call.decision"] = record["decision"]
            case "tool_call":
                ended.append(self._end_call(record))
            case "cap":
                self._job(record).set("agent.cap", record["cap"])
            case "job_ended":
                data = record["submitted"]
                answer = record["text"] if data is None else to_json(data)
                ending = record["stopped"] or {"status": "ok"}
                ended.append(self._end(self._job(record), record, ending, answer))
                self._jobs.pop(record["job"], None)
            case "ended":
                ended += self._end_run(record, record["outcome"])
        return ended

    def _run(self, record: Record) -> Span:
        """The open span of the run, which `record` begins if there is none."""
        if self._open_run is None:
            self._open_run = Span(record, "invoke_workflow", PROJECT, self._root)
            self._open_run.set("gen_ai.workflow.name", PROJECT)
            self._root = self._root or self._open_run.id
        return self._open_run

    def _job(self, record: Record) -> Span:
        """The same for the job of `record`. What belongs to no job is the run's."""
        if not (job := record["job"]):
            return self._run(record)
        if job not in self._jobs:
            span = Span(record, "invoke_agent", record["role"], self._run(record).id)
            span.set("gen_ai.agent.name", record["role"])
            span.set("gen_ai.provider.name", self._providers.get(job))
            span.set("agent.job", job)
            span.set("agent.task_id", record["task_id"])
            self._jobs[job] = span
        return self._jobs[job]

    def _note_preamble(self, record: Record) -> None:
        provider = PROVIDERS.get(record["api"], record["api"].lower())
        self._providers[record["job"]] = provider
        job, system = self._job(record), self._shown(record["system"])
        job.set("gen_ai.provider.name", provider)
        job.set("gen_ai.system_instructions", system and to_json([_text_part(system)]))

    def _end_run(self, record: Record, outcome: Json) -> list[Span]:
        run, jobs = self._run(record), self._jobs.values()
        self._open_run, self._jobs = None, {}
        for figure in ("tokens_spent", "token_budget", "cost_usd"):
            run.set(f"agent.run.{figure}", outcome.get(figure))
        ended = [self._end(job, record, outcome, "") for job in jobs]
        return [*ended, self._end(run, record, outcome, outcome["answer"])]

    def _end(self, span: Span, record: Record, ending: Json, answer: str) -> Span:
        status = ending["status"]
        span.set("agent.status", status)
        span.set("gen_ai.output.messages", self._messages("assistant", answer, status))
        if not is_interruption(status) and status not in ("ok", "partial"):
            span.fail(status, self._shown(ending["error"]))
        return span.ended_by(record)

    def _begin_turn(self, record: Record) -> Span:
        span = Span(record, "chat", record.get("model", ""), self._job(record).id)
        span.set("gen_ai.provider.name", self._providers.get(record["job"]))
        span.set("gen_ai.request.model", record.get("model"))
        return span

    def _end_turn(self, turn: Record) -> Span:
        """Only turns have `gen_ai.usage`, so its sum over a trace is what was spent."""
        begun = self._turns.pop(turn.get("reservation", ""), None)
        span = begun or self._begin_turn(turn)
        is_estimated = turn["input_tokens"] is None
        span.set("gen_ai.request.max_tokens", turn["reserved_output"])
        for side in ("input", "output"):
            count = turn[f"reserved_{side}" if is_estimated else f"{side}_tokens"]
            span.set(f"gen_ai.usage.{side}_tokens", count)
        for part in ("cache_read", "cache_write"):
            span.set(f"gen_ai.usage.{part}.input_tokens", turn.get(f"{part}_tokens"))
        span.set("agent.turn.estimated", is_estimated)
        span.set("agent.turn.cost_usd", turn.get("cost_usd"))
        if turn.get("stop") is not None:
            span.set("gen_ai.response.finish_reasons", [turn["stop"]])
        if turn.get("error") is not None:
            kind = "lost" if turn.get("lost") else "model_error"
            span.fail(kind, self._shown(turn["error"]))
        return span.ended_by(turn)

    def _note_reply(self, reply: Json, turns: list[Span]) -> None:
        for turn in turns:
            messages = self._messages("assistant", reply["text"], reply["stop_reason"])
            turn.set("gen_ai.output.messages", messages)
        for call in reply["calls"]:
            arguments = self._shown(to_json(call["arguments"]))
            self._calls[call["id"]] = {"gen_ai.tool.call.arguments": arguments}

    def _end_call(self, call: Record) -> Span:
        tool = _well_formed(clip(call["tool"], TOOL_NAME_CHARS))
        span = Span(call, "execute_tool", tool, self._job(call).id)
        span.start_ms -= call["ms"]
        span.set("gen_ai.tool.name", tool)
        span.set("gen_ai.tool.call.id", call.get("call_id"))
        span.set("gen_ai.tool.type", "function")
        span.set("agent.call.cached", call["cached"])
        for key, value in self._calls.pop(call.get("call_id", ""), {}).items():
            span.set(key, value)
        result = self._shown(call.get("output", {}).get("text"))
        if call["ok"]:
            span.set("gen_ai.tool.call.result", result)
        else:
            span.fail("tool_error", result)
        return span

    def _shown(self, text: str | None) -> str | None:
        """All content passes here."""
        if not (self._content and text):
            return None
        return _well_formed(clip(self._content.hide(text), CONTENT_CHARS))

    def _messages(self, role: str, text: str, reason: str | None = None) -> str | None:
        if (shown := self._shown(text)) is None:
            return None
        ending = {} if reason is None else {"finish_reason": reason}
        return to_json([{"role": role, "parts": [_text_part(shown)], **ending}])


def _text_part(content: str) -> Json:
    return {"type": "text", "content": content}


def _well_formed(text: str) -> str:
    """Protobuf refuses a whole batch for half a character."""
    return utf8(text).decode()
