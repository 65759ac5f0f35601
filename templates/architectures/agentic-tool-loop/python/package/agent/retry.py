"""How long to wait after a failed attempt, and when to give up."""

import random
import time

from .budget.usage import Usage
from .constants import (
    FIRST_BACKOFF,
    LONGEST_ADVISED_WAIT,
    LONGEST_BACKOFF,
    PAID_ATTEMPTS,
)
from .model.types import ModelError
from .outcome import Stopped
from .settings import Settings

# Our own source, so that a host's seeded sequence is left as it is.
JITTER = random.SystemRandom()


class Retries:
    """The failures of one turn."""

    def __init__(self, settings: Settings) -> None:
        self._retry_seconds = settings.retry_seconds
        self._first_failure: float | None = None
        self._failures = 0
        # Those that may have cost something.
        self._paid_failures = 0
        self._backoff = FIRST_BACKOFF

    def wait_after(self, error: ModelError) -> float:
        """The seconds to wait. Raises Stopped if there is to be no further attempt."""
        if error.retry in ("never", "shortened"):
            raise Stopped.failed(error.message)
        if error.retry == "reworded":
            return 0
        advised = None if isinstance(error.retry, str) else error.retry
        if advised is not None and advised > LONGEST_ADVISED_WAIT:
            raise Stopped.failed(
                f"{error.message} (told to wait {int(advised)} s, which is too long)"
            )

        is_free = error.billed == Usage()
        self._failures += 1
        self._paid_failures += 0 if is_free else 1
        self._first_failure = self._first_failure or time.monotonic()
        is_late = time.monotonic() - self._first_failure >= self._retry_seconds
        if self._paid_failures >= PAID_ATTEMPTS or (is_free and is_late):
            raise Stopped.failed(f"{error.message} (after {self._failures} attempts)")

        backoff = self._backoff * JITTER.uniform(0.75, 1)
        self._backoff = min(LONGEST_BACKOFF, self._backoff * 2)
        if advised is None:
            return backoff
        # A server that keeps saying "at once" is not hammered.
        return advised if self._failures < PAID_ATTEMPTS else max(advised, backoff)
