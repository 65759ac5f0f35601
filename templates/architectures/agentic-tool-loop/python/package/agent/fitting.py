"""Fits a job's next request to its caps: the budget, the turns and the window."""

import sys
from collections.abc import Callable

from . import events
from .budget.pacing import Allowance, Room, input_bound
from .budget.usage import Usage
from .constants import LEAST_RESULT_BYTES, WINDOW_FULL_PERCENT, WINDOW_REPLY_PERCENT
from .environment import variable
from .events import Event
from .job import Job
from .messages import results_in, texts_in
from .money import divide_up, show_usd
from .outcome import Stopped
from .run import HeldRun
from .settings import Settings
from .text import largest_fitting, utf8


class Caps:
    def __init__(self, settings: Settings, job: Job, run: HeldRun) -> None:
        self.allowance = Allowance(settings.max_output_tokens)
        self._job = job
        self._run = run
        self._transcript = run.journal.transcript
        price = run.ledger.tariff(job.role).price
        # The model's context window, if it is known.
        self._window = price.context_window if price else None

    async def fit(self) -> tuple[int, str | None]:
        """Make the next request fit the budget.

        Gives its output allowance, and the setting that lowered it if one did.
        """
        self._run.halt.check()
        allowance, room = self.allowance, await self._run.ledger.room()
        held_back = bool(self._job.last_turn and self._job.last_turn.held_back)
        is_last = self._turns_left() == 1

        def working(bound: int) -> int | None:
            return allowance.working(room, bound, held_back=held_back)

        output = None if is_last else working(self._input())
        # Shorter results and a further turn waste less of the budget than stopping.
        if output is None and not is_last and not held_back:
            size = self._result_size(lambda bound: working(bound) is not None)
            if size is not None and size >= LEAST_RESULT_BYTES:
                await self._run.journal.append(events.clipped(size))
                output = working(self._input())
        if output is None:
            await self._announce_last_turn(room, is_last=is_last)
            size = self._result_size(lambda bound: allowance.can_close(room, bound))
            if size is not None:
                await self._run.journal.append(events.clipped(size))
            output = allowance.last(room, self._input())
        bound = self._input()
        if output is None:
            raise await self.out_of_room(room, bound)
        lowered_by = room.tightest(Usage(bound)) if output < allowance.full else None
        return self._within_window(bound, output), lowered_by

    async def check_count(self) -> None:
        """Fail once the job has had all of its turns."""
        if self._turns_left() <= 0:
            error = f"no answer after {self._turn_cap()}"
            await self._run.journal.append(*self._cap_events("turns", error))
            raise Stopped("turn-cap", error)

    async def exceed(self, setting: str, what: str) -> Stopped:
        """The end of a job at the limit that `setting` sets."""
        error = f"{what}: raise {variable(setting)}"
        await self._run.journal.append(*self._cap_events(_cap_of(setting), error))
        return Stopped("budget-exceeded", error)

    async def out_of_room(self, room: Room, bound: int) -> Stopped:
        """The end of a job for which a request with this input does not fit."""
        dollars = f" and {show_usd(room.dollars.amount)}" if room.dollars else ""
        left = f"{room.tokens.amount} tokens{dollars}"
        what = f"another turn does not fit in the {left} that are left"
        return await self.exceed(room.tightest(Usage(bound)), what)

    def nears_window(self) -> bool:
        if self._window is None or not self.has_history():
            return False
        needed = self._input() + min(self.allowance.full, self.reply_room())
        return needed > self._window * WINDOW_FULL_PERCENT // 100

    def reply_room(self) -> int:
        if self._window is None:
            return sys.maxsize
        return divide_up(self._window * WINDOW_REPLY_PERCENT, 100)

    def has_history(self) -> bool:
        return self._transcript.conversation.answered > 0

    async def _announce_last_turn(self, room: Room, *, is_last: bool) -> None:
        if self._job.last_turn is None:
            return
        if is_last:
            cap, limit = "turns", self._turn_cap()
        else:
            setting = room.tightest(self.allowance.two_turns(self._input()))
            cap, limit = (
                _cap_of(setting),
                f"{_cap_of(setting)}: raise {variable(setting)}",
            )
        news = self._cap_events(cap, f"the answer was forced by the cap on {limit}")
        notice = self._job.last_turn.notice
        if notice not in texts_in(*self._transcript.conversation.unanswered):
            news.append(events.said(notice))
        await self._run.journal.append(*news)

    def _result_size(self, fits: Callable[[int], bool]) -> int | None:
        """The largest size of the unseen results that `fits`, if they must be cut."""
        conversation = self._transcript.conversation
        results = results_in(*conversation.unanswered)
        longest = max((len(utf8(result.text)) for result in results), default=0)
        size = largest_fitting(
            longest, lambda size: fits(input_bound(conversation.clipped(size)))
        )
        return size if size < longest else None

    def _within_window(self, bound: int, output: int) -> int:
        """Some servers refuse a request whose allowance alone would pass the window."""
        if self._window is None:
            return output
        return min(output, max(self._window - bound, self.reply_room()))

    def _cap_events(self, cap: str, error: str) -> list[Event]:
        """The event for reaching `cap`, unless the job has reached it before."""
        reached = self._transcript.cap
        return [] if reached and reached[0] == cap else [events.cap(cap, error)]

    def _turn_cap(self) -> str:
        setting = self._job.turns_setting
        advice = f": raise {variable(setting)}" if setting else ""
        return f"{self._job.max_turns} turns{advice}"

    def _turns_left(self) -> int:
        return self._job.max_turns - self._transcript.turns

    def _input(self) -> int:
        return input_bound(self._transcript.conversation)


def _cap_of(setting: str) -> str:
    """The name in a `cap` event of the limit that `setting` sets."""
    return "dollars" if setting.endswith("_USD") else "tokens"
