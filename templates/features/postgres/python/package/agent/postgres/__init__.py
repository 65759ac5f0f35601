"""The store on PostgreSQL. Only the driver is here: the logic is in `store/`."""

from ..parts import Parts
from ..store import Database


def plug_in(parts: Parts) -> None:
    parts.drivers["postgres"] = parts.drivers["postgresql"] = _open


def _open(url: str) -> Database:
    # The library is slow to import, and a store in a file does without it.
    from .driver import Postgres

    return Postgres(url)
