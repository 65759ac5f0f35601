"""What each command of `durable` does. All of them say whether they went well."""

import asyncio
import math
import sys
import time
from argparse import Namespace
from contextlib import AbstractAsyncContextManager, suppress
from typing import NoReturn

from ..agent import Engine, Outcome, Parts, Run, SettingsError, Verdict, lifecycle
from ..agent.constants import STORE_POLL
from ..agent.halt import Cancel, Halt
from ..agent.model import Scripted
from ..agent.outcome import Stopped
from ..agent.runtime import open_store
from ..agent.store import Admission, Kind, Store, StoreError
from ..agent_cli.commands import Command, Session, parts_for
from ..agent_cli.engines import MAIN_KIND, connect
from ..agent_cli.output import note, print_text, report
from . import worker
from .client import Temporal, TemporalFailure, see_cancelled
from .settings import ORIGIN, Settings

# After this long in the queue, a run may be waiting for a worker that nobody started.
QUIET_WAIT = 5
HINT = "waiting for a worker; `worker --offline` takes only `run --offline`"
# The store knows of a cancellation already, so Temporal is not given long to hear of it.
LAST_CALL = 2


async def _work(arguments: Namespace, cancel: Cancel) -> bool:
    parts = Session(arguments, offline=arguments.offline, streams=False).parts
    if sys.stdin and sys.stdin.isatty():
        # Nobody watches a worker's terminal for questions.
        parts.approver = None
    settings = Settings.of(parts.settings)
    async with connect(MAIN_KIND, parts) as engine:
        await worker.work(engine, settings, cancel)
    return True


async def _run(arguments: Namespace, cancel: Cancel) -> bool:
    if arguments.verbose or arguments.trace:
        raise SettingsError(
            "--verbose and --trace belong to `durable worker`, which does the work"
        )
    parts = parts_for(arguments)
    settings = Settings.of(parts.settings)
    async with _keyless_engine(parts, MAIN_KIND, arguments.offline) as engine:
        temporal = await Temporal.connect(settings)
        after, account = arguments.after, arguments.account
        new = Run(after=after, account=account, admission=Admission(ORIGIN))
        run_id = await lifecycle.accept(engine, arguments.goal, new)
        note(f"started run {run_id}")
        try:
            outcome = await _follow(engine, temporal, run_id, cancel)
        except TemporalFailure as error:
            # No workflow will come back to it.
            await engine.runtime.store.request_cancel(run_id)
            await see_cancelled(engine, run_id)
            return _failure(error)
    return report(outcome, as_json=arguments.json)


async def _decide(arguments: Namespace, cancel: Cancel) -> bool:
    parts, run_id = parts_for(arguments), arguments.run_id
    settings = Settings.of(parts.settings)
    verdict = Verdict(arguments.command == "approve", vars(arguments).get("reason"))
    async with open_store(parts) as store:
        parts.store, terms = store, (await store.run(run_id)).terms
        async with _keyless_engine(parts, terms.kind, terms.offline) as engine:
            temporal = await Temporal.connect(settings)
            await store.decide(run_id, arguments.id, verdict)
            try:
                outcome = await _follow(engine, temporal, run_id, cancel)
            except TemporalFailure as error:
                return _failure(error)
    return report(outcome, as_json=arguments.json)


async def _replay(arguments: Namespace, _: Cancel) -> bool:
    temporal = await Temporal.connect(Settings.of(parts_for(arguments).settings))
    try:
        await worker.replay(temporal, arguments.run_id)
    except TemporalFailure as error:
        return _failure(error)
    print_text(f"The history of {arguments.run_id} replays.")
    return True


def _keyless_engine(
    parts: Parts, kind: Kind, offline: bool
) -> AbstractAsyncContextManager[Engine]:
    """It can accept a run and end a cancelled one. Only workers need a model's key."""
    parts.settings = parts.settings.changed(offline=offline)
    parts.model = Scripted([])
    return connect(kind, parts)


async def _follow(
    engine: Engine, temporal: Temporal, run_id: str, cancel: Cancel
) -> Outcome:
    """Hand a run to the workers, and wait until it ends or pauses."""
    store = engine.runtime.store
    run = await store.run(run_id)

    async def hand_over() -> NoReturn:
        await temporal.wake(run)
        await temporal.watch(run_id)

    ending = asyncio.create_task(_outcome_of(store, run_id))
    waits = [ending, asyncio.create_task(hand_over())]
    try:
        with suppress(Stopped):
            async with Halt(cancel).unless_stopped():
                return await next(iter(asyncio.as_completed(waits)))
    finally:
        for wait in waits:
            wait.cancel()

    await store.request_cancel(run_id)
    # A worker that holds the run ends it, unless it is lost and its lease lapses.
    while True:
        await see_cancelled(engine, run_id)
        if outcome := (await store.run(run_id)).outcome:
            with suppress(TimeoutError, TemporalFailure):
                await asyncio.wait_for(temporal.wake(run), LAST_CALL)
            return outcome
        await asyncio.sleep(STORE_POLL)


async def _outcome_of(store: Store, run_id: str) -> Outcome:
    """Outlasts a store that is away for a while."""
    hint_at = time.monotonic() + QUIET_WAIT
    while True:
        with suppress(StoreError):
            run = await store.run(run_id)
            if run.outcome:
                return run.outcome
            if run.status == "queued" and time.monotonic() > hint_at:
                hint_at = math.inf
                note(HINT)
        await asyncio.sleep(STORE_POLL)


def _failure(error: Exception) -> bool:
    """Report what went wrong when the settings and arguments were sound."""
    note(f"error: {error}")
    return False


COMMANDS: dict[str, Command] = {
    "worker": _work,
    "run": _run,
    "approve": _decide,
    "deny": _decide,
    "replay": _replay,
}
