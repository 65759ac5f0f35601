"""What the service can do with runs, apart from HTTP. All goes to the store first."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from ..agent import (
    Environment,
    JobResult,
    Outcome,
    Record,
    Run,
    Settings,
    Status,
    Verdict,
    lifecycle,
)
from ..agent.money import to_dollars
from ..agent.runtime import open_store
from ..agent.settings import MEMORY, STORE_FILE
from ..agent.setup import setup
from ..agent.store import Admission, Store
from ..agent_cli.output import note
from .carrier import ORIGIN, Carrier, OpenCarrier
from .engines import Engines
from .guard import require_token_off_loopback
from .news import News
from .settings import ServiceSettings


@dataclass
class Runs:
    settings: ServiceSettings
    engines: Engines
    # A connection of its own, so that no read waits behind a write that is locked out.
    reader: Store
    news: News
    carrier: Carrier
    has_stopped: bool = False

    @classmethod
    @asynccontextmanager
    async def open(
        cls, environment: Environment, host: str, open_carrier: OpenCarrier
    ) -> AsyncIterator[Self]:
        settings = ServiceSettings.load(environment)
        require_token_off_loopback(settings, host)
        agent = Settings.load(environment).without_current_folder()
        agent = agent.changed(offline=settings.offline, store=agent.store or STORE_FILE)

        parts, news = setup(agent), News()
        parts.sinks += [_log_warning, news.publish]
        async with Engines.open(parts) as engines:
            is_in_memory = parts.settings.store in (None, MEMORY)
            async with open_store(engines.parts if is_in_memory else parts) as reader:
                carrier = open_carrier(engines, settings)
                runs = cls(settings, engines, reader, news, carrier)
                try:
                    yield runs
                finally:
                    await runs.shut_down()

    def start(self) -> None:
        """Begin to work on the runs, those that an earlier process left behind too."""
        self.carrier.start()

    async def submit(
        self, goal: str, new: Run, idempotency_key: str | None = None
    ) -> tuple[str, Status]:
        """The run's id and status, once it is stored. A repeated key finds its run."""
        new.admission = Admission(ORIGIN, idempotency_key, self.settings.capacity)
        run_id = await lifecycle.accept(self.engines.for_new_runs, goal, new)
        if run_id != new.id:
            return run_id, (await self.reader.run(run_id)).status
        self.carrier.wake(run_id)
        return run_id, "queued"

    async def outcome(self, run_id: str) -> Outcome:
        """The outcome, or what there is of one so far."""
        run = await self.reader.run(run_id)
        lists = ("dropped", "workers") if run.terms.kind == "team" else ()
        return run.outcome or Outcome.of(
            run_id,
            run.terms.budget.tokens,
            JobResult(),
            status=run.status,
            tokens_spent=run.tokens_spent,
            cost_usd=to_dollars(run.cost),
            wall_ms=run.wall_ms,
            **{name: [] for name in lists},
        )

    async def decide(self, run_id: str, call_id: str, verdict: Verdict) -> None:
        await self.engines.store.decide(run_id, call_id, verdict)
        self.carrier.wake(run_id)

    async def cancel(self, run_id: str) -> bool:
        """False if the run had ended."""
        was_under_way = await self.engines.store.request_cancel(run_id)
        if was_under_way:
            self.carrier.cancel(run_id)
        return was_under_way

    async def shut_down(self) -> None:
        """Leave the unfinished runs to the next process, and end the event streams."""
        if not self.has_stopped:
            await self.carrier.stop()
            self.has_stopped = True


def _log_warning(record: Record) -> None:
    if record["event"] == "warning":
        note(f"warning: run {record['run_id']}: {record['text']}")
