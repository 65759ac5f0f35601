"""The one tool loop: ask the model, run its calls, and go on until it answers.

The loop keeps no state. Each step reads the job's transcript and adds events to it, so
a job that is resumed takes the very step that was next.
"""

from collections.abc import Sequence
from dataclasses import replace

from . import events, prompts
from .arguments import mend
from .environment import variable
from .job import Job
from .messages import Call, Reply
from .outcome import JobResult, Stopped
from .run import HeldRun
from .runtime import Runtime
from .tools.spec import ToolError
from .turn import Turns


async def run_loop(runtime: Runtime, job: Job, run: HeldRun) -> JobResult:
    try:
        result = await _Loop(runtime, job, run).until_done()
    except Stopped as stopped:
        result = JobResult(stopped=stopped)
    transcript = run.journal.transcript
    forced = Stopped("partial", transcript.cap[1]) if transcript.cap else None
    return replace(
        result,
        stopped=result.stopped or forced,
        turns=transcript.turns,
        evidence=tuple(transcript.evidence),
    )


class _Loop:
    def __init__(self, runtime: Runtime, job: Job, run: HeldRun) -> None:
        self.job = job
        self.run = run
        self.transcript = run.journal.transcript
        self.turns = Turns(runtime, job, run)

    async def until_done(self) -> JobResult:
        await self.turns.begin()
        while True:
            if self.transcript.latest is None:
                await self.turns.take()
            elif result := await self.act_on(*self.transcript.latest):
                return result

    async def act_on(self, reply: Reply, lowered_by: str | None) -> JobResult | None:
        """How the job ended, or None to go on."""
        if stopped := await self.dead_end(reply, lowered_by):
            return JobResult(text=reply.text, stopped=stopped)
        if reply.is_empty:
            await self.nudge(reply)
        elif reply.calls:
            return await self.answer_calls(reply.calls)
        elif self.job.corrections is None:
            return JobResult(text=reply.text)
        else:
            text = f"{prompts.MUST_SUBMIT} {self.job.submits[0].name}"
            self.allow_correction(text)
            await self.run.journal.append(events.said(text))
        return None

    async def dead_end(self, reply: Reply, lowered_by: str | None) -> Stopped | None:
        """Why the conversation cannot go on from `reply`, if it cannot."""
        if error := self.run.journal.state.book.overbilled:
            return Stopped("budget-exceeded", error)
        if reply.stop == "unusable":
            return Stopped.failed(
                f"the model stopped with the reason {reply.stop_reason}"
            )
        was_nudged = self.transcript.empty_replies > 1
        is_cut_off = reply.stop == "cut_off" and not reply.calls
        if not is_cut_off or (reply.is_empty and not was_nudged):
            return None
        what = "the answer was cut off"
        if lowered_by:
            what += " where the budget ended"
            return await self.turns.caps.exceed(lowered_by, what)
        return Stopped.failed(f"{what}: raise {variable('AGENT_MAX_OUTPUT_TOKENS')}")

    async def nudge(self, reply: Reply) -> None:
        """Allow one reply that holds nothing."""
        if self.transcript.empty_replies > 1:
            raise Stopped.failed("the model sent a second empty reply")
        has_only_thought = reply.stop == "cut_off"
        text = prompts.BE_BRIEF if has_only_thought else prompts.EMPTY_REPLY
        await self.run.journal.append(events.said(text))

    async def answer_calls(self, calls: Sequence[Call]) -> JobResult | None:
        submitted, others = self.take_submissions(calls)
        if not submitted:
            faults = (call.fault for call in others if call.fault)
            self.allow_correction(next(faults, "it called another tool"))
            # After the last turn nobody would learn what the calls did.
            await self.turns.caps.check_count()
        await self.job.tools.call_all(others, self.run)
        if not submitted:
            return None
        return JobResult(
            submitted=submitted[0].arguments, submitted_to=submitted[0].name
        )

    def take_submissions(self, calls: Sequence[Call]) -> tuple[list[Call], list[Call]]:
        """The valid calls to submit tools, and the rest, with invalid ones marked."""
        submits = {submit.name: submit for submit in self.job.submits}
        valid, others = [], []
        for call in calls:
            if call.fault or call.name not in submits:
                others.append(call)
                continue
            arguments = mend(call.arguments, submits[call.name].schema)
            try:
                submits[call.name].check(arguments)
            except ToolError as error:
                others.append(replace(call, fault=str(error)))
            else:
                valid.append(replace(call, arguments=arguments))
        return valid, others

    def allow_correction(self, reason: str) -> None:
        """Fail a job that must submit, after too many replies with no use of a tool."""
        if self.job.corrections is None:
            return
        has_tool = self.job.tools.has
        misses = sum(
            not any(map(has_tool, called)) for called in self.transcript.called
        )
        if misses > self.job.corrections:
            raise Stopped.failed(f"{misses} invalid replies, the last: {reason}")
