"""Divides what planning has left between the workers and the synthesis."""

from ..config import TeamConfig


class PlanRefusedError(Exception):
    """The budget cannot pay for the plan. The message names the variable to raise."""


def synthesis_reserve(need: int, left: int) -> int:
    # Workers rarely use all of their shares, and the rest goes to the synthesis too.
    return min(need, left // 3)


def worker_share(config: TeamConfig, pool: int, briefs: int, least_share: int) -> int:
    equal_part = pool // briefs
    share = min(config.worker_cap, equal_part)
    if share >= least_share:
        return share

    too_low = []
    if config.worker_cap < least_share:
        too_low.append("worker_token_budget")
    if equal_part < least_share or config.worker_token_budget is None:
        too_low.append("run_token_budget")
    both = equal_part < least_share and config.worker_token_budget is not None
    variables = (" and " if both else " or ").join(map(config.variable, too_low))
    raise PlanRefusedError(
        f"the plan was refused: each of {briefs} briefs would get {share} tokens, "
        f"and one turn and a report need {least_share}; raise {variables}"
    )
