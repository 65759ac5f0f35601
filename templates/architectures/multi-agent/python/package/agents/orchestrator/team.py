"""A team, as a program connects it and gives it goals."""

from collections.abc import AsyncIterator, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
)
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field

from ...agent import (
    Outcome,
    Parts,
    Run,
    Settings,
    SettingsError,
    lifecycle,
    read_environment,
)
from ...agent.budget.usage import Budget
from ...agent.lifecycle import Conclusion
from ...agent.money import from_dollars
from ...agent.run import HeldRun
from ...agent.runtime import Runtime
from ...agent.settings import AGENT_ROLE
from ...agent.setup import setup
from ...agent.store import Kind
from ...agent.text import Json
from ..config import PLANNER_ROLE, RUN_BUDGET_SETTING, SYNTHESIZER_ROLE, TeamConfig
from ..contracts.result import WorkerResult
from ..contracts.role import Worker
from ..contracts.task import DroppedBrief
from ..runtime import AgentRunner, LoopRunner, OpenRunner, connect, without_model
from ..workers import WORKERS
from .lead import lead

WORKER_NAMES = [worker.name for worker in WORKERS]


class RunOutcome(Outcome):
    dropped: list[DroppedBrief] = Field(default_factory=list)
    # In the order of their tasks.
    workers: list[WorkerResult] = Field(default_factory=list)


@dataclass
class Team:
    """It can serve any number of runs, also at the same time."""

    runtime: Runtime
    runner: AgentRunner
    config: TeamConfig
    workers: Sequence[Worker]
    kind: Kind = "team"

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        parts: Parts,
        config: TeamConfig | None = None,
        workers: Sequence[Worker] = WORKERS,
    ) -> AsyncIterator[Self]:
        config = config or TeamConfig.load(parts.settings.environment)
        for worker in workers:
            if tool := worker.unknown_tool(parts.may_offer):
                raise SettingsError(
                    f"the worker {worker.name} lists the tool {tool}, "
                    "which does not exist"
                )
        roles = [PLANNER_ROLE, SYNTHESIZER_ROLE, *(it.model_role for it in workers)]
        all_roles = [*roles, AGENT_ROLE, *(worker.model_role for worker in WORKERS)]
        parts.settings.check_names([*parts.own_settings, *config.names()], all_roles)
        names = [worker.name for worker in workers]
        async with connect(parts, roles, names, config.fan_out_cap) as runtime:
            yield cls(runtime, LoopRunner(runtime), config, workers)

    async def answer(self, goal: str, run: Run | None = None) -> RunOutcome:
        """Work on `goal`. Whatever goes wrong is in the outcome, with what it cost."""
        outcome = await lifecycle.answer(self, goal, run or Run())
        return RunOutcome.model_validate(outcome.model_dump())

    def __call__(self, run: Run) -> AbstractAsyncContextManager[AgentRunner]:
        """As an `OpenRunner`: lend the runner, and have `run` kept in this store."""
        run.engine = self
        return nullcontext(self.runner)

    def limits(self) -> tuple[Budget, Json]:
        config, usd = self.config, from_dollars(self.runtime.settings.run_limit_usd)
        limits = {**config.model_dump(), "worker_token_budget": config.worker_cap}
        return Budget(config.run_token_budget, RUN_BUDGET_SETTING, usd), limits

    async def work(self, run: HeldRun) -> Conclusion:
        # A run keeps the limits that it was accepted under.
        limits = self.config.changed(**run.terms.limits)
        return await lead(self.runtime, self.runner, limits, self.workers, run)


def connect_team(
    settings: Settings,
    config: TeamConfig | None = None,
    workers: Sequence[str] = WORKER_NAMES,
    *,
    offline: bool = False,
) -> AbstractAsyncContextManager[Team]:
    """The team that `setup` describes, on its servers or on the offline stand-in."""
    registered = {worker.name: worker for worker in WORKERS}
    chosen = [registered[name] for name in workers]
    return Team.open(setup(settings.changed(offline=offline)), config, chosen)


async def run_lead(
    goal: str,
    config: TeamConfig,
    open_runner: OpenRunner,
    run: Run,
    workers: Sequence[Worker] | None = None,
) -> RunOutcome:
    """Like `Team.answer`, with a runner of your own or one that wraps the team's."""
    async with AsyncExitStack() as stack:
        runner = await stack.enter_async_context(open_runner(run))
        team = run.engine
        if not isinstance(team, Team):
            # No team lent this runner, but the run still needs a store and a ledger.
            parts = without_model(setup(Settings.load(read_environment())))
            parts.tools = list(runner.tools)
            team = await stack.enter_async_context(
                Team.open(parts, config, workers or WORKERS)
            )
        team = replace(
            team, runner=runner, config=config, workers=workers or team.workers
        )
        return await team.answer(goal, run)
