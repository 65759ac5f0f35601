"""The routes that `openapi.json` describes."""

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from ..agent import Run, Verdict
from ..agent.store import Conflict, Invalid, NotFound, QueueFull, StoreError
from ..agent.text import to_json
from ..agent_cli.output import note
from . import events, guard, openapi, requests
from .runs import Runs

# The page carries the rest of its policy itself.
CONSOLE_HEADERS = {
    "content-security-policy": "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
}
# A proxy must pass events on as they come.
STREAM_HEADERS = {"cache-control": "no-store", "x-accel-buffering": "no"}
STATUSES: dict[type[Exception], int] = {
    Invalid: 400,
    NotFound: 404,
    Conflict: 409,
    QueueFull: 429,
}


def add_routes(app: FastAPI, runs: Runs) -> None:
    parts, body_limit = runs.engines.parts, runs.settings.body_limit_bytes
    description = openapi.document(parts.result_type)

    async def admit(request: Request) -> None:
        guard.admit(request, runs.settings)

    async def outcome(run_id: str, status: int) -> Response:
        return _json((await runs.outcome(run_id)).model_dump(), status)

    router = APIRouter(dependencies=[Depends(admit)])

    @router.post("/runs")
    async def submit(request: Request) -> Response:
        body = await requests.read_body(request, requests.Submission, body_limit)
        key = requests.idempotency_key(request)
        new = Run(after=body.after, account=body.account)
        run_id, status = await runs.submit(body.goal, new, key)
        return _json({"run_id": run_id, "status": status}, 202)

    @router.get("/runs")
    async def list_runs(request: Request) -> Response:
        size, before = requests.page_size(request), requests.cursor(request, "before")
        return _json((await runs.reader.runs(size, before)).to_json())

    @router.get("/runs/{run_id}")
    async def show(run_id: str) -> Response:
        return await outcome(run_id, 200)

    @router.delete("/runs/{run_id}")
    async def cancel(run_id: str) -> Response:
        return await outcome(run_id, 202 if await runs.cancel(run_id) else 200)

    @router.post("/runs/{run_id}/approvals/{call_id}")
    async def decide(run_id: str, call_id: str, request: Request) -> Response:
        body = await requests.read_body(request, requests.Approval, body_limit)
        await runs.decide(run_id, call_id, Verdict(body.approve, body.reason))
        return await outcome(run_id, 202)

    @router.get("/runs/{run_id}/journal")
    async def journal(run_id: str, request: Request) -> Response:
        after = requests.cursor(request, "after") or 0
        run, records = await runs.reader.journal(run_id, after)
        return _json(run.with_journal(records))

    @router.get("/runs/{run_id}/events")
    async def follow(run_id: str, request: Request) -> Response:
        after = requests.last_event_id(request)
        whole = requests.flag(request, "journal")
        await runs.reader.run(run_id)
        stream = events.follow(runs, run_id, after, whole_journal=whole)
        return StreamingResponse(stream, 200, STREAM_HEADERS, "text/event-stream")

    @router.get("/spend")
    async def spend() -> Response:
        limits = await runs.engines.store.spending(parts.settings.shared_limits)
        return _json({"limits": [limit.to_json() for limit in limits]})

    @router.get("/openapi.json")
    async def describe() -> Response:
        return _json(description)

    # The page is empty, and asks for the token itself.
    @app.get("/console")
    async def console() -> Response:
        if parts.page is None:
            raise HTTPException(404, "this project has no console")
        return HTMLResponse(parts.page(None), headers=CONSOLE_HEADERS)

    app.include_router(router)
    for kind in (*STATUSES, StoreError):
        app.add_exception_handler(kind, _refusal)


async def _refusal(request: Request, error: Exception) -> Response:
    """Why the store said no. Its own fault is logged, and the caller may try again."""
    if status := STATUSES.get(type(error)):
        return _json({"error": str(error)}, status)
    note(f"error: {error}")
    return _json({"error": "the store cannot be used now"}, 503)


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, media_type="application/json")
