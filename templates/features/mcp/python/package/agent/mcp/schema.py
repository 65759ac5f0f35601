"""Makes a server's schema into one to validate by, and one that every provider takes."""

import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from referencing import Registry

from ..text import Json, json_bytes
from ..tools.spec import ToolError
from .constants import (
    BRANCH_DEPTH,
    HOLD_SCHEMAS,
    NAME_SCHEMAS,
    REFUSED_AT_ROOT,
    SCHEMA_BYTES,
)
from .names import legal_name

BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}


class Schema:
    """A ValueError says why the schema is past mending."""

    def __init__(self, given: object) -> None:
        if json_bytes(given) > SCHEMA_BYTES:
            raise ValueError(f"its schema is larger than {SCHEMA_BYTES} bytes")
        root = {} if given is None else deepcopy(given)
        if not isinstance(root, dict) or not _allows_object(root.get("type")):
            raise ValueError("its schema is not that of an object")
        _mend(root, given)
        try:
            Draft202012Validator.check_schema(root)
        except SchemaError as error:
            raise ValueError(f"its schema is not valid: {error.message}") from None
        # With an empty registry, no `$ref` is fetched from the network.
        self._validator = Draft202012Validator(root, registry=Registry())
        fields = _fields_in(root, root, 0)
        names = list(fields.properties)

        def show(name: str) -> str:
            return name if _is_legal_argument(name) else legal_name(name, names)

        self._own_names = {show(name): name for name in names}
        dropped = (*REFUSED_AT_ROOT, "required")
        self._shown = {key: it for key, it in root.items() if key not in dropped}
        self._shown["type"] = "object"
        self._shown["properties"] = {show(it): fields.properties[it] for it in names}
        if fields.required:
            self._shown["required"] = [show(name) for name in fields.required]

    def json_schema(self) -> Json:
        """What the model is told. It may allow more than `parse` does."""
        return self._shown

    def parse(self, arguments: Json) -> Json:
        """The arguments as the server takes them."""
        own = {self._own_names.get(name, name): it for name, it in arguments.items()}
        if error := best_match(self._validator.iter_errors(own)):
            raise ToolError(f"invalid arguments: {error.json_path}: {error.message}")
        return own


def fields_of(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _items_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _allows_object(kind: object) -> bool:
    return kind in (None, "object") or "object" in _items_of(kind)


def _is_legal_argument(name: str) -> bool:
    dotless = name.replace(".", "_")
    return legal_name(dotless) == dotless


def _target(reference: object, root: Any) -> object:
    """What a `$ref` within the schema stands for."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    try:
        for step in reference.split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            root = root[int(key) if isinstance(root, list) else key]
    except (LookupError, TypeError, ValueError):
        return None
    return root


def _is_pattern(pattern: object) -> bool:
    try:
        return isinstance(pattern, str) and bool(re.compile(pattern))
    except (re.error, OverflowError):
        return False


def _is_kept(keyword: str, value: object, root: object) -> bool:
    match keyword:
        case "$schema" | "$id" | "id":
            return False
        case "$ref":
            return _target(value, root) is not None
        case "pattern":
            return _is_pattern(value)
        case "required":
            return isinstance(value, list)
    return value is not None or keyword in ("const", "default")


def _mend(schema: object, root: object) -> None:
    """Rewrite older drafts as 2020-12, and drop what only the server can check."""
    for item in _items_of(schema):
        _mend(item, root)
    if not isinstance(schema, dict):
        return
    for keyword, value in list(schema.items()):
        if not _is_kept(keyword, value, root):
            del schema[keyword]
    for flag, bound in BOUNDS.items():
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema["items"]
        schema["items"] = schema.pop("additionalItems", {})
    if schema.get("type") == "array":
        schema.setdefault("items", {})
    if not all(map(_is_pattern, fields_of(schema.get("patternProperties")))):
        del schema["patternProperties"]
        schema.pop("additionalProperties", None)
    for keyword in HOLD_SCHEMAS:
        _mend(schema.get(keyword), root)
    for keyword in NAME_SCHEMAS:
        _mend(list(fields_of(schema.get(keyword)).values()), root)


@dataclass
class _Fields:
    """The arguments of a schema, with those of all its branches."""

    properties: Json
    required: list[str]


def _fields_in(part: object, root: Json, depth: int) -> _Fields:
    if depth > BRANCH_DEPTH:
        raise ValueError("its schema refers to itself")
    schema = fields_of(part)

    def inner(parts: object) -> list[_Fields]:
        return [_fields_in(it, root, depth + 1) for it in _items_of(parts)]

    fields = _Fields(dict(schema.get("properties", {})), [*schema.get("required", [])])
    referred = [_target(schema["$ref"], root)] if "$ref" in schema else []
    choices = [_either(inner(schema.get(it))) for it in ("anyOf", "oneOf")]
    for more in [*inner(schema.get("allOf")), *inner(referred), *choices]:
        for name, form in more.properties.items():
            fields.properties.setdefault(name, form)
        fields.required += [it for it in more.required if it not in fields.required]
    return fields


def _either(branches: Sequence[_Fields]) -> _Fields:
    """Every argument of any branch. Only those that all require are required."""
    forms: dict[str, list[object]] = {}
    for branch in branches:
        for name, form in branch.properties.items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    first = branches[0].required if branches else []
    return _Fields(
        {name: it[0] if len(it) == 1 else {"anyOf": it} for name, it in forms.items()},
        [name for name in first if all(name in it.required for it in branches)],
    )
