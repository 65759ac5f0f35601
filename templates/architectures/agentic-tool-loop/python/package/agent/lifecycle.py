"""The life of a run: it is accepted, taken by a process, carried on, and let go.

Commands, services and workflows all go through these steps, for one agent or a team.
"""

import asyncio
import logging
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol
from uuid import uuid4

from . import events
from .budget.ledger import Ledger
from .budget.usage import Budget
from .constants import ACCOUNT_CHARS, STORE_POLL
from .follow_up import inheritance
from .halt import Cancel, Halt
from .journal import Journal
from .money import to_dollars
from .outcome import JobResult, Outcome, Stopped
from .run import HeldRun
from .runtime import Runtime
from .store import (
    Admission,
    Conflict,
    Held,
    Invalid,
    Kind,
    Rejected,
    StoreError,
    Terms,
    Verdict,
)
from .text import Json, describe, utf8


class Conclusion(NamedTuple):
    # The answer is its `text`, or the result that it `submitted`.
    ending: JobResult
    # Further fields of the outcome.
    details: Json


class Engine(Protocol):
    """What carries out runs: one agent, or a team."""

    @property
    def runtime(self) -> Runtime: ...

    @property
    def kind(self) -> Kind: ...

    def limits(self) -> tuple[Budget, Json]:
        """The budget and the further limits that a new run is given."""
        ...

    async def work(self, run: HeldRun) -> Conclusion:
        """Work on from wherever the run's journal stands."""
        ...


@dataclass(kw_only=True)
class Run:
    """A run that has yet to be given its goal."""

    id: str = field(default_factory=lambda: str(uuid4()))
    # Makes it a follow-up, which knows the conversation of the run with this id.
    after: str | None = None
    account: str | None = None
    admission: Admission = field(default_factory=Admission)
    cancellation: Cancel = field(default_factory=Cancel)
    # Set when a team opens its runner for this run, so that `run_lead` finds its store.
    engine: Engine | None = field(default=None, init=False, repr=False)

    def cancel(self) -> None:
        """Stop all work. Unlike cancelling its task, this still yields an outcome."""
        self.cancellation.cancel()


async def start(engine: Engine, goal: str, new: Run) -> Outcome:
    """Accept a run and carry it out. An exception means that it never began."""
    return await resume(engine, await accept(engine, goal, new), new.cancellation)


async def answer(engine: Engine, goal: str, new: Run) -> Outcome:
    """The same, with a run that never began as a failed outcome."""
    try:
        return await start(engine, goal, new)
    except (Rejected, StoreError) as error:
        ending = JobResult(stopped=Stopped.failed(str(error)))
        return Outcome.of(new.id, engine.limits()[0].tokens, ending)


async def decide(
    engine: Engine,
    run_id: str,
    call_id: str,
    verdict: Verdict,
    cancel: Cancel | None = None,
) -> Outcome:
    """Decide a pending call, and carry the run on."""
    await engine.runtime.store.decide(run_id, call_id, verdict)
    return await resume(engine, run_id, cancel)


async def resume(engine: Engine, run_id: str, cancel: Cancel | None = None) -> Outcome:
    """Carry a run on until it ends or pauses. While another process holds it, wait."""
    while True:
        halt = Halt(cancel)
        match await take(engine, run_id, halt, revive=True):
            case Outcome() as outcome:
                return outcome
            case HeldRun() as run:
                outcome = await carry_on(engine, run)
                if outcome.status != "paused":
                    return outcome
                # A call that was decided while other jobs went on queues the run again.
                if (await engine.runtime.store.run(run_id)).status != "queued":
                    return outcome
            case None:
                try:
                    await halt.sleep(STORE_POLL)
                except Stopped:
                    raise Conflict("another process still holds the run") from None


async def accept(engine: Engine, goal: str, new: Run) -> str:
    """Put a run in the store's queue, and give its id."""
    if not goal.strip():
        raise Invalid("the goal is blank")
    if new.account is not None and not _is_name(new.account):
        raise Invalid(f"an account is 1 to {ACCOUNT_CHARS} printable characters")

    runtime, (budget, limits) = engine.runtime, engine.limits()
    workspace = runtime.settings.workspace
    terms = Terms(
        kind=engine.kind,
        goal=runtime.parts.secrets.hide(utf8(goal).decode()),
        after=new.after,
        account=new.account,
        offline=runtime.settings.offline,
        workspace=str(workspace.resolve()) if workspace else None,
        budget=budget,
        limits=limits,
    )
    inherited = await inheritance(runtime.store, new.id, terms)
    return await runtime.store.accept(new.id, terms, new.admission, inherited)


async def take(
    engine: Engine, run_id: str, halt: Halt, *, revive: bool
) -> HeldRun | Outcome | None:
    """Take a run's lease, as `Store.take` does. Whoever gets it must `carry_on`."""
    runtime = engine.runtime
    terms = (await runtime.store.run(run_id)).terms
    if (terms.kind, terms.offline) != (engine.kind, runtime.settings.offline):
        raise Conflict(
            f"the run {run_id} was started by another kind of agent, "
            "or differs in being offline"
        )
    held = await runtime.store.take(run_id, runtime.settings, revive=revive)
    if not isinstance(held, Held):
        return held
    parts = runtime.parts
    sinks = parts.sinks + [
        sink_for(parts, held.records) for sink_for in parts.run_sinks
    ]
    journal = Journal(runtime.store, held, sinks, halt)
    return HeldRun(Ledger(journal, runtime.tariffs))


async def carry_on(engine: Engine, run: HeldRun) -> Outcome:
    """Work on a run that was taken, store how far it came, and let go of it."""
    keeper = asyncio.create_task(run.journal.keep_lease())
    try:
        # A failure to write has halted the run, which the work then finds.
        with suppress(Stopped):
            await run.journal.append(events.taken())
            await run.ledger.charge_lost()
        conclusion = await _work(engine, run)
        with suppress(Stopped):
            await run.ledger.charge_lost()
        outcome = _outcome_of(run, conclusion)
        retries_jobs = outcome.status == "failed" and run.halt.reason is None
        try:
            await run.journal.append(events.ended(outcome, retries_jobs=retries_jobs))
        except Stopped as stopped:
            run.journal.announce(
                events.warning(f"the outcome was not stored: {stopped}")
            )
        return outcome
    finally:
        keeper.cancel()


async def _work(engine: Engine, run: HeldRun) -> Conclusion:
    try:
        return await engine.work(run)
    except Stopped as stopped:
        return Conclusion(JobResult(stopped=stopped), {})
    except Exception as error:
        # Whatever went wrong, the caller must still learn what it cost.
        logging.getLogger(__name__).debug("the run %s failed", run.id, exc_info=True)
        failed = Stopped.failed(engine.runtime.parts.secrets.hide(describe(error)))
        return Conclusion(JobResult(stopped=failed), {})


def _outcome_of(run: HeldRun, conclusion: Conclusion) -> Outcome:
    (ending, details), state = conclusion, run.journal.state
    spent = state.book.spent()
    return Outcome.of(
        run.id,
        run.terms.budget.tokens,
        ending,
        tokens_spent=spent.usage.total,
        cost_usd=to_dollars(spent.cost),
        wall_ms=run.journal.wall_ms,
        pending=list(state.pending.values()) if ending.status == "paused" else [],
        denied=list(state.denied.values()),
        **details,
    )


def _is_name(account: str) -> bool:
    has_control = re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", account)
    return 1 <= len(account) <= ACCOUNT_CHARS and not has_control
