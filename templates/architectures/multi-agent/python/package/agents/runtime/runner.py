"""What carries out the jobs of the lead and the workers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from ...agent import Job, JobResult, Ledger, Parts, Run
from ...agent.budget.pacing import Allowance
from ...agent.loop import run_loop
from ...agent.model import Scripted
from ...agent.run import HeldRun
from ...agent.runtime import Runtime, open_runtime
from ...agent.tools.spec import Tool
from .offline import OfflineTeam


class AgentRunner(Protocol):
    """Carries out the jobs of one run. Implement it to bring an agent of your own."""

    # What workers choose from, beside the tools of the sources in `setup`.
    tools: Sequence[Tool]
    # How long its replies may be, by which the lead divides the budget.
    pacing: Allowance

    def input_bound(self, job: Job) -> int:
        """The most input tokens that the job's first request can have."""
        ...

    async def run(self, job: Job, ledger: Ledger) -> JobResult:
        """The ceiling holds only if each request is first reserved in `ledger`."""
        ...


OpenRunner = Callable[[Run], AbstractAsyncContextManager[AgentRunner]]


class LoopRunner:
    """Runs jobs in this project's tool loop."""

    def __init__(self, runtime: Runtime) -> None:
        self.tools: Sequence[Tool] = runtime.parts.tools
        self.pacing = Allowance(runtime.settings.max_output_tokens)
        self._runtime = runtime

    def input_bound(self, job: Job) -> int:
        return job.opening_bound()

    async def run(self, job: Job, ledger: Ledger) -> JobResult:
        return await run_loop(self._runtime, job, HeldRun(ledger))


def connect(
    parts: Parts, roles: Sequence[str], workers: Sequence[str], most_briefs: int
) -> AbstractAsyncContextManager[Runtime]:
    """The runtime for `roles`. Offline, it plans up to `most_briefs` for `workers`."""
    return open_runtime(parts, roles, OfflineTeam(workers, most_briefs))


def without_model(parts: Parts) -> Parts:
    """For a runner that has a model of its own, so that ours needs no key."""
    parts.model = Scripted([])
    return parts
