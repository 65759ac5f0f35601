from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt, SecretStr

from ..agent.settings import PREFIX, EnvironmentSettings, Seconds


class ServiceSettings(EnvironmentSettings):
    prefix = f"{PREFIX}_SERVICE_"

    token: SecretStr | None = None
    # In a hidden folder, where the file tools do not look.
    database: Path = Path(".data/runs.sqlite3")
    concurrency: PositiveInt = 4
    queue_limit: NonNegativeInt = 64
    run_timeout_seconds: Seconds = 900
    body_limit_bytes: PositiveInt = 65_536
    offline: bool = False
