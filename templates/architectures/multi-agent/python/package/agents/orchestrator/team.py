from collections.abc import Sequence
from dataclasses import dataclass

from ...agent.job import Job, JobResult
from ...agent.ledger import Ledger
from ...agent.run import Run, status_after
from ...agent.trace import describe
from ..config import TeamConfig
from ..contracts.role import Worker
from ..runtime import AgentRunner
from ..workers import WORKERS


@dataclass(frozen=True)
class Team:
    """What every step of a run works with."""

    config: TeamConfig
    runner: AgentRunner
    run: Run
    workers: Sequence[Worker] = tuple(WORKERS)

    def worker(self, name: str) -> Worker:
        return {worker.name: worker for worker in self.workers}[name]

    async def ask(self, job: Job, ledger: Ledger) -> JobResult:
        """Run a job. A crash is a result too, so that it takes no other job down."""
        try:
            return await self.runner.run(job, ledger)
        except Exception as error:  # noqa: BLE001 - it becomes the result
            return JobResult(status=status_after(error), error=describe(error))
