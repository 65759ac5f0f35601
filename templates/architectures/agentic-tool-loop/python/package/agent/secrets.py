"""The secrets that this process knows, so that none reaches a model or the store."""

from .constants import LEAST_KEY_CHARS, LEAST_SECRET_CHARS
from .endpoints import is_key_variable
from .environment import Environment, variable

SECRET_ENDINGS = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")


class Secrets:
    """Model keys, the service's token, passwords in URLs, and secrets by name."""

    def __init__(self, environment: Environment | None = None) -> None:
        self._secrets: list[str] = []
        for name, value in environment.all() if environment else ():
            is_key = is_key_variable(name) or name == variable("SERVICE_TOKEN")
            is_named = name.endswith(SECRET_ENDINGS)
            least = LEAST_KEY_CHARS if is_key else LEAST_SECRET_CHARS
            if (is_key or is_named) and len(value) >= least:
                self.add(value)
            # With its neighbours, since a password can be an ordinary word.
            if password := _password_in(value):
                self.add(f":{password}@")

    def add(self, secret: str) -> None:
        if secret:
            # The longest go first, as one secret may hold another.
            self._secrets = sorted([*self._secrets, secret], key=len, reverse=True)

    def hide(self, text: str) -> str:
        """Call this before cutting a text, which could leave half of a secret."""
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def _password_in(url: str) -> str:
    authority = url.partition("://")[2].partition("/")[0]
    return authority.rpartition("@")[0].partition(":")[2]
