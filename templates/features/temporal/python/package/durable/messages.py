"""What enters the workflow's history. Keys stay in the worker's environment."""

from typing import Generic, TypeVar

from pydantic import BaseModel

from ..agent import Usage
from ..agents import TeamConfig

T = TypeVar("T")


class Order(BaseModel):
    """The limits travel with the run, so that a replay divides the budget alike."""

    goal: str
    config: TeamConfig
    heartbeat_seconds: float


class Grant(BaseModel):
    """The most that one attempt at a step may spend."""

    run_id: str
    config: TeamConfig
    tokens: int


class Attempt(BaseModel, Generic[T]):
    usage: Usage
    # Without a result, there is an error.
    result: T | None = None
    error: str | None = None
    # Whether its process went away, so that another may do better.
    was_interrupted: bool = False
    overrun: str | None = None
