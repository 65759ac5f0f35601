"""The history of one job, and the only place where a request meets the ledger."""

import asyncio
import random
from dataclasses import dataclass, replace

from .job import Job
from .ledger import Ledger, Usage
from .model import Message, Model, ModelError, Reply, Request, UserMessage
from .pacing import Pacing
from .text import clip_bytes, largest_fitting, to_json, utf8
from .trace import Trace

# What a provider adds to our bytes: a preamble for tools, and role markers.
REQUEST_MARGIN = 1024
TURN_MARGIN = 128
MESSAGE_MARGIN = 16

USEFUL_RESULT_BYTES = 256
SHORTEST_RESULT_BYTES = 32

ATTEMPTS = 3
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120


class OutOfTokensError(Exception):
    """Nothing useful fits in the ledger any more."""


@dataclass(frozen=True)
class Turn:
    message: UserMessage
    worst_case: Usage
    is_last: bool


def opening_bound(job: Job, model: Model) -> int:
    """An upper bound of the input of a job's first request."""
    return _preamble_bound(job, model) + _message_bound(UserMessage(job.message), model)


def _preamble_bound(job: Job, model: Model) -> int:
    request = Request(job.system, job.offered_tools, messages=(), allowance=0)
    return len(to_json(model.body(request))) + REQUEST_MARGIN


def _message_bound(message: Message, model: Model) -> int:
    parts = 1 + (len(message.results) if isinstance(message, UserMessage) else 0)
    return len(to_json(model.encode(message))) + parts * MESSAGE_MARGIN


class Conversation:
    """Append-only: a message is clipped before it is answered, never after."""

    def __init__(
        self, job: Job, model: Model, pacing: Pacing, ledger: Ledger, trace: Trace
    ) -> None:
        self.steps = 0
        self._job = job
        self._model = model
        self.pacing = pacing
        self.ledger = ledger
        self._trace = trace
        self._history: list[Message] = []
        self._history_bound = _preamble_bound(job, model)

    async def send(self, message: UserMessage) -> tuple[Turn, Reply]:
        """Take one turn. Every attempt is planned, reserved and settled anew."""
        failures = 0
        while True:
            turn = self._plan(message)
            try:
                reply = await self._attempt(turn)
            except ModelError as error:
                if not error.request_was_adapted:
                    failures += 1
                    await asyncio.sleep(_wait_before_retry(error, failures))
            else:
                self._append(turn, reply)
                return turn, reply

    def _plan(self, message: UserMessage) -> Turn:
        left = self.ledger.available
        if self.steps + 1 < self._job.max_turns and (turn := self._working(message)):
            return turn

        text = "\n\n".join(filter(None, [message.text, self._job.last_turn_notice]))
        room = left - self.pacing.answer
        message = self._fit(replace(message, text=text), room, SHORTEST_RESULT_BYTES)
        bound = self._bound(message)
        if allowance := self.pacing.allowance(bound, left):
            return Turn(message, Usage(bound, allowance), is_last=True)
        raise OutOfTokensError(
            self.ledger.overrun
            or f"the next turn could cost {bound + self.pacing.least} tokens, "
            f"and {left} of the budget of {self.ledger.budget} are left"
        )

    def _working(self, message: UserMessage) -> Turn | None:
        """A turn that leaves room for another, if there is one."""
        left = self.ledger.available
        room = self.pacing.room_for_two_turns(left)
        if self._job.holds_back_report:
            bound = self._bound(message)
            allowance = self.pacing.allowance_before_report(bound, left)
        else:
            message = self._fit(message, room, USEFUL_RESULT_BYTES)
            bound = self._bound(message)
            allowance = self.pacing.allowance(bound, left)
        if not allowance or bound > room:
            return None
        return Turn(message, Usage(bound, allowance), is_last=False)

    def _fit(self, message: UserMessage, room: int, shortest: int) -> UserMessage:
        """Clip the longest results until the input is within `room`."""
        if self._bound(message) <= room:
            return message

        def clipped(size: int) -> UserMessage:
            results = [
                replace(r, text=clip_bytes(r.text, size)) for r in message.results
            ]
            return replace(message, results=results)

        longest = max((len(utf8(r.text)) for r in message.results), default=0)
        size = largest_fitting(
            shortest, longest, lambda n: self._bound(clipped(n)) <= room
        )
        return clipped(size)

    def _bound(self, message: UserMessage) -> int:
        return self._history_bound + _message_bound(message, self._model)

    async def _attempt(self, turn: Turn) -> Reply:
        request = Request(
            self._job.system,
            self._job.offered_tools,
            [*self._history, turn.message],
            turn.worst_case.output_tokens,
        )
        known: Usage | None = None
        ending = {"error": "interrupted"}
        self.ledger.reserve(turn.worst_case)
        try:
            reply = await self._model.complete(request)
        except ModelError as error:
            known = Usage() if error.was_free else None
            ending = {"error": str(error)}
            raise
        else:
            known = reply.usage
            ending = {"stop": reply.stop_reason}
            return reply
        finally:
            # Unless the server says otherwise, an attempt cost all that it could have.
            billed = known or turn.worst_case
            self.ledger.settle(turn.worst_case, billed)
            self._trace.emit(
                "turn",
                reserved_input=turn.worst_case.input_tokens,
                reserved_output=turn.worst_case.output_tokens,
                input_tokens=known.input_tokens if known else None,
                output_tokens=known.output_tokens if known else None,
                charged=billed.total,
                **ending,
            )

    def _append(self, turn: Turn, reply: Reply) -> None:
        self.steps += 1
        self._history.append(turn.message)
        # Output counts as well as its bytes, since hidden thinking returns as input.
        self._history_bound = (reply.usage or turn.worst_case).total + TURN_MARGIN
        # Providers answer 400 to an empty message in the history.
        if not reply.is_empty:
            self._history.append(reply)
            self._history_bound += _message_bound(reply, self._model)


def _wait_before_retry(error: ModelError, failures: int) -> float:
    """Seconds to wait. Raises if there is to be no further attempt."""
    if not error.retryable or failures == ATTEMPTS:
        raise error
    if error.retry_after is None:
        return FIRST_BACKOFF_SECONDS * 2.0 ** (failures - 1) * random.uniform(0.75, 1)
    if error.retry_after > LONGEST_WAIT_SECONDS:
        raise ModelError(
            f"{error}; told to wait {error.retry_after:.0f} seconds before a retry, "
            f"which is over the limit of {LONGEST_WAIT_SECONDS}"
        )
    return error.retry_after
