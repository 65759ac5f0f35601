"""Runs, their journals and their spending, written once above any database."""

from .approvals import Approvals, Verdict
from .database import (
    Conflict,
    Database,
    Invalid,
    NotFound,
    QueueFull,
    Rejected,
    StoreError,
)
from .holding import Append, Held, Holding, Stored
from .runs import Admission, Kind, Lease, Page, Runs, StoredRun, Terms
from .schema import Schema
from .spending import Shortage, Spending, Totals

__all__ = [
    "Admission",
    "Append",
    "Conflict",
    "Database",
    "Held",
    "Invalid",
    "Kind",
    "Lease",
    "NotFound",
    "Page",
    "QueueFull",
    "Rejected",
    "Shortage",
    "Spending",
    "Store",
    "StoreError",
    "Stored",
    "StoredRun",
    "Terms",
    "Verdict",
]


class Store(Schema, Runs, Holding, Approvals, Totals):
    """One connection. Each base adds the methods of its own file."""
