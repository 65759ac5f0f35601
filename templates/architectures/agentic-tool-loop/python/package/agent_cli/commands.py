"""What each command does. All of them say whether they went well."""

from argparse import Namespace
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..agent import (
    Agent,
    Engine,
    Outcome,
    Parts,
    Run,
    Settings,
    SettingsError,
    Verdict,
    lifecycle,
    read_environment,
)
from ..agent.halt import Cancel
from ..agent.runtime import open_store
from ..agent.setup import setup
from ..agent.store import Admission
from ..agent.text import Json, utf8
from . import engines, show, terminal
from .output import harmless, print_json, print_text, report

Command = Callable[[Namespace, Cancel], Awaitable[bool]]

SECONDS_PER_DAY = 86_400


def parts_for(arguments: Namespace, *, offline: bool = False) -> Parts:
    """The parts that `setup` names, with the defaults of a command line."""
    settings = Settings.load(read_environment(arguments.env_file)).or_project_store()
    parts = setup(settings.changed(offline=offline))
    parts.own_settings += engines.KIND_SETTINGS
    parts.settings.check_names(parts.own_settings, None)
    return parts


class Session:
    """The parts of a command that works on a run, with the terminal plugged in."""

    def __init__(
        self, arguments: Namespace, *, offline: bool, streams: bool = True
    ) -> None:
        """With `streams`, a terminal shows the answer as it comes."""
        self.parts = parts_for(arguments, offline=offline)
        self._arguments = arguments
        streams = streams and not arguments.json
        self._live_text = terminal.plug_in(self.parts, arguments, streams=streams)

    def new_run(self, cancel: Cancel) -> Run:
        return Run(
            after=self._arguments.after,
            account=self._arguments.account,
            admission=Admission("command"),
            cancellation=cancel,
        )

    async def start(self, engine: Engine, cancel: Cancel) -> Outcome:
        """Carry out a new run on the goal of the command."""
        return await lifecycle.start(engine, self._arguments.goal, self.new_run(cancel))

    def report(self, outcome: Outcome) -> bool:
        was_shown = self._live_text.shown == outcome.answer
        return report(outcome, as_json=self._arguments.json, was_shown=was_shown)


async def run_single_agent(arguments: Namespace, cancel: Cancel) -> bool:
    session = Session(arguments, offline=arguments.offline)
    async with Agent.open(session.parts) as agent:
        return session.report(await session.start(agent, cancel))


async def _carry_on(arguments: Namespace, cancel: Cancel) -> bool:
    session, run_id = Session(arguments, offline=False), arguments.run_id
    parts = session.parts
    async with open_store(parts) as store:
        terms = (await store.run(run_id)).terms
        parts.store, parts.settings = (
            store,
            parts.settings.changed(offline=terms.offline),
        )
        async with engines.connect(terms.kind, parts) as engine:
            if arguments.command == "approve":
                await store.decide(run_id, arguments.id, Verdict(approve=True))
            elif arguments.command == "deny":
                verdict = Verdict(approve=False, reason=arguments.reason)
                await store.decide(run_id, arguments.id, verdict)
            return session.report(await lifecycle.resume(engine, run_id, cancel))


async def _list_runs(arguments: Namespace, _: Cancel) -> bool:
    async with open_store(parts_for(arguments)) as store:
        page = await store.runs(arguments.limit, arguments.before)
    return _print_either(arguments, page.to_json(), lambda: show.runs(page))


async def _show_run(arguments: Namespace, _: Cancel) -> bool:
    parts = parts_for(arguments)
    async with open_store(parts) as store:
        run, records = await store.journal(arguments.run_id)
    json = run.with_journal(records)
    if arguments.html is None:
        return _print_either(
            arguments, json, lambda: show.run(run, records, full=arguments.full)
        )
    if parts.page is None:
        raise SettingsError("--html needs the console: run `groundplan add console`")
    return _write_page(arguments.html, parts.page(json))


async def _spend(arguments: Namespace, _: Cancel) -> bool:
    parts = parts_for(arguments)
    async with open_store(parts) as store:
        limits = await store.spending(parts.settings.shared_limits)
    json = {"limits": [limit.to_json() for limit in limits]}
    return _print_either(arguments, json, lambda: show.spending(limits))


async def _prune(arguments: Namespace, _: Cancel) -> bool:
    async with open_store(parts_for(arguments)) as store:
        count = await store.prune(arguments.older_than * SECONDS_PER_DAY)
    return _print_either(arguments, {"pruned": count}, lambda: f"Runs deleted: {count}")


def _write_page(file: Path, page: str) -> bool:
    try:
        file.write_bytes(utf8(page))
    except OSError as error:
        raise SettingsError(f"cannot write {file}: {error.strerror}") from error
    return True


def _print_either(arguments: Namespace, json: Json, text: Callable[[], str]) -> bool:
    if arguments.json:
        print_json(json)
    else:
        print_text(harmless(text()))
    return True


# The commands about runs that are already in the store.
STORE_COMMANDS: dict[str, Command] = {
    "resume": _carry_on,
    "approve": _carry_on,
    "deny": _carry_on,
    "runs": _list_runs,
    "show": _show_run,
    "spend": _spend,
    "prune": _prune,
}
