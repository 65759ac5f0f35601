"""The orchestrator's three steps, each run within a grant of tokens."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from temporalio import activity

from ..agent import Ledger, Run
from ..agent.trace import describe
from ..agents import OpenRunner
from ..agents.contracts.result import WorkerResult
from ..agents.contracts.task import WorkerTask
from ..agents.orchestrator import Findings, LocalLead, Plan, Synthesis, Team
from .messages import Attempt, Grant

Given = TypeVar("Given")
Result = TypeVar("Result", bound=Plan | WorkerResult | Synthesis)

BEATS_PER_TIMEOUT = 4


class Steps:
    def __init__(self, open_runner: OpenRunner) -> None:
        self._open_runner = open_runner

    @activity.defn
    async def plan(self, grant: Grant, goal: str) -> Attempt[Plan]:
        return await self._attempt(LocalLead.plan, grant, goal)

    @activity.defn
    async def work(self, grant: Grant, task: WorkerTask) -> Attempt[WorkerResult]:
        return await self._attempt(LocalLead.work, grant, task)

    @activity.defn
    async def synthesize(self, grant: Grant, findings: Findings) -> Attempt[Synthesis]:
        return await self._attempt(LocalLead.synthesize, grant, findings)

    async def _attempt(
        self,
        step: Callable[[LocalLead, Given, Ledger], Awaitable[Result]],
        grant: Grant,
        given: Given,
    ) -> Attempt[Result]:
        run, ledger = Run(id=grant.run_id), Ledger(grant.tokens)

        async def take_step() -> Result:
            async with self._open_runner(run) as runner:
                lead = LocalLead(Team(grant.config, runner, run))
                return await step(lead, given, ledger)

        task = asyncio.create_task(take_step())
        await _beat_until_done(task, run)
        result, error = None, None
        if failure := task.exception():
            # Returned, not raised: the cost is known, and the text has no key.
            error = describe(failure)
        elif run.is_cancelled and task.result().status != "ok":
            error = "the attempt was stopped"
        else:
            result = task.result()
        return Attempt(
            usage=ledger.usage,
            result=result,
            error=error,
            was_interrupted=run.is_cancelled and result is None,
            overrun=ledger.overrun,
        )


async def _beat_until_done(task: asyncio.Task[Result], run: Run) -> None:
    timeout = activity.info().heartbeat_timeout
    pause = timeout.total_seconds() / BEATS_PER_TIMEOUT if timeout else None
    while not task.done():
        activity.heartbeat()
        try:
            await asyncio.wait([task], timeout=pause)
        except asyncio.CancelledError:
            # The run was cancelled or this process is stopping. By winding down,
            # the attempt is charged what it spent instead of its whole grant.
            run.cancel()
