"""Makes a server's tools into tools like any other."""

from collections.abc import Callable
from contextlib import suppress

from ..text import Json, clip, from_json, to_json
from ..tools.spec import Tool, ToolContext, ToolError, ToolSpec
from .connection import Connection
from .constants import DESCRIPTION_CHARS
from .names import full_name, legal_name
from .schema import Schema, fields_of


def offered_by(
    connection: Connection, taken: set[str], warn: Callable[[str], None]
) -> list[Tool]:
    """The tools to offer, whose names join those `taken`. An odd one costs only itself."""
    server = connection.server
    own_names = [str(remote.get("name")) for remote in connection.listed]
    read_only = server.read_only if isinstance(server.read_only, list) else []
    for wanted in [*(server.tools or []), *read_only]:
        if wanted not in own_names:
            warn(f"it has no tool {wanted}")
    siblings = [full_name(server, name) for name in own_names]
    tools = []
    for remote in connection.listed:
        if not isinstance(own_name := remote.get("name"), str):
            warn("a tool with no name is left out")
        elif server.tools is None or own_name in server.tools:
            name = legal_name(full_name(server, own_name), siblings)
            reads = server.read_only is True or own_name in read_only
            try:
                tools.append(_adapt(remote, name, connection, taken, reads=reads))
            except (ValueError, TypeError, RecursionError) as error:
                warn(f"the tool {own_name} is left out: {error}")
    return tools


def _adapt(
    remote: Json, name: str, connection: Connection, taken: set[str], *, reads: bool
) -> Tool:
    async def call(arguments: Json, context: ToolContext) -> str:
        return _output_of(await connection.call(remote["name"], arguments))

    schema = Schema(remote.get("inputSchema"))
    if name in taken:
        raise ValueError(f"another has the name {name}")
    taken.add(name)
    description = str(remote.get("description") or remote["name"])
    return ToolSpec(
        name=name,
        description=clip(description, DESCRIPTION_CHARS),
        effect="read" if reads else "write",
        arguments=schema,
        handler=call,
    )


def _output_of(result: Json) -> str:
    parts = [_text_in(block) for block in result["content"]]
    data = result.get("structuredContent")
    if data is not None and not any(_repeats(part, data) for part in parts):
        parts.append(to_json(data))
    if result.get("isError"):
        raise ToolError("\n".join(parts))
    return "\n".join(parts)


def _repeats(text: str, data: object) -> bool:
    """Most servers give data as text too, whole or without a wrapper of one field."""
    inner = list(fields_of(data).values())
    forms = [data, *inner] if len(inner) == 1 else [data]
    with suppress(ValueError, RecursionError):
        return text in forms or from_json(text) in forms
    return False


def _text_in(block: Json) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "resource_link", "uri": str(uri)}:
            return uri
        case {"type": "resource", "resource": {"uri": uri, "text": text}}:
            return f"{uri}\n{text}"
    # As text, an image or a sound would cost thousands of tokens and say nothing.
    return f"[{block['type']} left out]"
