from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ValidationError, field_validator
from starlette.requests import ClientDisconnect

from ..agent.text import Json, list_problems
from .guard import admit
from .runs import ClosedError, QueueFullError, Runs
from .settings import ServiceSettings
from .store import Store


class NewRun(BaseModel, extra="forbid"):
    goal: str

    @field_validator("goal")
    @classmethod
    def _is_not_blank(cls, goal: str) -> str:
        if not goal.strip():
            raise ValueError("must not be blank")
        return goal


# The body is read by hand, to bound its size, so the API docs need telling.
NEW_RUN_CONTENT = {"application/json": {"schema": NewRun.model_json_schema()}}
NEW_RUN_DOCS = {"requestBody": {"required": True, "content": NEW_RUN_CONTENT}}


def run_routes(runs: Runs, store: Store, settings: ServiceSettings) -> APIRouter:
    async def guard(request: Request) -> None:
        admit(request, settings)

    router = APIRouter(prefix="/runs", dependencies=[Depends(guard)])

    @router.post("", status_code=202, openapi_extra=NEW_RUN_DOCS)
    async def start_run(request: Request) -> Json:
        body = await _read_new_run(request, settings.body_limit_bytes)
        try:
            return {"run_id": runs.submit(body.goal), "status": "queued"}
        except QueueFullError:
            raise HTTPException(429, "the queue is full") from None
        except ClosedError:
            raise HTTPException(503, "the service is stopping") from None

    @router.get("/{run_id}")
    async def get_run(run_id: str) -> Json:
        if (record := store.get(run_id)) is None:
            raise HTTPException(404, "there is no such run")
        return record

    @router.delete("/{run_id}")
    async def cancel_run(run_id: str, response: Response) -> Json:
        response.status_code = 202 if runs.cancel(run_id) else 200
        return await get_run(run_id)

    @router.get("/{run_id}/events")
    async def follow_run(run_id: str) -> StreamingResponse:
        await get_run(run_id)
        return StreamingResponse(
            runs.follow(run_id),
            media_type="text/event-stream",
            headers={"Cache-Control": "no-store"},
        )

    return router


async def _read_new_run(request: Request, limit: int) -> NewRun:
    media_type, _, _ = request.headers.get("content-type", "").partition(";")
    if media_type.strip().lower() != "application/json":
        raise HTTPException(415, "the body must be application/json")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"the body is larger than {limit} bytes")
        return NewRun.model_validate_json(body)
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    except ValidationError as error:
        raise HTTPException(400, list_problems(error)) from None
