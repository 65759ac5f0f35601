"""A run as server-sent events: its trace, live text, and then its outcome.

What is stored is read from the store, so it does not matter which process has the run.
"""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from ..agent.store import Rejected, StoreError
from ..agent.text import to_json
from ..agent.trace import line_of
from .news import Listener
from .runs import Runs

# How often the store is asked about a run of which this process hears nothing.
EVENTS_POLL = 0.25
KEEP_ALIVE = 15


async def follow(
    runs: Runs, run_id: str, after: int, *, whole_journal: bool
) -> AsyncIterator[str]:
    """Ends when the run ends or pauses. With no outcome, when the service stops."""
    with runs.news.listen(run_id) as listener:
        follower = Follower(runs, run_id, whole_journal, listener, after)
        yield await follower.read(None)
        quiet_since = time.monotonic()
        while not follower.is_over:
            events = await follower.next_events()
            if events or time.monotonic() - quiet_since >= KEEP_ALIVE:
                yield events or ":\n\n"
                quiet_since = time.monotonic()


@dataclass
class Follower:
    runs: Runs
    run_id: str
    # Whether to send every record with its content, and not only the trace.
    whole_journal: bool
    listener: Listener
    # The `seq` of the last record that was dealt with.
    after: int
    is_over: bool = False

    async def next_events(self) -> str:
        match await self.listener.next(EVENTS_POLL):
            case None:
                return await self.read(self.after)
            case int(seq):
                return "" if seq <= self.after else await self.read(seq)
            case record:
                return f"event: text\n{_data(record)}"

    async def read(self, heard_up_to: int | None) -> str:
        """While there is more to hear, stop at `heard_up_to`, so as to pass no text."""
        is_last_look = self.runs.has_stopped
        try:
            run, records = await self.runs.reader.journal(self.run_id, self.after)
        except (Rejected, StoreError) as error:
            # The run was pruned, or else the store will be back.
            self.is_over = is_last_look or isinstance(error, Rejected)
            return ""
        limit = heard_up_to if self.listener.has_more else None
        events = []
        for record in records:
            if limit is not None and record["seq"] > limit:
                break
            self.after = record["seq"]
            if shown := record if self.whole_journal else line_of(record):
                events.append(f"id: {self.after}\n{_data(shown)}")
        if limit is None:
            self.is_over = is_last_look or run.outcome is not None
            if run.outcome:
                outcome = _data(run.outcome.model_dump())
                events.append(f"id: {self.after}\nevent: outcome\n{outcome}")
        return "".join(events)


def _data(value: object) -> str:
    return f"data: {to_json(value)}\n\n"
