"""The lead: it plans, divides the budget, fans out and writes the answer."""

from .team import WORKER_NAMES, RunOutcome, Team, connect_team, run_lead

__all__ = ["WORKER_NAMES", "RunOutcome", "Team", "connect_team", "run_lead"]
