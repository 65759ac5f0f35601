"""Anthropic's Messages protocol."""

import anthropic
import httpx2

from ..ledger import Usage
from ..settings import Settings
from ..text import Json
from .replies import CallReader, read_usage, unreadable
from .transport import NO_KEY, Transport
from .types import Model, Reply, Request, Stop, UserMessage

# Any other reason is a failure: refusal, model_context_window_exceeded,
# schema_enforcement_failed, and those that are yet to be added.
STOPS: dict[str, Stop] = {
    "end_turn": "done",
    "stop_sequence": "done",
    "tool_use": "done",
    "pause_turn": "paused",
    "max_tokens": "cut-off",
}
CACHE_FIELDS = ("cache_creation_input_tokens", "cache_read_input_tokens")


def connect(
    name: str, key: str | None, settings: Settings, http: httpx2.AsyncClient
) -> Model:
    client = anthropic.AsyncAnthropic(
        api_key=key or NO_KEY,
        base_url=settings.base_url or "https://api.anthropic.com",
        max_retries=0,
        open_telemetry=False,
        http_client=http,
    )

    async def post(content: bytes) -> httpx2.Response:
        return await client.post(
            "/v1/messages",
            content=content,
            cast_to=httpx2.Response,
            options={"headers": {} if key else {"Authorization": anthropic.omit}},
        )

    seconds = settings.request_timeout_seconds
    return AnthropicMessages(name, Transport(post, anthropic.APIError, seconds))


class AnthropicMessages(Model):
    def __init__(self, name: str, transport: Transport) -> None:
        self._name = name
        self._transport = transport

    def encode_user(self, message: UserMessage) -> list[Json]:
        blocks: list[Json] = [
            {
                "type": "tool_result",
                "tool_use_id": result.call_id,
                "content": result.text,
                "is_error": result.is_error,
            }
            for result in message.results
        ]
        if message.text:
            blocks.append({"type": "text", "text": message.text})
        return [{"role": "user", "content": blocks}]

    def body(self, request: Request) -> Json:
        # The mark caches all that comes before it, which includes the tools.
        mark = {"type": "ephemeral"}
        body = {
            "model": self._name,
            "max_tokens": request.allowance,
            "system": [{"type": "text", "text": request.system, "cache_control": mark}],
            "messages": self.encode(*request.messages),
        }
        if request.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.schema}
                for t in request.tools
            ]
        return body

    async def complete(self, request: Request) -> Reply:
        response = await self._transport.send(self.body(request))
        if not isinstance(content := response.get("content"), list):
            raise unreadable()
        reason = str(response.get("stop_reason"))
        stop = STOPS.get(reason, "failed")
        reader = CallReader(request, cut_off=stop == "cut-off")
        text, blocks = "", []
        for block in content:
            match block:
                case {"type": "text", "text": str(piece)}:
                    text += piece
                    # The API sends blank text blocks, but does not take them back.
                    if piece.strip():
                        blocks.append(block)
                case {"type": "tool_use"}:
                    call = reader.read(*map(block.get, ("id", "name", "input")))
                    sound = {"id": call.id, "name": call.name, "input": call.arguments}
                    blocks.append(block | sound)
                case {"type": str()}:
                    blocks.append(block)  # thinking is signed, so it stays as it is
                case _:
                    raise unreadable()
        return Reply(
            text="" if reason == "schema_enforcement_failed" else text,
            calls=reader.calls,
            stop=stop,
            stop_reason=reason,
            usage=_usage(response.get("usage")),
            wire={"role": "assistant", "content": blocks},
        )


def _usage(usage: object) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    # `input_tokens` leaves out what was read from or written to the cache.
    cached = [usage[field] for field in CACHE_FIELDS if usage.get(field) is not None]
    return read_usage([usage.get("input_tokens"), *cached], usage.get("output_tokens"))
