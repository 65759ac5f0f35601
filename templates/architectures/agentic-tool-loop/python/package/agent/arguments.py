"""The arguments of a call: mending what models get wrong, and comparing calls."""

import json
from contextlib import suppress
from typing import Any

from .text import Json, from_json


def call_key(tool: str, arguments: Json) -> str:
    """Equal for calls that differ only in the order of their fields."""
    return json.dumps([tool, arguments], sort_keys=True)


def mend(value: Any, schema: object) -> Any:
    """Decode each value that was written as a JSON string, where none is wanted."""
    choices = _alternatives(schema)
    if isinstance(value, str) and not any(map(_takes_text, choices)):
        with suppress(ValueError):
            value = from_json(value)

    def only(keyword: str) -> object:
        # Among several shapes there is no telling which one was meant.
        found = [choice[keyword] for choice in choices if keyword in choice]
        return found[0] if len(found) == 1 else None

    if isinstance(value, list) and (items := only("items")):
        return [mend(item, items) for item in value]
    if isinstance(value, dict) and isinstance(schemas := only("properties"), dict):
        return {name: mend(field, schemas.get(name)) for name, field in value.items()}
    return value


def _alternatives(schema: object) -> list[Json]:
    if not isinstance(schema, dict):
        return [{}]
    choices = schema.get("anyOf", schema.get("oneOf"))
    if not isinstance(choices, list):
        return [schema]
    return [each for choice in choices for each in _alternatives(choice)]


def _takes_text(schema: Json) -> bool:
    kind = schema.get("type", "string")
    return "string" in kind if isinstance(kind, list) else kind == "string"
