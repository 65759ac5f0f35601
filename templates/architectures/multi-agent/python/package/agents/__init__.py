"""A team: a lead plans, workers with separate contexts report, and the lead answers.

`config`, `prompts` and `workers/` are yours. To read the machinery, start at
`orchestrator/lead.py`. The page in `docs/architecture/` has the rules.
"""

from .config import TeamConfig
from .orchestrator import WORKER_NAMES, RunOutcome, Team, connect_team, run_lead
from .runtime import AgentRunner, OpenRunner

__all__ = [
    "WORKER_NAMES",
    "AgentRunner",
    "OpenRunner",
    "RunOutcome",
    "Team",
    "TeamConfig",
    "connect_team",
    "run_lead",
]
