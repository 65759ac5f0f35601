"""The Anthropic Messages protocol."""

from ..budget.usage import Usage
from ..messages import Call, Message, Reply, Stop
from ..text import Json
from .dialect import Dialect
from .protocol import (
    Protocol,
    append,
    at,
    count_of,
    fields_of,
    items_of,
    list_in,
    once_per_message,
    optional_count,
    parse_arguments,
    str_of,
)
from .types import Request, Response

# Any other is a refusal, a failed schema, or a reason newer than this code.
STOPS: dict[str, Stop] = {
    "end_turn": "complete",
    "tool_use": "complete",
    "stop_sequence": "complete",
    "pause_turn": "paused",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "window_full",
}


class Anthropic(Protocol):
    path = "/v1/messages"
    headers = (("anthropic-version", "2026-10-21"),)

    def encode(self, request: Request, effort: str | None, dialect: Dialect) -> Json:
        preamble, cached = request.conversation.preamble, {"type": "ephemeral"}
        # One mark caches the tools and prompt for all jobs, and one this job's history.
        body: Json = {
            "model": preamble.model,
            "max_tokens": request.allowance,
            "stream": True,
            "system": [
                {"type": "text", "text": preamble.system, "cache_control": cached}
            ],
            "cache_control": cached,
        }
        if effort:
            body["output_config"] = {"effort": effort}
        if preamble.tools:
            body["tools"] = preamble.tools
        body["messages"] = list(map(_encode_message, request.conversation.messages))
        return body

    def gather(self, body: Json, event: Json) -> str | None:
        match event.get("type"):
            case "content_block_delta":
                block = at(body, "content", count_of(event.get("index")) or 0)
                if isinstance(block, dict):
                    return _extend_block(block, fields_of(event.get("delta")))
            case "message_start":
                # Only the count of output at the end can be believed.
                usage = _told(at(event, "message", "usage"))
                body["usage"] = {**usage, "output_tokens": None}
                list_in(body, "content")
            case "content_block_start":
                list_in(body, "content").append(event.get("content_block"))
            case "message_delta":
                body.update(_told(event.get("delta")))
                body["usage"] = fields_of(body.get("usage")) | _told(event.get("usage"))
            case "message_stop":
                return None
        return ""

    def decode(self, body: Json, allowance: int) -> Response | None:
        if not isinstance(body.get("content"), list):
            return None
        text, calls, blocks = "", [], []
        for block in body["content"]:
            if "partial_json" in fields_of(block):
                block["input"] = parse_arguments(block.pop("partial_json"))
            if at(block, "type") == "tool_use":
                wire_id, name = str_of(block.get("id")), str_of(block.get("name"))
                calls.append(Call.new(wire_id, name, block.get("input")))
            elif at(block, "type") == "text":
                text += str_of(block.get("text"))
                # The API sends blank text blocks, yet refuses to take them back.
                if not str_of(block.get("text")).strip():
                    continue
            blocks.append(block)
        reason = str_of(body.get("stop_reason"))
        stop = STOPS.get(reason, "unusable")
        if explanation := str_of(at(body, "stop_details", "explanation")):
            reason += f": {explanation}"
        reply = Reply(text, tuple(calls), stop, reason, blocks)
        return Response(reply, _decode_usage(body.get("usage")))


@once_per_message
def _encode_message(message: Message) -> Json:
    if isinstance(message, Reply):
        return {"role": "assistant", "content": _encode_reply(message)}
    content: list[Json] = [
        {
            "type": "tool_result",
            "tool_use_id": result.wire_id,
            "content": result.text,
            "is_error": result.is_error,
        }
        for result in message.results
    ]
    content += [{"type": "text", "text": text} for text in message.texts]
    return {"role": "user", "content": content}


def _encode_reply(reply: Reply) -> list[Json]:
    blocks = items_of(reply.raw)
    if not blocks:
        blocks = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
        blocks += [{"type": "tool_use"}] * len(reply.calls)
    calls, content = iter(reply.calls), []
    for block in blocks:
        if at(block, "type") == "tool_use" and (call := next(calls, None)):
            block = {
                **block,
                "id": call.wire_id,
                "name": call.name,
                "input": call.arguments,
            }
        content.append(block)
    return content


def _extend_block(block: Json, delta: Json) -> str:
    for field in ("text", "thinking", "signature", "partial_json"):
        if isinstance(piece := delta.get(field), str):
            append(block, field, piece)
    return str_of(delta.get("text"))


def _told(fields: object) -> Json:
    """The figures are running totals, which replace the earlier ones unless null."""
    return {
        name: value for name, value in fields_of(fields).items() if value is not None
    }


def _decode_usage(usage: object) -> Usage | None:
    match (
        count_of(at(usage, "input_tokens")),
        count_of(at(usage, "output_tokens")),
        optional_count(at(usage, "cache_read_input_tokens")),
        optional_count(at(usage, "cache_creation_input_tokens")),
    ):
        case int(fresh), int(output), int(cache_read), int(cache_write):
            return Usage(
                fresh + cache_read + cache_write, output, cache_read, cache_write
            )
    return None
