"""A run that this process holds, as one of its jobs sees it."""

from collections.abc import Awaitable, Callable

from . import events, prompts
from .budget.ledger import Ledger
from .budget.usage import Budget
from .outcome import JobResult, Stopped


class HeldRun:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.journal = ledger.journal
        self.id = ledger.journal.run_id
        self.terms = ledger.journal.terms
        self.halt = ledger.journal.halt

    def of(
        self,
        job: str,
        role: str,
        task_id: str | None = None,
        share: Budget | None = None,
    ) -> "HeldRun":
        """The same run, for a `job` that may spend at most its `share`."""
        journal = self.journal.of(job, role, task_id)
        return HeldRun(Ledger(journal, self.ledger.tariffs, share))

    async def once(self, work: Callable[[], Awaitable[JobResult]]) -> JobResult:
        """Do this job's `work`, unless the journal already holds how it ended."""
        if finished := self.journal.transcript.finished:
            return finished
        result = await work()
        # A job that was broken off has not ended: it goes on when the run does.
        is_halted = result.stopped and result.stopped == self.halt.reason
        if is_halted or result.status == "paused":
            return result
        try:
            await self.journal.append(events.job_ended(result))
        except Stopped as stopped:
            return JobResult(stopped=stopped)
        return result

    def goal_in_context(self) -> str:
        """The goal, after the goals and answers of the runs that this one follows."""
        exchanges = self.journal.state.exchanges
        if not exchanges:
            return self.terms.goal
        earlier = (f"Asked: {it['goal']}\nAnswered: {it['answer']}" for it in exchanges)
        now = f"Asked now: {self.terms.goal}"
        return "\n\n".join([prompts.EARLIER_CONVERSATION, *earlier, now])
