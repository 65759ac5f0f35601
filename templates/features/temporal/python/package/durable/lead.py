"""The lead of a durable run. It grants tokens to attempts, any of which may be lost."""

from collections.abc import Awaitable, Callable
from typing import Any

from ..agent import Ledger, Usage
from ..agents import TeamConfig
from ..agents.contracts.result import WorkerResult
from ..agents.contracts.task import WorkerTask
from ..agents.orchestrator import Findings, Lead, Plan, PlanRefusedError, Synthesis
from .activities import Steps
from .messages import Attempt, Grant

Step = Callable[[Steps, Grant, Any], Awaitable[Attempt[Any]]]
# Has some process take a step. None means that nothing came back.
Execute = Callable[[Step, Grant, Any], Awaitable[Attempt[Any] | None]]

ATTEMPTS = 3
# Planning and synthesis get a part of what is left, so that a loss is survivable.
LEAD_GRANT_DIVISOR = 4
LEAST_LEAD_GRANT = 20_000


class DurableLead(Lead):
    def __init__(self, run_id: str, config: TeamConfig, execute: Execute) -> None:
        super().__init__(config)
        self._run_id = run_id
        self._execute = execute
        self._is_cancelled = False
        self._interrupted: set[str] = set()
        self._synthesis_need = 0

    @property
    def is_cancelled(self) -> bool:
        return self._is_cancelled

    def cancel(self) -> None:
        self._is_cancelled = True

    async def plan(self, goal: str, ledger: Ledger) -> Plan:
        attempt = await self._persist(Steps.plan, goal, ledger, need=0)
        plan: Plan = attempt.result or Plan(status="failed", error=attempt.error)
        self._synthesis_need = plan.synthesis_need
        return plan

    async def work(self, task: WorkerTask, ledger: Ledger) -> WorkerResult:
        attempt = await self._attempt(Steps.work, task, ledger, ledger.available)
        if attempt.was_interrupted:
            self._interrupted.add(task.task_id)
        return attempt.result or WorkerResult(
            task_id=task.task_id,
            worker_id=task.worker,
            status="failed",
            usage=attempt.usage,
            error=attempt.error,
        )

    async def synthesize(self, findings: Findings, ledger: Ledger) -> Synthesis:
        need = self._synthesis_need
        attempt = await self._persist(Steps.synthesize, findings, ledger, need)
        return attempt.result or Synthesis(status="failed", error=attempt.error)

    async def dispatch(
        self, plan: Plan, ledger: Ledger, set_aside: int
    ) -> list[WorkerResult]:
        """Interrupted briefs go round again, on what the others have left over."""
        first_round = await super().dispatch(plan, ledger, set_aside)
        results = {result.task_id: result for result in first_round}
        for _ in range(ATTEMPTS - 1):
            tasks = [task for task in plan.tasks if task.task_id in self._interrupted]
            self._interrupted.clear()
            if not tasks or self.is_cancelled:
                break
            rest = plan.model_copy(update={"tasks": tasks})
            try:
                retried = await super().dispatch(rest, ledger, set_aside)
            except PlanRefusedError:
                break
            for result in retried:
                usage = results[result.task_id].usage + result.usage
                results[result.task_id] = result.model_copy(update={"usage": usage})
        return list(results.values())

    async def _persist(
        self, step: Step, given: object, ledger: Ledger, need: int
    ) -> Attempt[Any]:
        for _ in range(ATTEMPTS):
            left = ledger.available
            tokens = min(left, max(left // LEAD_GRANT_DIVISOR, LEAST_LEAD_GRANT, need))
            attempt = await self._attempt(step, given, ledger, tokens)
            if not attempt.was_interrupted:
                break
        return attempt

    async def _attempt(
        self, step: Step, given: object, ledger: Ledger, tokens: int
    ) -> Attempt[Any]:
        if self.is_cancelled:
            return Attempt(usage=Usage(), error="the run was cancelled")
        worst_case = Usage(input_tokens=tokens)
        ledger.reserve(worst_case)
        grant = Grant(run_id=self._run_id, config=self.config, tokens=tokens)
        attempt = await self._execute(step, grant, given) or Attempt(
            usage=worst_case,
            error="the attempt was lost, and is charged all that it was granted",
            was_interrupted=True,
        )
        if attempt.overrun:
            ledger.halt(attempt.overrun)
        ledger.settle(worst_case, attempt.usage)
        return attempt
