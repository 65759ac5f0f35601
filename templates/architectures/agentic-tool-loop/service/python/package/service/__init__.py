"""Runs over HTTP: queued, stored in SQLite, each with its own ledger and deadline."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI

from ..agent.settings import Environment
from .guard import require_token_off_loopback
from .routes import run_routes
from .runs import Runs
from .settings import ServiceSettings
from .store import Store
from .work import open_work


@asynccontextmanager
async def mount_runs(
    app: FastAPI, environment: Environment, host: str
) -> AsyncIterator[Runs]:
    settings = ServiceSettings.load(environment)
    require_token_off_loopback(settings, host)
    async with open_work(environment, offline=settings.offline) as work:
        with closing(Store(settings.database)) as store:
            runs = Runs(work, store, settings)
            app.include_router(run_routes(runs, store, settings))
            try:
                yield runs
            finally:
                await runs.close()
