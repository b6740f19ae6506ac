"""An ordinary cart's wait while one caller keeps 256 connections busy with larger requests."""

import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from boughtwith.miner.files import read_orders
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from tests.bench import report
from tests.bench.serving import draw_carts, growing_tables, publishing
from tests.bench.serving_load import PATH, api, gets, load, posts
from tests.servers.redis import RedisServer
from tests.shared_data import FOLDER

CONNECTIONS, SECONDS, TARGET_MS = 256, 4, 50


def crowds(lists):
    def carts(size):
        return draw_carts(lists, size, 100)

    return {
        "100 items, limit=1000": posts(carts(100), limit=1_000),
        "12 items, the most in the ordinary cart's queue": posts(carts(12)),
        "1 item, limit=44, also in that queue": posts(carts(1), limit=44),
        "2 items that a filter empties, also in that queue": posts(carts(2), min_lift=1e6),
        "20 items, limit=100": posts(carts(20), limit=100),
        "49 items that a filter empties": posts(carts(49), min_lift=1e6),
        "every size at once": [
            request
            for size in (5, 10, 20, 40, 70, 120, 200, 500)
            for request in posts(carts(size)[:20], limit=size)
        ],
        "3,000 items": posts(draw_carts(lists, 3_000, 5), limit=1_000),
        "a query of 60 KB": gets([["a"] * 5_000 + ["b" * 25_000]]),
        "a body of 1 MB": posts([["a" * 200] * 5_000]),
    }


def waits_ms(port, requests):
    """One cart after another, with a pause between them as shoppers would leave."""
    waits, end = [], time.perf_counter() + SECONDS
    bodies = cycle(request.partition("\t")[2].encode() for request in requests)
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        while (started := time.perf_counter()) < end:
            connection.request("POST", PATH, next(bodies))
            response = connection.getresponse()
            assert response.status == 200, response.read()
            response.read()
            waits.append((time.perf_counter() - started) * 1_000)
            time.sleep(0.005)
    return waits


def measure(ours, name, crowd, ordinary):
    waits = []

    def ask():
        waits.extend(waits_ms(ours.base_url.port, ordinary))

    rate, _ = load(ours, crowd, 1, ask, connections=CONNECTIONS, may_fail=True)
    median, p99 = np.percentile(waits, [50, 99])
    what = f"{name} ({rate:,.0f}/s): median {median:.1f} ms, p99 {p99:.1f} ms ÷ {TARGET_MS} ms"
    report.ratio(what, p99 / TARGET_MS, at_most=1)
    time.sleep(2)  # The queues empty.


def main(baskets, folder):
    report.heading(f"A five-item cart beside {CONNECTIONS} busy connections, on online_retail")
    lists = baskets.to_lists()
    with RedisServer(folder) as redis, closing(Store(Settings(redis_url=redis.url))) as store:
        list(publishing(store, islice(growing_tables(baskets), 1)))
        with api(redis.url) as ours:
            ordinary = posts(draw_carts(lists, 5, 1_000))
            for name, crowd in crowds(lists).items():
                measure(ours, name, crowd, ordinary)


if __name__ == "__main__":
    if (path := FOLDER / "online_retail.csv.gz").exists():
        with tempfile.TemporaryDirectory() as scratch:
            main(read_orders(path).baskets, Path(scratch))
    else:
        report.figure("online_retail", "absent, so nothing is measured")
