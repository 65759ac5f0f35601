"""The limits of the service. Those of a run are the agent's own."""

from pydantic import NonNegativeInt, SecretStr

from ..agent.environment import PREFIX, EnvironmentSettings, PositiveInt, Seconds


class ServiceSettings(EnvironmentSettings):
    prefix = f"{PREFIX}_SERVICE_"

    token: SecretStr | None = None
    concurrency: PositiveInt = 4
    # Runs that may wait, besides those under way.
    queue_limit: NonNegativeInt = 64
    run_timeout_seconds: Seconds = 900
    # How long requests and calls that are under way get when the service stops.
    stop_grace_seconds: Seconds = 5
    body_limit_bytes: PositiveInt = 65_536
    offline: bool = False

    @property
    def capacity(self) -> int:
        """How many runs may be queued or running at once."""
        return self.concurrency + self.queue_limit
