"""Talks to models. No other module uses a model SDK."""

import gc
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

from ..settings import Settings
from ..trace import keep_secret
from .function import FunctionModel, Respond, call, say
from .types import Message, Model, ModelError, Reply, Request, UserMessage

__all__ = [
    "FunctionModel",
    "Message",
    "Model",
    "ModelError",
    "Reply",
    "Request",
    "Respond",
    "UserMessage",
    "call",
    "open_models",
    "say",
]


@asynccontextmanager
async def open_models(
    settings: Settings, stand_ins: Mapping[str, Respond], *, offline: bool
) -> AsyncIterator[Mapping[str, Model]]:
    """A model for each role of `stand_ins`, whose values answer when `offline`."""
    if offline:
        yield {role: FunctionModel(respond) for role, respond in stand_ins.items()}
        return

    accounts = {
        role: (settings.model_for(role), settings.key_for(role)) for role in stand_ins
    }
    # Importing an SDK is most of the start-up time, so only the one in use is.
    with _collector_paused():
        from .transport import open_http_client

        if settings.provider == "anthropic":
            from .anthropic_messages import connect
        else:
            from .chat_completions import connect

    async with open_http_client() as http:
        # Roles with one model and key share what is learned about the server.
        models = {}
        for name, key in set(accounts.values()):
            keep_secret(key or "")
            models[name, key] = connect(name, key, settings, http)
        yield {role: models[account] for role, account in accounts.items()}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An SDK defines thousands of classes, which it is futile to scan for garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
