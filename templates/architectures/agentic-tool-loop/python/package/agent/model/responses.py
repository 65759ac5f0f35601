"""OpenAI's Responses protocol, used so that the server keeps nothing."""

from ..messages import Call, Message, Reply, Stop
from ..text import Json
from .dialect import Dialect
from .protocol import (
    Protocol,
    at,
    items_of,
    list_in,
    once_per_message,
    openai_usage,
    parse_arguments,
    restore_arguments,
    str_of,
)
from .types import Request, Response

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
STOPS: dict[str, Stop] = {"completed": "complete", "max_output_tokens": "cut_off"}


class Responses(Protocol):
    path = "/responses"

    def encode(self, request: Request, effort: str | None, dialect: Dialect) -> Json:
        preamble, messages = (
            request.conversation.preamble,
            request.conversation.messages,
        )
        body: Json = {
            "model": preamble.model,
            "instructions": preamble.system,
            "max_output_tokens": request.allowance,
            "stream": True,
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        if effort:
            body["reasoning"] = {"effort": effort}
        if preamble.tools:
            body["tools"] = list(map(_encode_tool, preamble.tools))
        body["input"] = [item for it in messages for item in _encode_message(it)]
        return body

    def gather(self, body: Json, event: Json) -> str | None:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            return str_of(event.get("delta"))
        if kind == "response.output_item.done":
            list_in(body, "output").append(event.get("item"))
        elif kind in LAST_EVENTS and isinstance(whole := event.get("response"), dict):
            # Some servers do not repeat the items at the end.
            output = items_of(whole.get("output")) or list_in(body, "output")
            body.update(whole, output=output)
            return None
        return ""

    def decode(self, body: Json, allowance: int) -> Response | None:
        if not isinstance(items := body.get("output"), list):
            return None
        messages = [item for item in items if at(item, "type") == "message"]
        parts = [part for it in messages for part in items_of(it.get("content"))]
        calls = [_decode_call(it) for it in items if at(it, "type") == "function_call"]
        usage = openai_usage(body.get("usage"), "input_tokens", "output_tokens")

        def joined(field: str) -> str:
            return "".join(str_of(at(part, field)) for part in parts)

        reason = str_of(at(body, "incomplete_details", "reason") or body.get("status"))
        if refusal := joined("refusal"):
            reason = f"refusal: {refusal}"
        stop = STOPS.get(reason, "unusable")
        # llama.cpp labels a truncated response as a finished one.
        if stop == "complete" and usage and usage.output_tokens >= allowance:
            stop = "cut_off"
        return Response(Reply(joined("text"), tuple(calls), stop, reason, items), usage)


def _encode_tool(tool: Json) -> Json:
    return {
        "type": "function",
        "name": tool["name"],
        "description": tool["description"],
        "parameters": tool["input_schema"],
        # Strict schemas can have no optional field.
        "strict": False,
    }


@once_per_message
def _encode_message(message: Message) -> list[Json]:
    if isinstance(message, Reply):
        return _encode_reply(message)
    items = [
        {"type": "function_call_output", "call_id": it.wire_id, "output": it.labelled()}
        for it in message.results
    ]
    if message.texts:
        items.append({"role": "user", "content": "\n\n".join(message.texts)})
    return items


def _encode_reply(reply: Reply) -> list[Json]:
    items = items_of(reply.raw)
    if not items:
        said: Json = {"type": "message", "role": "assistant", "content": reply.text}
        items = [said] if reply.text.strip() else []
        items += [{"type": "function_call"}] * len(reply.calls)
    calls, encoded = iter(reply.calls), []
    for item in items:
        if at(item, "type") == "function_call" and (call := next(calls, None)):
            arguments = restore_arguments(item.get("arguments"), call.arguments)
            item = {
                **item,
                "call_id": call.wire_id,
                "name": call.name,
                "arguments": arguments,
            }
        encoded.append(item)
    return encoded


def _decode_call(item: Json) -> Call:
    arguments = parse_arguments(item.get("arguments"))
    return Call.new(str_of(item.get("call_id")), str_of(item.get("name")), arguments)
