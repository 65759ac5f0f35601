"""The Chat Completions protocol, of OpenAI and of the servers that copy it."""

import httpx2
import openai

from ..ledger import Usage
from ..settings import Settings
from ..text import Json, from_json, to_json
from .replies import CallReader, read_usage, unreadable
from .transport import NO_KEY, Transport
from .types import Model, ModelError, Reply, Request, Stop, UserMessage

# Any other reason is a failure, such as content_filter.
STOPS: dict[str, Stop] = {"stop": "done", "tool_calls": "done", "length": "cut-off"}


def connect(
    name: str, key: str | None, settings: Settings, http: httpx2.AsyncClient
) -> Model:
    client = openai.AsyncOpenAI(
        api_key=key or NO_KEY,
        base_url=settings.base_url or "https://api.openai.com/v1",
        max_retries=0,
        http_client=http,
    )

    async def post(content: bytes) -> httpx2.Response:
        return await client.post(
            "/chat/completions",
            content=content,
            cast_to=httpx2.Response,
            options={"headers": {} if key else {"Authorization": openai.omit}},
        )

    seconds = settings.request_timeout_seconds
    return ChatCompletions(name, Transport(post, openai.APIError, seconds))


class ChatCompletions(Model):
    def __init__(self, name: str, transport: Transport) -> None:
        self._name = name
        self._transport = transport
        self._cap_field = "max_completion_tokens"
        self._extra_fields: Json = {}

    def encode_user(self, message: UserMessage) -> list[Json]:
        wire = [
            {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
            for result in message.results
        ]
        if message.text:
            wire.append({"role": "user", "content": message.text})
        return wire

    def body(self, request: Request) -> Json:
        system = {"role": "system", "content": request.system}
        body = {
            "model": self._name,
            self._cap_field: request.allowance,
            "messages": [system, *self.encode(*request.messages)],
            **self._extra_fields,
        }
        if request.tools:
            functions = [
                {"name": t.name, "description": t.description, "parameters": t.schema}
                for t in request.tools
            ]
            body["tools"] = [{"type": "function", "function": f} for f in functions]
        return body

    async def complete(self, request: Request) -> Reply:
        body = self.body(request)
        try:
            response = await self._transport.send(body)
        except ModelError as error:
            error.request_was_adapted = self._adapt(body, error)
            raise
        match response:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                reason = str(choice.get("finish_reason"))
                return _reply(request, message, reason, _usage(response.get("usage")))
        raise unreadable()

    def _adapt(self, sent: Json, error: ModelError) -> bool:
        """Learn from a refusal that names a field. Servers differ on these two."""
        cap, effort = "max_completion_tokens", "reasoning_effort"
        if error.status in (400, 422) and cap in sent and cap in str(error):
            self._cap_field = "max_tokens"
            return True
        if error.status == 400 and effort not in sent and effort in str(error):
            self._extra_fields[effort] = "none"
            return True
        return False


def _reply(request: Request, message: Json, reason: str, usage: Usage | None) -> Reply:
    raw_calls = message.get("tool_calls") or []
    if not isinstance(raw_calls, list):
        raise unreadable()
    text = _text(message.get("content"))
    stop = STOPS.get(reason, "failed")
    if refusal := _text(message.get("refusal")):
        text, stop, reason = text or refusal, "failed", "refusal"
    # Some servers label a call that they cut off like one that is whole.
    spent_all = usage is not None and usage.output_tokens >= request.allowance
    if stop == "done" and raw_calls and spent_all:
        stop = "cut-off"

    reader = CallReader(request, cut_off=stop == "cut-off")
    wire = message | {"role": "assistant"}
    if raw_calls:
        wire["tool_calls"] = [_read_call(raw, reader) for raw in raw_calls]
    else:
        wire.pop("tool_calls", None)  # an empty list is refused
    return Reply(
        text=text,
        calls=reader.calls,
        stop=stop,
        stop_reason=reason,
        usage=usage,
        wire=wire,
    )


def _read_call(raw: object, reader: CallReader) -> Json:
    """Hand a call to `reader`, and return it as it goes back to the server."""
    if not isinstance(raw, dict) or not isinstance(raw.get("function"), dict):
        raise unreadable()
    function = raw["function"]
    written = function.get("arguments")
    try:
        parsed = from_json(written or "{}") if isinstance(written, str) else written
    except ValueError:
        parsed = None
    call = reader.read(raw.get("id"), function.get("name"), parsed)
    if call.problem or not (written and isinstance(written, str)):
        written = to_json(call.arguments).decode()
    function = function | {"name": call.name, "arguments": written}
    return raw | {"id": call.id, "type": "function", "function": function}


def _text(content: object) -> str:
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case list(parts):
            return "".join(map(_text, parts))
    return ""


def _usage(usage: object) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    # Cached and reasoning tokens are already part of these two.
    return read_usage([usage.get("prompt_tokens")], usage.get("completion_tokens"))
