"""The course of a run: plan, fan out, synthesize, and judge how it went."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

from pydantic import BaseModel

from ...agent.job import Status
from ...agent.ledger import Ledger
from ...agent.run import Outcome, Run, RunCancelledError, status_after
from ...agent.trace import describe
from ..config import TeamConfig
from ..contracts.result import WorkerResult
from ..contracts.role import PLANNER, Worker
from ..contracts.task import DroppedBrief, WorkerTask
from ..runtime import OpenRunner
from ..workers import WORKERS
from .budget import PlanRefusedError, synthesis_reserve, worker_share
from .fanout import fan_out, run_brief
from .planning import Plan, make_plan
from .synthesis import Findings, Synthesis, synthesize
from .team import Team

WORKER_NAMES = [worker.name for worker in WORKERS]


class Ending(BaseModel, frozen=True):
    """How a run ended, apart from what it cost."""

    status: Status
    answer: str = ""
    error: str | None = None
    dropped: list[DroppedBrief] = []
    workers: list[WorkerResult] = []


class RunOutcome(Outcome):
    dropped: list[DroppedBrief]
    workers: list[WorkerResult]


async def run_lead(
    goal: str,
    config: TeamConfig,
    open_runner: OpenRunner,
    run: Run,
    workers: Sequence[Worker] = tuple(WORKERS),
) -> RunOutcome:
    started = time.monotonic()
    ledger = Ledger(config.run_token_budget, run.on_charge)
    try:
        async with open_runner(run) as runner:
            lead = LocalLead(Team(config, runner, run, workers))
            ending = await lead.conduct(goal, ledger)
    except Exception as error:  # noqa: BLE001 - the caller must still learn the cost
        ending = Ending(status=status_after(error), error=describe(error))
    if ending.status == "budget-exceeded":
        run.trace(PLANNER).emit("cap", cap="tokens")
    return RunOutcome.of(run.id, ledger, time.monotonic() - started, **dict(ending))


class Lead(ABC):
    """The order of the steps and the division of the budget, with no I/O.

    A subclass says where the three steps run. What they take and give is plain data.
    """

    def __init__(self, config: TeamConfig) -> None:
        self.config = config

    @property
    @abstractmethod
    def is_cancelled(self) -> bool: ...

    @abstractmethod
    async def plan(self, goal: str, ledger: Ledger) -> Plan: ...

    @abstractmethod
    async def work(self, task: WorkerTask, ledger: Ledger) -> WorkerResult: ...

    @abstractmethod
    async def synthesize(self, findings: Findings, ledger: Ledger) -> Synthesis: ...

    async def conduct(self, goal: str, ledger: Ledger) -> Ending:
        ending = await self._take_steps(goal, ledger)
        if ledger.overrun:
            change = {"status": "budget-exceeded", "error": ledger.overrun}
        elif self.is_cancelled and ending.status != "ok":
            change = {"status": "cancelled", "error": str(RunCancelledError())}
        else:
            return ending
        return ending.model_copy(update=change)

    async def dispatch(
        self, plan: Plan, ledger: Ledger, set_aside: int
    ) -> list[WorkerResult]:
        """Run the plan's tasks, or raise PlanRefusedError before any has started."""
        pool = ledger.available - set_aside
        share = worker_share(self.config, pool, len(plan.tasks), plan.least_share)
        at_once = self.config.worker_concurrency
        return await fan_out(
            plan.tasks, self.work, ledger, share=share, concurrency=at_once
        )

    async def _take_steps(self, goal: str, ledger: Ledger) -> Ending:
        plan = await self.plan(goal, ledger)
        if plan.status != "ok":
            return Ending(status=plan.status, error=plan.error)
        set_aside = synthesis_reserve(plan.synthesis_need, ledger.available)
        try:
            results = await self.dispatch(plan, ledger, set_aside)
        except PlanRefusedError as error:
            reason = "the budget cannot pay for the plan"
            refused = [DroppedBrief(**dict(task), reason=reason) for task in plan.tasks]
            dropped = refused + plan.dropped
            return Ending(status="budget-exceeded", error=str(error), dropped=dropped)

        findings = Findings(
            goal=goal, tasks=plan.tasks, results=results, dropped=plan.dropped
        )
        if all(result.status != "ok" for result in results):
            return _without_reports(findings)
        return _with_reports(findings, await self.synthesize(findings, ledger))


class LocalLead(Lead):
    """Takes every step in this process."""

    def __init__(self, team: Team) -> None:
        super().__init__(team.config)
        self._team = team

    @property
    def is_cancelled(self) -> bool:
        return self._team.run.is_cancelled

    async def plan(self, goal: str, ledger: Ledger) -> Plan:
        return await make_plan(self._team, goal, ledger)

    async def work(self, task: WorkerTask, ledger: Ledger) -> WorkerResult:
        return await run_brief(self._team, task, ledger)

    async def synthesize(self, findings: Findings, ledger: Ledger) -> Synthesis:
        return await synthesize(self._team, findings, ledger)


def _without_reports(findings: Findings) -> Ending:
    results = findings.results
    out_of_tokens = all(result.status == "budget-exceeded" for result in results)
    return Ending(
        status="budget-exceeded" if out_of_tokens else "failed",
        error=f"every worker failed; {results[0].task_id}: {results[0].error}",
        dropped=findings.dropped,
        workers=results,
    )


def _with_reports(findings: Findings, synthesis: Synthesis) -> Ending:
    holes = [f"{r.task_id} failed" for r in findings.results if r.status != "ok"]
    if findings.dropped:
        holes.append(f"briefs dropped: {len(findings.dropped)}")
    if synthesis.status != "ok":
        holes.append(f"the synthesis failed: {synthesis.error}")
    return Ending(
        status="partial" if holes else "ok",
        answer=synthesis.answer if synthesis.status == "ok" else findings.reports(),
        error="; ".join(holes) or None,
        dropped=findings.dropped,
        workers=findings.results,
    )
