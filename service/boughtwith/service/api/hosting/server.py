"""Runs the API under uvicorn."""

import contextlib
import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from boughtwith.service.allocator import keep_trimming
from boughtwith.service.api.hosting.protocol import BoundedProtocol
from boughtwith.service.api.hosting.sockets import listen
from boughtwith.service.api.tokens import Tokens
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.settings import Settings
from boughtwith.service.status.logging import start_logging
from boughtwith.service.status.metrics.traffic import shared_between_workers
from boughtwith.service.store.connection import Store

UVICORN_OPTIONS: dict[str, Any] = {
    "log_config": None,
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,
    "http": BoundedProtocol,
    "ws": "none",
    "timeout_keep_alive": limits.IDLE_SECONDS,
    "timeout_graceful_shutdown": 12,
    # A worker answers no check until it has loaded its libraries, which is slow on a busy machine.
    "timeout_worker_healthcheck": 60,
}


def serve(settings: Settings) -> None:
    _check(settings)
    # Once it has drained, uvicorn raises the signal again for the handler that it found.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    with listen(settings.host, settings.port) as listener:
        start = partial(_start_worker, settings)
        config = uvicorn.Config(start, factory=True, workers=settings.workers, **UVICORN_OPTIONS)
        if settings.workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            with shared_between_workers(settings.host, settings.port):
                Multiprocess(config, sockets=[listener]).run()


@contextlib.contextmanager
def serving_in_thread(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    """For a small application beside a process's own work."""
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", workers=1, **UVICORN_OPTIONS))
    thread = threading.Thread(target=server.run, args=[[listener]], name="http")
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


def _start_worker(settings: Settings) -> ASGIApp:
    from boughtwith.service.api.app import create_app  # Only workers need the kernels.

    start_logging(settings, "api")
    keep_trimming()
    app = create_app(settings)
    gc.freeze()  # A full collection would otherwise stop requests while it walks the libraries.
    # A catalogue request's objects then end before a collection counts them as long-lived. Too
    # many of those start a full one, which stops requests for 150 ms at 200,000 products.
    gc.set_threshold(20_000)
    sys.setswitchinterval(0.001)  # The longest that a request waits for another thread's Python.
    return app


def _check(settings: Settings) -> None:
    Tokens(settings)
    # If Redis is away, the workers check it when it comes back, and are not ready until then.
    with contextlib.closing(Store(settings)) as store, contextlib.suppress(UnavailableError):
        store.check()
