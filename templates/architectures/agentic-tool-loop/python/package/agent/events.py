"""What can happen in a run. The journal is a list of these.

An event is a plain dict whose `event` names its kind, and each kind has a function
here. A record is an event with `seq`, `ts`, `run_id`, `job`, `role` and `task_id`.
"""

import time

from .budget.usage import Usage
from .messages import Conversation, Preamble, Reply
from .money import Usd, to_dollars
from .outcome import JobResult, Outcome
from .settings import SandboxMode
from .text import Json, timestamp
from .tools.spec import ToolOutput

Event = Json
Record = Json


def record(
    run_id: str, job: str, role: str, task_id: str | None, event: Event
) -> Record:
    """`job` names one conversation, and is empty for what concerns the whole run."""
    return {
        # Counts from 1 within the run. It stays 0 for events that are not stored.
        "seq": 0,
        "ts": timestamp(time.time_ns() // 1_000_000),
        "run_id": run_id,
        "job": job,
        "role": role,
        "task_id": task_id,
        **event,
    }


def inherited(exchanges: list[Json], conversation: Conversation | None) -> Event:
    """What a follow-up knows: each earlier `goal` and `answer`, and the messages."""
    whole = conversation and conversation.to_json()
    return {"event": "inherited", "exchanges": exchanges, "conversation": whole}


def taken() -> Event:
    """A process began to work on the run."""
    return {"event": "taken"}


def job_started(text: str) -> Event:
    return {"event": "job_started", "input": text}


def preamble(preamble: Preamble) -> Event:
    """The job's model, prompt and tools: at its start, and again if they change."""
    return {"event": "preamble", **vars(preamble)}


def said(text: str) -> Event:
    """A notice to the model."""
    return {"event": "said", "text": text}


def clipped(size: int) -> Event:
    """The results that the model had not seen were cut to this size each."""
    return {"event": "clipped", "bytes": size}


def reserved(reservation: str, model: str, worst_case: Usage, usd: Usd | None) -> Event:
    """The worst case of a request that is about to leave."""
    return {
        "event": "reserved",
        "reservation": reservation,
        "model": model,
        "reserved_input": worst_case.input_tokens,
        "reserved_output": worst_case.output_tokens,
        "reserved_usd": to_dollars(usd),
    }


def turn(
    reserved: Event, billed: Usage | None, cost: Usd | None, **ending: object
) -> Event:
    """How an attempt ended. If nobody knows what was `billed`, all is charged.

    The `ending` is the server's `stop` reason or an `error`, and `lost` if whoever made
    the request never settled it.
    """
    worst_case = reserved["reserved_input"] + reserved["reserved_output"]
    return {
        "event": "turn",
        "reservation": reserved["reservation"],
        "model": reserved["model"],
        "reserved_input": reserved["reserved_input"],
        "reserved_output": reserved["reserved_output"],
        "input_tokens": billed and billed.input_tokens,
        "cache_read_tokens": billed and billed.cache_read_tokens,
        "cache_write_tokens": billed and billed.cache_write_tokens,
        "output_tokens": billed and billed.output_tokens,
        "charged": billed.total if billed else worst_case,
        "cost_usd": to_dollars(cost) if billed else reserved["reserved_usd"],
        **ending,
    }


def replied(reply: Reply, lowered_by: str | None) -> Event:
    """`lowered_by` is the setting that kept the reply from its full allowance."""
    return {"event": "replied", "reply": reply.to_json(), "lowered_by": lowered_by}


def restarted(text: str) -> Event:
    """The conversation was summarised, and starts afresh from this input."""
    return {"event": "restarted", "input": text}


def sandbox(
    call_id: str, tool: str, decision: SandboxMode, arguments: Json, reason: str | None
) -> Event:
    event: Event = {
        "event": "sandbox",
        "call_id": call_id,
        "tool": tool,
        "decision": decision,
        "arguments": arguments,
    }
    return event if reason is None else {**event, "reason": reason}


def write_started(call_id: str, tool: str, arguments: Json) -> Event:
    return {
        "event": "write_started",
        "call_id": call_id,
        "tool": tool,
        "arguments": arguments,
    }


def tool_call(
    call_id: str, tool: str, output: ToolOutput, *, ok: bool, ms: int, cached: bool
) -> Event:
    """The `output` is the result, or the error."""
    return {
        "event": "tool_call",
        "call_id": call_id,
        "tool": tool,
        "ok": ok,
        "ms": ms,
        "cached": cached,
        "output": {"text": output.text, "sources": output.sources},
    }


def cap(name: str, error: str | None = None) -> Event:
    """The cap on `tokens`, `dollars`, `turns` or `fan-out` was reached."""
    event = {"event": "cap", "cap": name}
    return event if error is None else {**event, "error": error}


def citation_removed(citation: str) -> Event:
    return {"event": "citation_removed", "citation": citation}


def planned(plan: Json) -> Event:
    """What a team's lead made of the briefs that this job submitted."""
    return {"event": "planned", "plan": plan}


def job_ended(result: JobResult) -> Event:
    return {"event": "job_ended", **result.to_json()}


def ended(outcome: Outcome, *, retries_jobs: bool) -> Event:
    """The process let go of the run. If its jobs failed, a resume tries them again."""
    stored = outcome.model_dump()
    return {"event": "ended", "outcome": stored, "retries_jobs": retries_jobs}


def text(piece: str) -> Event:
    """A piece of the answer, as it comes. Not stored."""
    return {"event": "text", "text": piece}


def warning(text: str) -> Event:
    """Something that the run's owner should know. Not stored."""
    return {"event": "warning", "text": text}
