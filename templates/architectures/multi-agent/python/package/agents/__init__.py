"""A lead that plans, workers with separate contexts, and one token budget."""

from .config import TeamConfig
from .orchestrator import WORKER_NAMES, RunOutcome, run_lead
from .runtime import AgentRunner, OpenRunner, connect_team

__all__ = [
    "WORKER_NAMES",
    "AgentRunner",
    "OpenRunner",
    "RunOutcome",
    "TeamConfig",
    "connect_team",
    "run_lead",
]
