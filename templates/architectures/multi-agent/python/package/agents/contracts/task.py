from pydantic import BaseModel


class WorkerTask(BaseModel, frozen=True):
    """A brief: all that a worker gets to know."""

    task_id: str
    worker: str
    objective: str
    output_format: str
    # Narrows the worker's own tools. Empty means all of them.
    tools: list[str] = []
    boundaries: list[str] = []


class DroppedBrief(BaseModel, frozen=True):
    worker: str
    objective: str
    reason: str
