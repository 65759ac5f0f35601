"""From a worker to the lead.

A worker's conversation never crosses: that is what keeps the lead's context small.
"""

from pydantic import Field

from ...agent.budget.usage import Usage
from ...agent.outcome import Data, Status
from ...agent.tools.spec import ToolArguments

# The tool by which a worker ends, with a `Report`.
SUBMIT_REPORT = "submit_report"


class Report(ToolArguments):
    summary: str
    citations: list[str] = Field(
        default_factory=list,
        description="Paths or other sources, as your tools gave them.",
    )


class WorkerResult(Data):
    task_id: str
    worker_id: str
    status: Status
    summary: str
    citations: list[str]
    usage: Usage
    cost_usd: float | None = None
    steps: int
    error: str | None

    @property
    def has_report(self) -> bool:
        """Others can build on it, even if a cap cut it short."""
        return self.status in ("ok", "partial")
