"""MCP allows names that providers do not, so the model is shown mended ones."""

import re
from collections.abc import Sequence
from hashlib import sha256

from ..text import utf8
from .constants import DIGEST_CHARS, NAME_CHARS
from .server_list import Server

STEM_CHARS = NAME_CHARS - DIGEST_CHARS - 1


def legal_name(name: str, siblings: Sequence[str] = ()) -> str:
    """`name` in the letters that every provider takes, and unlike its `siblings`."""
    plain = _cleaned(name)
    twins = (other for other in siblings if other != name and _cleaned(other) == plain)
    fits = 1 <= len(plain) <= NAME_CHARS
    return plain if fits and (plain == name or not any(twins)) else _with_digest(name)


def full_name(server: Server, tool: str) -> str:
    return f"{_cleaned(server.name)}__{tool}"


def may_offer(server: Server, name: str) -> bool:
    """Whether `server` could offer a tool as `name`, as far as mcp.json tells."""
    if server.tools is None:
        return name.startswith(_stem(full_name(server, "")))
    names = (full_name(server, tool) for tool in server.tools)
    return any(name in (legal_name(full), _with_digest(full)) for full in names)


def _cleaned(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "_", name)


def _stem(name: str) -> str:
    return _cleaned(name)[:STEM_CHARS]


def _with_digest(name: str) -> str:
    return f"{_stem(name)}_{sha256(utf8(name)).hexdigest()[:DIGEST_CHARS]}"
