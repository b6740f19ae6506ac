import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
from fastapi import FastAPI

from boughtwith.service.api.hosting import server
from boughtwith.service.api.hosting.sockets import listen
from boughtwith.service.api.routes.recommendations import Front


def test_a_request_that_outlasts_the_shutdown_is_told_to_try_again(monkeypatch):
    api, arrived = FastAPI(), Event()

    @api.post("/v1/events")
    async def wait_for_a_log_that_hangs():
        arrived.set()
        await asyncio.Event().wait()

    monkeypatch.setitem(server.UVICORN_OPTIONS, "timeout_graceful_shutdown", 0.05)
    with listen("127.0.0.1", 0) as listener, ThreadPoolExecutor(1) as thread:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1/events"
        with server.serving_in_thread(Front(api), listener):
            sending = thread.submit(httpx.post, url, timeout=60, trust_env=False)
            assert arrived.wait(60)
        answer = sending.result()
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "2")
    assert "shut down" in answer.json()["detail"]
