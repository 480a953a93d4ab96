"""The routes, the pages, and one shape for every error."""

from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from edgeiris.errors import EdgeIrisError, StorageError
from edgeiris_device.config.web import WebConfig
from edgeiris_device.daemon.control import NoDaemon
from edgeiris_device.settings import explain
from edgeiris_device.web.api import (
    accounts,
    camera,
    conflicts,
    doors,
    enrolment,
    events,
    health,
    joining,
    people,
    session,
    site,
    staff_list,
)
from edgeiris_device.web.api.bodies import Problem
from edgeiris_device.web.callers import brings_a_file
from edgeiris_device.web.guard import Guard
from edgeiris_device.web.terminal import Terminal

_STATIC = Path(__file__).parent / "static"
_ROUTES = (
    session,
    enrolment,
    camera,
    people,
    staff_list,
    conflicts,
    site,
    doors,
    events,
    health,
    joining,
    accounts,
)


def build_app(config: WebConfig, home: Path, key_file: Path | None) -> Guard:
    app = FastAPI(
        title="edgeiris",
        version="1",
        description="One iris terminal. Send a token as `Authorization: Bearer`, or log in for a session cookie.",
        docs_url=None,  # those pages load scripts from elsewhere
        redoc_url=None,
        responses={status: {"model": Problem, "description": "What is wrong."} for status in ("4XX", 503)},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.terminal = Terminal(config, home, key_file)
    for routes in _ROUTES:
        app.include_router(routes.router)
    for kind in (EdgeIrisError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explained)
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.add_route("/door", lambda _: FileResponse(_STATIC / "door.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    return Guard(app, partial(brings_a_file, app.state.terminal))


async def _explained(request: Request, error: Exception) -> JSONResponse:
    status, message, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        problem: dict[str, Any] = dict(error.errors()[0])
        if problem["type"] == "json_invalid" or isinstance(problem.get("input"), bytes):
            message = "the body is not JSON; send it with Content-Type: application/json"
        else:
            secret = problem["loc"][-1] in ("password", "old", "new")
            message = explain(problem | {"loc": problem["loc"][1:]} | ({"input": "that"} if secret else {}), {})
        status = 422
    elif isinstance(error, NoDaemon | StorageError):
        status = 503
    return JSONResponse({"error": message[:1000].encode(errors="replace").decode()}, status, headers)
