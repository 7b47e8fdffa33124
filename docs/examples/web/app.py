"""Runs the suites of several workspaces from a web application. It has no sign-in.

WORKSPACES=shop:helpdesk uvicorn app:app
curl -N -X POST localhost:8000/shop/suites/returns
curl -X DELETE localhost:8000/runs/ID
"""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path

from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import markscheme as ms

folders = [Path(folder).resolve() for folder in os.environ.get("WORKSPACES", ".").split(":")]
kernels = {folder.name: ms.Kernel(workspace=folder) for folder in folders}
stops: dict[str, asyncio.Event] = {}


async def start(request: Request) -> Response:
    kernel, suite = kernels.get(request.path_params["workspace"]), request.path_params["suite"]
    if kernel is None or suite not in kernel.suite_names():  # `stream` would take a path too
        raise HTTPException(404)
    stop = asyncio.Event()
    events = kernel.stream(suite, stop=stop)
    try:
        started = await anext(events)  # a refusal comes here, while it can still be a status
    except ms.MarkschemeError as error:
        return JSONResponse({"message": error.message, "problems": ms.to_data(error.problems)}, 422)

    async def messages() -> AsyncIterator[dict[str, str]]:
        stops[started.run] = stop
        try:
            async with aclosing(events):  # stops the run if the client or the server leaves
                yield as_message(started)
                async for event in events:
                    yield as_message(event)
        finally:
            del stops[started.run]

    return EventSourceResponse(messages())


async def cancel(request: Request) -> Response:
    if (stop := stops.get(request.path_params["run"])) is None:
        raise HTTPException(404)
    stop.set()
    return Response(status_code=202)


def as_message(event: ms.Event) -> dict[str, str]:
    return {"event": type(event).__name__, "data": json.dumps(ms.to_data(event))}


app = Starlette(
    routes=[
        Route("/{workspace}/suites/{suite}", start, methods=["POST"]),
        Route("/runs/{run}", cancel, methods=["DELETE"]),
    ]
)
