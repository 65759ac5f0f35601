from typing import Literal

from pydantic import BaseModel

from ...agent.ledger import Usage

WorkerStatus = Literal["ok", "budget-exceeded", "failed"]


class WorkerResult(BaseModel, frozen=True):
    """All that the lead gets back from a worker. Its conversation stays behind."""

    task_id: str
    worker_id: str
    status: WorkerStatus
    summary: str = ""
    citations: list[str] = []
    usage: Usage = Usage()
    steps: int = 0
    error: str | None = None
