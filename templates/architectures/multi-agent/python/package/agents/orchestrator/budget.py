"""Divides what is left between the briefs, a further round and the synthesis.

Tokens and dollars are divided alike, each on its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...agent import Job, Stopped
from ...agent.budget.ledger import RUN_LIMIT_SETTING
from ...agent.budget.prices import FREE
from ...agent.budget.usage import Budget, Usage
from ...agent.environment import variable
from ...agent.money import Usd, show_usd
from ...agent.text import json_bytes
from ..config import RUN_BUDGET_SETTING, SYNTHESIZER_ROLE, WORKER_BUDGET_SETTING
from ..constants import REPORT_MARGIN
from ..contracts.task import Brief
from .crew import Crew
from .findings import Findings
from .jobs import synthesis_job, worker_job


class Refusal(NamedTuple):
    """Why no brief of a plan can be paid."""

    cap: str
    error: str


class Cost(NamedTuple):
    tokens: int
    usd: Usd


def divide(
    crew: Crew, briefs: Sequence[Brief], findings: Findings, left: Budget
) -> Budget | Refusal:
    """The share of each brief, or the refusal of a plan that cannot be paid."""
    may_plan_again = findings.admitted + len(briefs) < crew.limits.fan_out_cap
    synthesis = _synthesis_cost(crew, briefs, findings)
    leasts = [_least_share(crew, brief) for brief in briefs]
    least = Cost(max(it.tokens for it in leasts), max(it.usd for it in leasts))

    def share(left: int, synthesis: int, least: int) -> int:
        """Of one meter. Summaries can be clipped, so briefs need not starve."""
        plain = (left - min(synthesis, left // 3)) // len(briefs)
        # A further round is one more brief and one more synthesis.
        provident = (left - min(2 * synthesis, left // 2)) // (len(briefs) + 1)
        # It may never come, so it must not cost the first round more than it can spare.
        return provident if may_plan_again and provident >= 2 * least else plain

    equal_part, most = (
        share(left.tokens, synthesis.tokens, least.tokens),
        crew.limits.worker_cap,
    )
    tokens, setting = min(
        (equal_part, RUN_BUDGET_SETTING), (most, WORKER_BUDGET_SETTING)
    )
    if tokens < least.tokens:
        remedy = variable(RUN_BUDGET_SETTING)
        if most < least.tokens:
            own = variable(WORKER_BUDGET_SETTING)
            remedy = f"{own}, which is a fifth of {remedy} unless set"
        return _refusal("tokens", f"{tokens} tokens", str(least.tokens), remedy)

    usd = None if left.usd is None else share(left.usd, synthesis.usd, least.usd)
    if usd is not None and usd < least.usd:
        remedy = variable(RUN_LIMIT_SETTING)
        return _refusal("dollars", show_usd(usd), show_usd(least.usd), remedy)
    return Budget(tokens, setting, usd)


def has_room_for_round(crew: Crew, job: Job, findings: Findings, left: Budget) -> bool:
    """Whether `left` could pay the synthesis `job` and then a round of one brief."""
    usage = Usage(crew.runner.input_bound(job), crew.runner.pacing.full)
    rest = left.less(*_worst_case(crew, job.role, usage))
    shares = (divide(crew, [Brief.blank(it)], findings, rest) for it in crew.workers)
    return any(isinstance(share, Budget) for share in shares)


def check_tools_fit(crew: Crew) -> None:
    """Refuse, before a plan is paid, a worker whose tools from sources are too many."""
    most, own_tools = crew.limits.worker_cap, {tool.name for tool in crew.runner.tools}

    def least(job: Job) -> int:
        return crew.runner.pacing.least_budget(crew.runner.input_bound(job)).total

    for worker in crew.workers:
        job = worker_job(crew, Brief.blank(worker))
        own = replace(job, tools=job.tools.only(lambda tool: tool.name in own_tools))
        if least(own) <= most < least(job):
            raise Stopped(
                "budget-exceeded",
                f"the {len(job.tools)} tools of the worker {worker} do not fit in its "
                f"{most} tokens: choose some with `tools`, for the worker or for the "
                f"server that offers them, or raise {variable(WORKER_BUDGET_SETTING)}",
            )


def _refusal(cap: str, share: str, least: str, remedy: str) -> Refusal:
    error = f"a share of {share} cannot buy one turn and a report ({least})"
    return Refusal(cap, f"{error}: raise {remedy}")


def _synthesis_cost(crew: Crew, briefs: Sequence[Brief], findings: Findings) -> Cost:
    """One synthesis, if every summary is as long as it may be."""
    report = crew.limits.summary_char_limit + REPORT_MARGIN
    job = synthesis_job(crew, findings.input(findings.summaries()), 0)
    added = sum(json_bytes(brief.objective) + report for brief in briefs)
    usage = Usage(crew.runner.input_bound(job) + added, crew.runner.pacing.full)
    return _worst_case(crew, SYNTHESIZER_ROLE, usage)


def _least_share(crew: Crew, brief: Brief) -> Cost:
    """One turn and a report. The reports that it needs count at their shortest."""
    job = worker_job(crew, brief)
    bound = crew.runner.input_bound(job) + REPORT_MARGIN * len(brief.needs)
    return _worst_case(crew, job.role, crew.runner.pacing.least_budget(bound))


def _worst_case(crew: Crew, role: str, usage: Usage) -> Cost:
    price = crew.run.ledger.tariff(role).price or FREE
    return Cost(usage.total, price.worst_cost(usage))
