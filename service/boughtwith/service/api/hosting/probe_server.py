"""`/healthz` and `/metrics` for the roles that have no API, from a thread beside their loop."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException
from prometheus_client import ProcessCollector
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from boughtwith.service.api.hosting.server import serving_in_thread
from boughtwith.service.api.refusals import refusal
from boughtwith.service.api.tokens import MetricsReaders
from boughtwith.service.settings import Settings
from boughtwith.service.status.heartbeat import Heartbeat
from boughtwith.service.status.metrics.exposition import exposition


@contextmanager
def serving_probes(
    listener: socket.socket, settings: Settings, role: str, heartbeat: Heartbeat
) -> Iterator[None]:
    readers = MetricsReaders(settings)
    process = ProcessCollector("boughtwith", registry=None)

    async def health(_: Request) -> Response:
        if cause := heartbeat.why_stuck() or heartbeat.why_failing():
            return JSONResponse({"detail": cause}, 503)
        return JSONResponse({"status": "ok"})

    async def metrics(request: Request) -> Response:
        try:
            in_full = readers.admit(request)
        except HTTPException as error:
            return refusal(error)
        figures = [*heartbeat.collect(), *(process.collect() if in_full else ())]
        return exposition(role, figures, in_full=in_full)

    app = Starlette(routes=[Route("/healthz", health), Route("/metrics", metrics)])
    with serving_in_thread(app, listener):
        yield
