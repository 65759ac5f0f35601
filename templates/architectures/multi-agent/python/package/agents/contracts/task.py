"""From the lead to a worker."""

from typing import Self

from pydantic import Field, NonNegativeInt

from ...agent.outcome import Data
from ...agent.tools.spec import ToolArguments

# The tool by which the lead hands in briefs, with a `SubmittedPlan`.
SUBMIT_PLAN = "submit_plan"


class Brief(ToolArguments):
    """All that one worker is told."""

    worker: str
    objective: str
    output_format: str
    tools: list[str] = Field(default_factory=list)
    boundaries: list[str] = Field(default_factory=list)
    needs: list[NonNegativeInt] = Field(
        default_factory=list,
        description="The positions, from 1, of earlier briefs in this plan "
        "whose reports it needs.",
    )

    @classmethod
    def blank(cls, worker: str) -> Self:
        """The shortest brief that `worker` could be given."""
        return cls(worker=worker, objective="", output_format="")


class SubmittedPlan(ToolArguments):
    tasks: list[Brief]


class WorkerTask(Data):
    """A brief that will be run."""

    task_id: str
    brief: Brief
    # The ids of the tasks that it waits for.
    needs: list[str]


class DroppedBrief(Data):
    """A brief that will not."""

    worker: str
    objective: str
    reason: str

    @classmethod
    def of(cls, brief: Brief, reason: str) -> Self:
        return cls(worker=brief.worker, objective=brief.objective, reason=reason)


def task_id(number: int) -> str:
    """The id of a run's task, counting from 1 through all rounds."""
    return f"task-{number}"
