"""Who works on the runs that the service has accepted."""

from collections.abc import Callable
from typing import Protocol

from .engines import Engines
from .settings import ServiceSettings

# Marks the runs that a service accepted. It carries on no others.
ORIGIN = "service"


class Carrier(Protocol):
    """The store has every fact before a carrier hears of it.

    A process can die in between, so a carrier also looks there for runs that wait.
    """

    def start(self) -> None:
        """The service listens. One that could not must not have taken any run."""
        ...

    def wake(self, run_id: str) -> None:
        """The run is new, or one of its calls was decided."""
        ...

    def cancel(self, run_id: str) -> None:
        """The run was asked to cancel."""
        ...

    async def stop(self) -> None:
        """Leave whatever is unfinished to the next process."""
        ...


OpenCarrier = Callable[[Engines, ServiceSettings], Carrier]
