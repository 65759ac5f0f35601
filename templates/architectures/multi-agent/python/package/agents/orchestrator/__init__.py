"""Plans a run, hands out its briefs and writes the answer."""

from .budget import PlanRefusedError
from .lead import WORKER_NAMES, Lead, LocalLead, RunOutcome, run_lead
from .planning import Plan
from .synthesis import Findings, Synthesis
from .team import Team

__all__ = [
    "WORKER_NAMES",
    "Findings",
    "Lead",
    "LocalLead",
    "Plan",
    "PlanRefusedError",
    "RunOutcome",
    "Synthesis",
    "Team",
    "run_lead",
]
