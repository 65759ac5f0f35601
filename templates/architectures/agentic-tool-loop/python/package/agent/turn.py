"""One model turn: fit the request to its caps, reserve, stream, settle, and retry."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

from . import events, prompts, summary
from .budget.pacing import Room, input_bound
from .budget.usage import Usage
from .constants import LEAST_HISTORY_BYTES
from .events import Event
from .fitting import Caps
from .job import Job
from .messages import Conversation, Preamble, Reply
from .model.types import ModelError, Request
from .outcome import Stopped
from .retry import Retries
from .run import HeldRun
from .runtime import Runtime

# If "outrun", other runs have spent what the request was fitted to.
Attempt = Literal["answered", "outrun"] | ModelError


class Turns:
    """The means to pay for one job's turns."""

    def __init__(self, runtime: Runtime, job: Job, run: HeldRun) -> None:
        self.caps = Caps(runtime.settings, job, run)
        self._runtime = runtime
        self._job = job
        self._run = run
        self._transcript = run.journal.transcript

    async def begin(self) -> None:
        """Start the job unless it has started, and record its preamble if it is new."""
        api, model, _ = self._run.ledger.tariff(self._job.role)
        preamble = Preamble(api, model, self._job.system, self._job.tool_specs())
        news = []
        if self._transcript.input is None:
            news.append(events.job_started(self._job.input))
        if self._transcript.conversation.preamble != preamble:
            news.append(events.preamble(preamble))
        await self._run.journal.append(*news)

    async def take(self) -> None:
        """Add one reply to the transcript."""
        await self.caps.check_count()
        retries = Retries(self._runtime.settings)
        while True:
            if self.caps.nears_window():
                await self._summarise()
            # A failed attempt may have cost something, so each one is fitted afresh.
            allowance, lowered_by = await self.caps.fit()
            conversation, streams = self._transcript.conversation, self._job.streams
            keep = partial(self._replied, lowered_by)
            match await self._attempt(conversation, allowance, keep, streams=streams):
                case "answered":
                    return
                case ModelError(retry="shortened") if self.caps.has_history():
                    await self._summarise()
                case ModelError() as error:
                    await self._run.halt.sleep(retries.wait_after(error))

    async def _summarise(self) -> None:
        """Pay for a summary of the conversation, and start a fresh one from it."""
        conversation, most_bytes = self._transcript.conversation, sys.maxsize
        retries = Retries(self._runtime.settings)

        def fits(room: Room, bound: int) -> bool:
            # What it leaves must still buy a turn of about the same size.
            return self.caps.allowance.working(room, bound, held_back=False) is not None

        while True:
            room = await self._run.ledger.room()
            request, size = summary.request(
                conversation, most_bytes, partial(fits, room)
            )
            bound = input_bound(request)
            output = self.caps.allowance.last(room, bound)
            if output is None:
                raise await self.caps.out_of_room(room, bound)
            output = min(output, self.caps.reply_room())
            match await self._attempt(request, output, self._restarted, streams=False):
                case "answered":
                    return
                case ModelError(retry="shortened") if size > LEAST_HISTORY_BYTES:
                    most_bytes = size // 2
                case ModelError() as error:
                    await self._run.halt.sleep(retries.wait_after(error))

    async def _attempt(
        self,
        conversation: Conversation,
        allowance: int,
        keep: Callable[[Reply], Event | None],
        *,
        streams: bool,
    ) -> Attempt:
        """The only place where a request is sent, and only under a reservation.

        `keep` makes of the reply the event that is stored with its cost, if any.
        """
        run = self._run
        reservation = await run.ledger.reserve(
            Usage(input_bound(conversation), allowance)
        )
        if reservation is None:
            return "outrun"
        role, task_id = self._job.role, run.journal.task_id
        request = Request(role, task_id, run.terms.goal, conversation, allowance)

        def on_text(piece: str) -> None:
            if streams:
                run.journal.announce(events.text(piece))

        try:
            async with run.halt.unless_aborted():
                reply, usage = await self._runtime.model.send(request, on_text)
        except Stopped as stopped:
            await reservation.settle(None, error=stopped.error)
            raise
        except ModelError as failure:
            error = failure
        else:
            reason, is_past_window = reply.stop_reason, reply.stop == "window_full"
            if not is_past_window and (bought := keep(reply)):
                await reservation.settle(usage, bought, stop=reason)
                return "answered"
            message = f"the model stopped with the reason {reason} and nothing to use"
            error = ModelError(
                message, "shortened" if is_past_window else "backoff", usage
            )
        await reservation.settle(error.billed, error=error.message)
        return error

    def _replied(self, lowered_by: str | None, reply: Reply) -> Event:
        """Store `reply` as a server will take it back."""
        taken, calls = set(self._transcript.wire_ids), []
        for call in reply.calls:
            call = call.with_own_ids(taken)
            taken.add(call.wire_id)
            # Arguments that were cut short can still look whole.
            if reply.stop == "cut_off":
                call = replace(call, arguments={}, fault=prompts.CALL_CUT_OFF)
            calls.append(call)
        return events.replied(replace(reply, calls=tuple(calls)), lowered_by)

    def _restarted(self, reply: Reply) -> Event | None:
        if reply.stop == "unusable" or not reply.text.strip():
            return None
        return events.restarted(summary.fresh_input(self._transcript, reply.text))
