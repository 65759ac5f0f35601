"""One HTTP attempt through an SDK, and what each way of failing may have cost."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time

import httpx2

from ..text import Json, clip, from_json, to_json
from ..trace import describe, scrub
from .replies import unreadable
from .types import ModelError

# The SDKs insist on a key. Its header is left out when the user has none.
NO_KEY = "none"
CONNECT_SECONDS = 10
ERROR_CHARS = 1000
OVERLOADED = (503, 529)
TRANSIENT = (408, 409, 429)
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


def open_http_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        # A redirect would send a request that the ledger has not seen.
        follow_redirects=False,
        # `Transport` times the whole attempt, which a slow trickle cannot prolong.
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None),
    )


@dataclass(frozen=True)
class Transport:
    """Sends bytes through the SDK's `post`.

    Its typed methods walk the whole history on every call and build models of
    the reply, whose blocks have to go back exactly as they came.
    """

    post: Callable[[bytes], Awaitable[httpx2.Response]]
    sdk_error: type[Exception]
    seconds: float

    async def send(self, body: Json) -> Json:
        try:
            async with asyncio.timeout(self.seconds):
                response = await self.post(to_json(body))
        except TimeoutError:
            message = f"the request timed out after {self.seconds:g} s"
            raise ModelError(message, retryable=True) from None
        except self.sdk_error as error:
            # Not chained: the SDK's error holds the request, and so the key.
            raise _failure(error) from None
        with suppress(ValueError):
            if isinstance(reply := from_json(response.content), dict):
                return reply
        raise unreadable()


def _failure(error: Exception) -> ModelError:
    response = getattr(error, "response", None)
    if not isinstance(response, httpx2.Response):
        cause = error.__cause__ or error
        return ModelError(
            f"the connection to the model failed: {describe(cause)}",
            was_free=isinstance(cause, NEVER_SENT),
            retryable=True,
        )
    status = response.status_code
    is_transient = status >= 500 or status in TRANSIENT
    advice = response.headers.get("x-should-retry")
    return ModelError(
        clip(scrub(f"the server answered {status}: {_text(response)}"), ERROR_CHARS),
        status=status,
        was_free=status < 500 or status in OVERLOADED,
        retryable=advice == "true" or (is_transient and advice != "false"),
        retry_after=_retry_after(response.headers),
    )


def _text(response: httpx2.Response) -> str:
    try:
        return response.text
    except httpx2.ResponseNotRead:
        return response.reason_phrase


def _retry_after(headers: httpx2.Headers) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        date = parsedate_to_datetime(headers["retry-after"])
        return max(0, date.timestamp() - time())
    return None
