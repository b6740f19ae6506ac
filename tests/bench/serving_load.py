"""Servers on one core, and wrk on another."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import httpx

from boughtwith.service.programs import find_program
from tests.servers.process import HOST, START_SECONDS, free_port
from tests.waiting import eventually

PATH, CONNECTIONS = "/v1/recommendations", 32
SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
ADMIN, SECRET = {"Authorization": "Bearer admin"}, "a secret for benchmarks"
_LONGEST_RUN = "60s"


class Result(NamedTuple):
    rate: float
    p99_ms: float


@contextmanager
def server(module, *arguments, **variables):
    """A client of the server that the module runs."""
    port = free_port()
    command = ["taskset", "-c", SERVER_CORE, sys.executable, "-m", module, *arguments]
    environment = os.environ | variables | {"BOUGHTWITH_PORT": str(port)}
    with (
        subprocess.Popen(map(str, command), env=environment) as process,
        httpx.Client(base_url=f"http://{HOST}:{port}", trust_env=False, timeout=60) as http,
    ):

        def answers():
            assert process.poll() is None
            with suppress(httpx.ConnectError):
                return http.get("/readyz").status_code != 503

        try:
            eventually(answers, START_SECONDS)
            yield http
        finally:
            process.terminate()


def api(redis_url):
    settings = {"REDIS_URL": redis_url, "CUSTOMER_SECRET": SECRET}
    settings |= {"ADMIN_TOKEN": "admin", "INGEST_TOKEN": "ingest"}
    variables = {f"BOUGHTWITH_{name}": value for name, value in settings.items()}
    return server("boughtwith.service", "run", "api", **variables)


def posts(carts, **options):
    return [f"{PATH}\t{json.dumps({'items': cart, **options})}" for cart in carts]


def batches(carts, size):
    groups = (carts[start : start + size] for start in range(0, len(carts) - size + 1, size))
    bodies = ({"carts": [{"items": cart} for cart in group]} for group in groups)
    return [f"{PATH}/batch\t{json.dumps(body)}" for body in bodies]


def gets(carts):
    return [f"{PATH}?{urlencode({'item': cart}, doseq=True)}\t" for cart in carts]


def load(http, requests, seconds=0, during=lambda: None, connections=CONNECTIONS, may_fail=False):
    """Keeps every connection busy for some seconds, and then until `during` returns."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(*requests, sep="\n", file=file, flush=True)
        command = [
            *("taskset", "-c", CLIENT_CORE, find_program("wrk", "wrk"), "-t1", f"-c{connections}"),
            *("-d", _LONGEST_RUN, "-s", Path(__file__).with_name("serving.lua")),
            *(http.base_url, "--", file.name),
        ]
        with subprocess.Popen(map(str, command), stdout=subprocess.PIPE, text=True) as wrk:
            try:
                assert "started\n" in wrk.stdout
                time.sleep(seconds)
                during()
            finally:
                wrk.send_signal(signal.SIGINT)
            rate, p99_ms, failed = map(float, wrk.stdout.read().split()[-3:])
    assert may_fail or not failed, f"{failed:.0f} requests failed"
    return Result(rate, p99_ms)
