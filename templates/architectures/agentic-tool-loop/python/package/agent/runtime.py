"""The parts, checked and connected. All runs of a program share one of these."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from pathlib import Path
from typing import NamedTuple

from .budget.ledger import RUN_LIMIT_SETTING, Tariff
from .budget.prices import FREE, read_prices
from .endpoints import Endpoint, endpoint_of
from .environment import SettingsError, variable
from .model.types import Model
from .parts import Parts
from .settings import MEMORY, NO_SHARED_LIMITS, Settings
from .store import Database, Store
from .store.sqlite import Sqlite
from .submit import Submit, submit_result
from .text import describe


class Runtime(NamedTuple):
    # With its services and its store open. A further runtime on these shares them.
    parts: Parts
    model: Model
    store: Store
    # By role.
    tariffs: Mapping[str, Tariff]
    # The tool by which a result is handed in, if there is a result type.
    submit_result: Submit | None

    @property
    def settings(self) -> Settings:
        return self.parts.settings


@asynccontextmanager
async def open_runtime(
    parts: Parts, roles: Sequence[str], stand_in: Model
) -> AsyncIterator[Runtime]:
    """Find every fault of the settings now, before any request."""
    settings = parts.settings
    endpoints = {role: endpoint_of(settings, role) for role in roles}
    tariffs = _tariffs(settings, endpoints)
    submit = submit_result(parts.result_type) if parts.result_type else None
    for source in parts.tool_sources:
        source.check()
    async with AsyncExitStack() as stack:
        for finish in parts.on_exit:
            stack.push_async_callback(asyncio.to_thread, finish)
        model = stand_in if settings.offline else parts.model
        if model is None:
            # The HTTP client is slow to import, and a stand-in does without it.
            from .model.transport import HttpModel

            model = HttpModel(settings, endpoints)
            stack.push_async_callback(model.close)
        opened = copy(parts)
        opened.on_exit = []
        opened.store = await stack.enter_async_context(open_store(parts))
        try:
            opened.services = await parts.services.opened_on(stack)
        except Exception as error:
            why = parts.secrets.hide(describe(error))
            raise SettingsError(f"cannot open a service of setup: {why}") from error
        yield Runtime(opened, model, opened.store, tariffs, submit)


@asynccontextmanager
async def open_store(parts: Parts) -> AsyncIterator[Store]:
    if parts.store:
        yield parts.store
        return
    setting, place = variable("AGENT_STORE"), parts.settings.store or MEMORY
    if place != MEMORY:
        try:
            store = await Store.open(await asyncio.to_thread(_connect, parts, place))
        except Exception as error:  # noqa: BLE001 - each driver has errors of its own
            # A mistyped password can be anywhere in a URL.
            scheme, separator, _ = place.partition("://")
            shown = f"{scheme}{separator} ({setting}): {describe(error)}"
            message = parts.secrets.hide(f"cannot open the store {shown}")
            raise SettingsError(message) from None
    elif parts.settings.shared_limits == NO_SHARED_LIMITS:
        store = await Store.open(Sqlite.in_memory())
    else:
        raise SettingsError(
            f"a limit across runs cannot hold in memory: set {setting} to a file"
        )
    try:
        yield store
    finally:
        await store.close()


def _connect(parts: Parts, place: str) -> Database:
    scheme, is_url, _ = place.partition("://")
    if not is_url:
        return Sqlite.open(Path(place))
    if scheme not in parts.drivers:
        raise SettingsError(f"this project has no driver for {scheme}://")
    return parts.drivers[scheme](place)


def _tariffs(
    settings: Settings, endpoints: Mapping[str, Endpoint]
) -> dict[str, Tariff]:
    prices = read_prices(settings.models)
    limits = {
        RUN_LIMIT_SETTING: settings.run_limit_usd,
        "AGENT_DAY_LIMIT_USD": settings.day_limit_usd,
        "AGENT_MONTH_LIMIT_USD": settings.month_limit_usd,
        "AGENT_ACCOUNT_DAY_LIMIT_USD": settings.account_day_limit_usd,
    }
    limit = next((name for name, usd in limits.items() if usd is not None), None)
    tariffs = {}
    for role, endpoint in endpoints.items():
        model = "offline" if settings.offline else endpoint.model
        price = FREE if settings.offline else prices.get(model)
        if limit and price is None:
            raise SettingsError(
                f"{variable(limit)} is set, but {model} has no price: add it to "
                f"models.json, or to a file that {variable('AGENT_MODELS')} names"
            )
        tariffs[role] = Tariff(endpoint.api, model, price)
    return tariffs
