"""Turns the tools of a connected server into tools of the loop."""

import json
import re
from zlib import crc32

from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match
from mcp import Client, types
from referencing import Registry

from ..text import Json
from ..tools.spec import Tool, ToolContext, ToolError, ToolSpec
from .config import Server

LONGEST_NAME = 64


class JsonSchema:
    """A server's schema, which arguments must meet before they are sent."""

    def __init__(self, schema: Json) -> None:
        validator = validators.validator_for(schema, Draft202012Validator)
        self._schema = {k: v for k, v in schema.items() if k != "$schema"}
        if "properties" in schema and not schema.keys() & {"allOf", "anyOf", "oneOf"}:
            self._schema.setdefault("additionalProperties", False)
        # With an empty registry, no `$ref` is fetched from the network.
        self._validator = validator(self._schema, registry=Registry())

    def json_schema(self) -> Json:
        return self._schema

    def parse(self, arguments: Json) -> Json:
        if error := best_match(self._validator.iter_errors(arguments)):
            raise ToolError(f"invalid arguments: {error.json_path}: {error.message}")
        return arguments


async def list_tools(name: str, server: Server, client: Client) -> list[Tool]:
    page = await client.list_tools()
    listed = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        listed += page.tools
    return [_adapt(name, server, client, tool) for tool in listed]


def _adapt(name: str, server: Server, client: Client, tool: types.Tool) -> Tool:
    async def call(arguments: Json, context: ToolContext) -> str:
        result = await client.call_tool(tool.name, arguments)
        text = "\n".join(map(_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise ToolError(text)
        return text

    return ToolSpec(
        name=_legal_name(f"{name}__{tool.name}"),
        description=tool.description or tool.name,
        effect="read" if server.only_reads(tool.name) else "write",
        arguments=JsonSchema(tool.input_schema),
        handler=call,
    )


def _legal_name(name: str) -> str:
    """MCP allows names that the model protocols do not."""
    legal = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if len(legal) <= LONGEST_NAME:
        return legal
    suffix = f"_{crc32(name.encode()):08x}"
    return legal[: LONGEST_NAME - len(suffix)] + suffix


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink(uri=uri):
            return f"[resource: {uri}]"
    # As text, encoded media would cost many tokens and tell the model nothing.
    return f"[{block.type} left out]"
