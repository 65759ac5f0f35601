"""The gate before a write: the policy decides, or has a person decide."""

from copy import deepcopy
from typing import Literal, NamedTuple, get_args

from . import events, prompts
from .arguments import call_key
from .events import Event
from .outcome import Stopped
from .parts import Parts
from .run import HeldRun
from .settings import SandboxMode
from .store import Verdict
from .text import Json
from .tools.spec import ToolContext, ToolError, within_call


class Write(NamedTuple):
    """A valid call to a tool that writes."""

    tool: str
    arguments: Json
    context: ToolContext

    def decided(self, decision: SandboxMode, reason: str | None = None) -> Event:
        call_id = self.context.call_id
        return events.sandbox(call_id, self.tool, decision, self.arguments, reason)


async def gate(
    parts: Parts, call: Write, run: HeldRun
) -> Literal["started", "dry-run"]:
    """Once "started", that is in the journal, so the call is never started again.

    Raises ToolError for a refusal, and pauses if a person must decide and has not.
    """
    run.halt.check()
    # Once a person has been asked, the policy has no further say.
    if call.context.call_id not in run.journal.state.pending:
        decision = await _consult_policy(parts, call, run)
        if decision == "allow":
            return await _start(call, run)
        await run.journal.append(call.decided(decision))
        if decision == "deny":
            raise ToolError(prompts.CALL_DENIED)
        if decision == "dry-run":
            return "dry-run"

    verdict = await _verdict(parts, call.context.call_id, run)
    if verdict is None:
        raise Stopped.paused()
    if verdict.approve:
        return await _start(call, run)
    reason = verdict.reason and parts.secrets.hide(verdict.reason)
    await run.journal.append(call.decided("deny", reason))
    raise ToolError(prompts.CALL_DECLINED + ("" if reason is None else f": {reason}"))


async def _consult_policy(parts: Parts, call: Write, run: HeldRun) -> SandboxMode:
    # The policy gets a copy, so that what is stored and shown is what runs.
    arguments, mode = deepcopy(call.arguments), parts.settings.sandbox_mode
    async with run.halt.unless_stopped():
        with within_call(call.context):
            decision = await parts.policy(call.tool, arguments, mode)
    if decision not in get_args(SandboxMode):
        return "deny"
    # An equal call may already have taken effect, and only a person can tell.
    is_doubtful = call_key(call.tool, call.arguments) in run.journal.state.doubtful
    return "ask" if is_doubtful and decision == "allow" else decision


async def _verdict(parts: Parts, call_id: str, run: HeldRun) -> Verdict | None:
    stored = await run.journal.verdict(call_id)
    if stored or parts.approver is None:
        return stored
    async with run.halt.unless_stopped():
        return await parts.approver(run.journal.state.pending[call_id])


async def _start(call: Write, run: HeldRun) -> Literal["started"]:
    started = events.write_started(call.context.call_id, call.tool, call.arguments)
    await run.journal.append(call.decided("allow"), started)
    return "started"
