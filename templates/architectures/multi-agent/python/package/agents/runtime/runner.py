from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Protocol

from ...agent import Agent, Job, JobResult, Ledger, Run, Settings
from ...agent.model import open_models
from ...agent.pacing import Pacing
from ...agent.tools.spec import Tool
from ..config import TeamConfig
from .offline import stand_ins


class AgentRunner(Protocol):
    """Carries out the jobs of one run. Implement it to use a loop of your own."""

    tools: Sequence[Tool]
    pacing: Pacing

    def input_bound(self, job: Job) -> int:
        """The most input tokens that the job's first request can have."""
        ...

    async def run(self, job: Job, ledger: Ledger) -> JobResult:
        """The ceiling holds only if each request is first reserved in `ledger`."""
        ...


OpenRunner = Callable[[Run], AbstractAsyncContextManager[AgentRunner]]


@asynccontextmanager
async def connect_team(
    settings: Settings, config: TeamConfig, workers: Sequence[str], *, offline: bool
) -> AsyncIterator[OpenRunner]:
    """The project's own loop, with a model for the lead and for each worker."""
    roles = stand_ins(workers, config.fan_out_cap)
    async with open_models(settings, roles, offline=offline) as models:
        yield Agent(settings, models).open
