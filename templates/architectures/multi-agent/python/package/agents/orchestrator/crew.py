"""What every step of one run has to work with."""

from collections.abc import Mapping
from typing import NamedTuple

from ...agent import Job, JobResult, Stopped
from ...agent.run import HeldRun
from ...agent.runtime import Runtime
from ...agent.text import describe
from ...agent.toolbox import Toolbox
from ..config import TeamConfig
from ..contracts.role import Worker
from ..runtime import AgentRunner


class Crew(NamedTuple):
    runtime: Runtime
    runner: AgentRunner
    limits: TeamConfig
    # By name.
    workers: Mapping[str, Worker]
    tools: Toolbox
    run: HeldRun

    async def carry_out(self, job: Job, run: HeldRun) -> JobResult:
        """Give `job` to the runner. One that raises fails only that job."""
        try:
            return await self.runner.run(job, run.ledger)
        except Stopped as stopped:
            return JobResult(stopped=stopped)
        except Exception as error:  # noqa: BLE001 - it becomes the result
            why = self.runtime.parts.secrets.hide(describe(error))
            return JobResult(stopped=Stopped.failed(why))
