"""What a failed attempt cost, and whether to try again."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress

import httpcore2

from ..constants import PASSING_ERRORS, WINDOW_PHRASES
from ..text import Json, describe, to_json
from .protocol import at, parse_json
from .types import ModelError, Retry

NEVER_SENT = (httpcore2.ConnectError, httpcore2.ProxyError)
CONNECTION_ERRORS = (
    *NEVER_SENT,
    httpcore2.NetworkError,
    httpcore2.ProtocolError,
    OSError,
)


def refusal(status: int, headers: Mapping[str, str], body: str) -> ModelError:
    """An answer whose status is not a success."""
    json = parse_json(body)
    message = f"the model server answered {status}: {_words_of(json) or body.strip()}"
    match at(json, "error", "code"):
        # Groq's answer to a malformed call, which the model has already written.
        case "tool_use_failed":
            return ModelError(message, "backoff")
        case "insufficient_quota":
            return ModelError.free(message, "never")
    if status in (400, 413, 422) and _is_past_window(body):
        return ModelError.free(message, "shortened")
    if status < 500 or status in (503, 529):
        return ModelError.free(message, _advice(status, headers))
    return ModelError(message, _advice(status, headers))


def check_for_error(body: Json) -> None:
    """Raise the error that a body or an event holds in spite of its good status."""
    error = body.get("error")
    if error is None:
        error = at(body, "choices", 0, "error")
    if error is None and "error" in (body.get("type"), body.get("object")):
        error = body
    if error is None:
        return
    text = to_json(error)
    retry: Retry = "never"
    if _is_past_window(text):
        retry = "shortened"
    elif _is_passing(at(error, "code")) or _is_passing(at(error, "type")):
        retry = "backoff"
    words = _words_of(error) or text
    raise ModelError(f"the model server reported an error: {words}", retry)


def unreadable(why: str = "is unreadable") -> ModelError:
    return ModelError(f"the model server's reply {why}", "backoff")


def broken_connection(error: Exception) -> ModelError:
    why = describe(error)
    if isinstance(error, NEVER_SENT):
        return ModelError.free(f"no connection to the model server: {why}", "backoff")
    if isinstance(error, TimeoutError):
        return ModelError("the request to the model timed out", "backoff")
    return ModelError(f"the connection to the model server was cut: {why}", "backoff")


def _words_of(json: object) -> str | None:
    """The server's own words, wherever it put them."""
    json = at(json, 0) or json
    error = at(json, "error")
    places = at(error, "message"), at(json, "message"), at(json, "detail"), error, json
    return next((place for place in places if isinstance(place, str)), None)


def _is_past_window(error: str) -> bool:
    error = error.lower()
    return any(phrase in error for phrase in WINDOW_PHRASES)


def _is_passing(code: object) -> bool:
    """Whether a status, or the type or code of an error, passes by itself."""
    if isinstance(code, int):
        return code in (408, 409, 429) or 500 <= code < 600
    return code in PASSING_ERRORS


def _advice(status: int, headers: Mapping[str, str]) -> Retry:
    told = headers.get("x-should-retry")
    if told == "false" or (told != "true" and not _is_passing(status)):
        return "never"
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        from email.utils import parsedate_to_datetime

        date = parsedate_to_datetime(headers["retry-after"])
        return max(0, date.timestamp() - time.time())
    return "backoff"
