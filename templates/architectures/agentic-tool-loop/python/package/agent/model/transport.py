"""One attempt over HTTP, at the server of the request's role."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import httpcore2

from ..constants import ERROR_CHARS
from ..endpoints import Api, Endpoint
from ..environment import SettingsError, variable
from ..secrets import Secrets
from ..settings import Settings
from ..text import Json, clip, json_utf8
from .anthropic import Anthropic
from .chat_completions import ChatCompletions
from .client import client_for, headers_for, web_address
from .dialect import Dialect
from .failure import CONNECTION_ERRORS, broken_connection, refusal, unreadable
from .protocol import Protocol
from .responses import Responses
from .stream import Body
from .types import ModelError, OnText, Request, Response

PROTOCOLS: dict[Api, Protocol] = {
    "Messages": Anthropic(),
    "ChatCompletions": ChatCompletions(),
    "Responses": Responses(),
}


class Route(NamedTuple):
    endpoint: Endpoint
    protocol: Protocol
    url: httpcore2.URL
    headers: list[tuple[bytes, bytes]]
    client: httpcore2.AsyncConnectionPool

    @property
    def dialect_key(self) -> tuple[str, str]:
        return self.endpoint.url, self.endpoint.model


class HttpModel:
    def __init__(self, settings: Settings, endpoints: Mapping[str, Endpoint]) -> None:
        """Check every role now, so that a run cannot fail on one halfway."""
        self._settings = settings
        self._secrets = Secrets(settings.environment)
        # By the server's URL.
        self._clients: dict[str, httpcore2.AsyncConnectionPool] = {}
        self._dialects: dict[tuple[str, str], Dialect] = defaultdict(Dialect)
        self._routes = {role: self._route(role, it) for role, it in endpoints.items()}

    async def send(self, request: Request, on_text: OnText) -> Response:
        try:
            return await self._attempt(request, on_text)
        except CONNECTION_ERRORS as cause:
            error = broken_connection(cause)
        except ModelError as failure:
            error = failure
        raise ModelError(self._scrub(error.message), error.retry, error.billed)

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    def _route(self, role: str, endpoint: Endpoint) -> Route:
        if endpoint.missing_key:
            raise SettingsError(
                f"no API key for {role}: set {endpoint.missing_key}, or try --offline"
            )
        protocol = PROTOCOLS[endpoint.api]
        url = web_address(endpoint.url + protocol.path)
        if url is None:
            raise SettingsError(f"{endpoint.url_variable} must be an http or https URL")
        headers = headers_for(url) | dict(protocol.headers)
        headers |= {"content-type": "application/json", "accept": "*/*"}
        if endpoint.key:
            headers["authorization"] = f"Bearer {endpoint.key}"
            # However short it is: servers echo keys in their errors.
            self._secrets.add(endpoint.key)
        if endpoint.url not in self._clients:
            self._clients[endpoint.url] = client_for(url, self._settings.environment)
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        client = self._clients[endpoint.url]
        return Route(endpoint, protocol, httpcore2.URL(url.geturl()), encoded, client)

    async def _attempt(self, request: Request, on_text: OnText) -> Response:
        route = self._routes.get(request.role)
        if route is None:
            error = f"no model was set up for the role {request.role}"
            raise ModelError.free(error, "never")
        body = await self._post(route, request, on_text)
        response = route.protocol.decode(body, request.allowance)
        if response is None:
            raise unreadable()
        reply, usage = response
        # No request is free and no reply is made of nothing, so such a count is void.
        if usage and not (
            usage.input_tokens and (usage.output_tokens or reply.is_empty)
        ):
            usage = None
        return Response(
            replace(reply, stop_reason=self._scrub(reply.stop_reason)), usage
        )

    async def _post(self, route: Route, request: Request, on_text: OnText) -> Json:
        dialect = self._dialects[route.dialect_key]
        sent = json_utf8(route.protocol.encode(request, route.endpoint.effort, dialect))
        refused, text = None, ""
        try:
            async with (
                asyncio.timeout(self._settings.request_timeout_seconds),
                route.client.stream(
                    "POST", route.url, headers=route.headers, content=sent
                ) as answer,
            ):
                headers = _headers_of(answer)
                body = Body(answer.aiter_stream(), headers.get("content-type", ""))
                if 200 <= answer.status < 300:
                    return await body.json(route.protocol, on_text)
                refused = answer.status
                with suppress(ModelError):
                    text = await body.text()
        except CONNECTION_ERRORS:
            # A refusal stays one, even if its reason is lost.
            if refused is None:
                raise
        assert refused is not None
        raise self._learn(
            refusal(refused, headers, text), refused, text, route, dialect
        )

    def _learn(
        self, error: ModelError, status: int, body: str, route: Route, sent_in: Dialect
    ) -> ModelError:
        """Take from a refusal what it says of the server's dialect."""
        is_about_fields = status in (400, 422) and error.retry == "never"
        if route.endpoint.api != "ChatCompletions" or not is_about_fields:
            return error
        body, key = body.lower(), route.dialect_key
        if sent_in.after(body) != sent_in:
            self._dialects[key] = self._dialects[key].after(body)
            error.retry = "reworded"
        elif "reasoning_effort" in body:
            provider, effort = (
                variable("AGENT_PROVIDER"),
                variable("AGENT_EFFORT_DEFAULT"),
            )
            advice = f"set {provider} to openai-responses, or change {effort}"
            error.message = f"{advice}: {error.message}"
        return error

    def _scrub(self, message: str) -> str:
        return clip(self._secrets.hide(message), ERROR_CHARS)


def _headers_of(answer: httpcore2.Response) -> dict[str, str]:
    return {name.decode().lower(): it.decode("latin-1") for name, it in answer.headers}
