"""The single agent: one job, with every tool."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Self

from . import lifecycle, prompts
from .budget.usage import Budget
from .constants import RESULT_CORRECTIONS
from .follow_up import AGENT_JOB
from .job import Job, LastTurn
from .lifecycle import Conclusion, Run
from .loop import run_loop
from .model.offline import Offline
from .money import from_dollars
from .outcome import Outcome
from .parts import Parts
from .run import HeldRun
from .runtime import Runtime, open_runtime
from .settings import AGENT_ROLE, HAS_TEAM, Settings
from .setup import setup
from .store import Kind
from .text import Json
from .toolbox import Toolbox, open_toolbox


class Agent:
    """It can serve any number of runs, also at the same time."""

    kind: Kind = "agent"

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    @classmethod
    @asynccontextmanager
    async def open(cls, parts: Parts) -> AsyncIterator[Self]:
        parts.settings.check_names(
            parts.own_settings, None if HAS_TEAM else [AGENT_ROLE]
        )
        async with open_runtime(parts, [AGENT_ROLE], Offline()) as runtime:
            yield cls(runtime)

    def limits(self) -> tuple[Budget, Json]:
        settings = self.runtime.settings
        usd = from_dollars(settings.run_limit_usd)
        budget = Budget(settings.max_total_tokens, "AGENT_MAX_TOTAL_TOKENS", usd)
        return budget, {"max_turns": settings.max_turns}

    async def work(self, run: HeldRun) -> Conclusion:
        run = run.of(AGENT_JOB, AGENT_ROLE)
        parts = self.runtime.parts
        async with open_toolbox(parts, parts.tools, run) as tools:
            job = self._job(tools, run)
            ending = await run.once(lambda: run_loop(self.runtime, job, run))
        return Conclusion(ending, {})

    def _job(self, tools: Toolbox, run: HeldRun) -> Job:
        submit = self.runtime.submit_result
        has_history = bool(run.journal.transcript.conversation.messages)
        return Job(
            role=AGENT_ROLE,
            system=prompts.SYSTEM,
            input=run.terms.goal if has_history else run.goal_in_context(),
            tools=tools,
            max_turns=run.terms.limits.get(
                "max_turns", self.runtime.settings.max_turns
            ),
            turns_setting="AGENT_MAX_TURNS",
            submits=[submit] if submit else [],
            corrections=RESULT_CORRECTIONS if submit else None,
            last_turn=LastTurn(prompts.LAST_TURN, held_back=False),
            streams=True,
        )


def connect_agent(
    settings: Settings, *, offline: bool = False
) -> AbstractAsyncContextManager[Agent]:
    """The agent that `setup` describes, on its server or on the offline stand-in."""
    return Agent.open(setup(settings.changed(offline=offline)))


async def run_agent(goal: str, agent: Agent, run: Run | None = None) -> Outcome:
    """Work on `goal`. Whatever goes wrong is in the outcome, with what it cost."""
    return await lifecycle.answer(agent, goal, run or Run())
