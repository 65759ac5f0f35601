"""A value that fits a JSON schema, so that the stand-in can hand in any result type."""

from ..text import Json


def sample(schema: Json, text: str) -> object:
    """Free text in the value is `text`. Patterns are not followed."""
    match schema:
        case {"const": fixed} | {"enum": [fixed, *_]}:
            return fixed
        case {"anyOf": [first, *_]} | {"oneOf": [first, *_]}:
            return sample(first, text)
        case {"type": "object"}:
            fields, required = schema.get("properties", {}), schema.get("required", [])
            return {name: sample(fields.get(name, {}), text) for name in required}
        case {"type": "array"}:
            return [sample(schema.get("items", {}), text)] * schema.get("minItems", 0)
        case {"type": "string"}:
            return text[: schema.get("maxLength")]
        case {"type": "integer" | "number"}:
            return schema.get("minimum", 1)
        case {"type": "boolean"}:
            return False
    return None
