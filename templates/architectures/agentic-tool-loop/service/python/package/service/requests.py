"""Reads what callers send. Each refusal names the field at fault."""

import re
from typing import TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from ..agent.constants import LARGEST_COUNT
from ..agent.text import list_problems

PAGE_SIZE = 20
LARGEST_PAGE = 1000
KEY_CHARS = 255

Body = TypeVar("Body", bound=BaseModel)


class Submission(BaseModel, extra="forbid", strict=True):
    goal: str
    after: str | None = None
    account: str | None = None


class Approval(BaseModel, extra="forbid", strict=True):
    approve: bool
    reason: str | None = None


async def read_body(request: Request, shape: type[Body], limit: int) -> Body:
    """By hand, since FastAPI would read a body of any size."""
    media_type, _, _ = request.headers.get("content-type", "").partition(";")
    if media_type.strip().lower() != "application/json":
        raise HTTPException(415, "the body must be application/json")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"the body is larger than {limit} bytes")
        return shape.model_validate_json(body)
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    except ValidationError as error:
        raise HTTPException(400, list_problems(error)) from None


def idempotency_key(request: Request) -> str | None:
    key = request.headers.get("idempotency-key")
    if key is None or (key.isascii() and 1 <= len(key) <= KEY_CHARS):
        return key
    why = f"Idempotency-Key must be 1 to {KEY_CHARS} ASCII characters"
    raise HTTPException(400, why)


def last_event_id(request: Request) -> int:
    text = request.headers.get("last-event-id") or None
    return _number("Last-Event-ID", text, 0, LARGEST_COUNT) or 0


def page_size(request: Request) -> int:
    text = request.query_params.get("limit")
    return _number("limit", text, 1, LARGEST_PAGE) or PAGE_SIZE


def cursor(request: Request, name: str) -> int | None:
    """A place in the list of runs, or in a journal."""
    return _number(name, request.query_params.get(name), 0, LARGEST_COUNT)


def flag(request: Request, name: str) -> bool:
    text = request.query_params.get(name, "false")
    if text not in ("true", "false"):
        raise HTTPException(400, f"{name} must be true or false")
    return text == "true"


def _number(name: str, text: str | None, least: int, most: int) -> int | None:
    if text is None:
        return None
    if re.fullmatch("[0-9]{1,30}", text) and least <= int(text) <= most:
        return int(text)
    raise HTTPException(400, f"{name} must be a whole number from {least} to {most}")
