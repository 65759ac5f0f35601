"""The Chat Completions protocol, which most servers speak."""

from typing import Any

from .. import prompts
from ..messages import Call, Message, Reply, Stop
from ..text import Json
from .dialect import CAP_FIELDS, Dialect
from .protocol import (
    Protocol,
    append,
    at,
    fields_of,
    items_of,
    list_in,
    once_per_message,
    openai_usage,
    parse_arguments,
    restore_arguments,
    str_of,
)
from .types import Request, Response

# The fields of a message that a stream sends in pieces.
TEXT_FIELDS = ("content", "refusal", "reasoning", "reasoning_content")

STOPS: dict[str, Stop] = {
    "stop": "complete",
    "tool_calls": "complete",
    "length": "cut_off",
    "model_length": "window_full",
}


class ChatCompletions(Protocol):
    path = "/chat/completions"

    def encode(self, request: Request, effort: str | None, dialect: Dialect) -> Json:
        preamble = request.conversation.preamble
        body: Json = {"model": preamble.model, "stream": True}
        body |= {
            it: request.allowance for it in CAP_FIELDS if it != dialect.refused_cap
        }
        if not dialect.refuses_stream_options:
            body["stream_options"] = {"include_usage": True}
        if effort:
            body["reasoning_effort"] = effort
        if preamble.tools:
            body["tools"] = list(map(_encode_tool, preamble.tools))
        encoded: list[Json] = [{"role": "system", "content": preamble.system}]
        for message in request.conversation.messages:
            for part in _encode_message(message):
                roles = encoded[-1]["role"], part["role"]
                if dialect.refuses_user_after_tool and roles == ("tool", "user"):
                    encoded.append(
                        {"role": "assistant", "content": prompts.ACKNOWLEDGEMENT}
                    )
                encoded.append(part)
        body["messages"] = encoded
        return body

    def gather(self, body: Json, event: Json) -> str | None:
        if event.get("usage") is not None:
            body["usage"] = event["usage"]
        piece = at(event, "choices", 0)
        if piece is None:
            return ""
        [choice] = body.setdefault("choices", [{"message": {}}])
        if reason := str_of(at(piece, "finish_reason")):
            choice["finish_reason"] = reason
        delta = fields_of(at(piece, "delta"))
        _extend_message(choice["message"], delta)
        return _text_of(delta.get("content"))

    def is_whole(self, body: Json) -> bool:
        return at(body, "choices", 0, "finish_reason") is not None

    def decode(self, body: Json, allowance: int) -> Response | None:
        message = at(body, "choices", 0, "message")
        sent = items_of(at(message, "tool_calls"))
        objects = [message, *(at(call, "function") for call in sent)]
        if not all(isinstance(it, dict) for it in objects):
            return None
        calls = tuple(map(_decode_call, sent))
        usage = openai_usage(body.get("usage"), "prompt_tokens", "completion_tokens")

        reason = str_of(at(body, "choices", 0, "finish_reason"))
        if refusal := str_of(message.get("refusal")):
            reason = f"refusal: {refusal}"
        elif reason in ("", "eos", "eos_token"):
            reason = "stop"
        stop = STOPS.get(reason, "unusable")
        # Some servers label a truncated call as a finished one.
        if stop == "complete" and calls and usage and usage.output_tokens >= allowance:
            stop = "cut_off"
        text = _text_of(message.get("content"))
        return Response(Reply(text, calls, stop, reason, message), usage)


def _encode_tool(tool: Json) -> Json:
    function = {
        "name": tool["name"],
        "description": tool["description"],
        "parameters": tool["input_schema"],
    }
    return {"type": "function", "function": function}


@once_per_message
def _encode_message(message: Message) -> list[Json]:
    if isinstance(message, Reply):
        return [_encode_reply(message)]
    encoded = [
        {"role": "tool", "tool_call_id": result.wire_id, "content": result.labelled()}
        for result in message.results
    ]
    if message.texts:
        encoded.append({"role": "user", "content": "\n\n".join(message.texts)})
    return encoded


def _encode_reply(reply: Reply) -> Json:
    raw = reply.raw if isinstance(reply.raw, dict) else {"content": reply.text}
    message = {**raw, "role": "assistant"}
    # An empty list is refused on the way back.
    sent = message.pop("tool_calls", None)
    if reply.calls:
        calls = enumerate(reply.calls)
        message["tool_calls"] = [
            _encode_call(it, at(sent, index)) for index, it in calls
        ]
    return message


def _encode_call(call: Call, sent: object) -> Json:
    function = fields_of(at(sent, "function"))
    arguments = restore_arguments(function.get("arguments"), call.arguments)
    encoded = {**fields_of(sent), "id": call.wire_id, "type": "function"}
    encoded["function"] = {**function, "name": call.name, "arguments": arguments}
    encoded.pop("index", None)
    return encoded


def _extend_message(message: Json, delta: Json) -> None:
    """Fields that we do not know are kept too, as they may sign the thinking."""
    for name, value in delta.items():
        if value is None:
            message.setdefault(name, None)
        elif name in TEXT_FIELDS:
            append(message, name, _text_of(value))
        elif not isinstance(value, list):
            message[name] = value
        elif name == "tool_calls":
            for piece in value:
                _extend_calls(list_in(message, name), fields_of(piece))
        else:
            list_in(message, name).extend(value)


def _extend_calls(calls: list[Any], piece: Json) -> None:
    # Some servers give every call the same index, or none, so a new id begins one too.
    index, wire_id = piece.get("index"), str_of(piece.get("id"))
    same = (it for it in reversed(calls) if it.get("index") == index)
    call = next((it for it in same if not wire_id or it.get("id") == wire_id), None)
    if call is None:
        call = {"function": {"arguments": ""}}
        calls.append(call)
    for name, value in piece.items():
        if name != "function" and value not in (None, ""):
            call[name] = value
    function, told = call["function"], fields_of(piece.get("function"))
    if told.get("name") not in (None, ""):
        function["name"] = told["name"]
    if isinstance(arguments := told.get("arguments"), str):
        append(function, "arguments", arguments)
    elif arguments is not None:
        function["arguments"] = arguments


def _text_of(content: object) -> str:
    """Content is a text, or a list of parts."""
    if isinstance(content, list):
        return "".join(str_of(at(part, "text")) for part in content)
    return str_of(content)


def _decode_call(call: Json) -> Call:
    function = call["function"]
    arguments = parse_arguments(function.get("arguments"))
    return Call.new(str_of(call.get("id")), str_of(function.get("name")), arguments)
