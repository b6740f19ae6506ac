"""From an accepted checkout to a changed answer, on default settings."""

import random
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import fim
import httpx
import psutil

from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from tests.bench import report
from tests.bench.shops import shop
from tests.bench.stocking import stock
from tests.e2e.processes import User
from tests.servers.redis import RedisServer

SHOPS = (50_000, 5_000), (1_000_000, 200_000)
"""Baskets and products."""
PEER_COUNT, TRIALS, ORDERS_A_SECOND = 50, 15, 10
AS_UP_RUNS_IT = {"appendonly": "yes", "appendfsync": "always", "auto-aof-rewrite-min-size": "8mb"}


def sell(http, *orders):
    events = [{"type": "checkout", "order_id": name, "items": items} for name, items in orders]
    http.post("/v1/events", json=events).raise_for_status()


def keep_selling(http, products, stop):
    for number, items in enumerate(shop(10_000, products).to_lists()):
        if stop.wait(1 / ORDERS_A_SECOND):
            return
        sell(http, (f"live-{number}", items))


def seconds_until_served(http, trial):
    """Ten checkouts of a new pair turn an empty answer into a rule."""
    pair = [f"new-{trial}-a", f"new-{trial}-b"]
    time.sleep(1 + random.random())
    sell(http, *[(f"{trial}-{number}", pair) for number in range(10)])
    accepted = time.perf_counter()
    while not http.get("/v1/recommendations", params={"item": pair[0]}).json()["recommendations"]:
        assert time.perf_counter() - accepted < 60
        time.sleep(0.02)
    return time.perf_counter() - accepted


def slowest_answer_during(work, http):
    thread, slowest = threading.Thread(target=work), 0
    thread.start()
    while thread.is_alive():
        started = time.perf_counter()
        http.get("/v1/recommendations?item=SKU000100").raise_for_status()
        slowest = max(slowest, time.perf_counter() - started)
        time.sleep(0.01)
    return slowest


def logged_megabytes(folder):
    """The files that a restart reads."""
    [manifest] = folder.rglob("appendonly.aof.manifest")
    names = [line.split()[1] for line in manifest.read_text().splitlines()]
    return sum((manifest.parent / name).stat().st_size for name in names) / 1e6


def main(folder, size, products):
    report.heading(f"Freshness with {size:,} baskets and {products:,} products")
    baskets = shop(size, products)
    lists = baskets.to_lists()
    started = time.perf_counter()
    fim.eclat(lists, supp=-PEER_COUNT, zmax=3, report="a")
    peer = time.perf_counter() - started
    del lists

    with RedisServer(folder, AS_UP_RUNS_IT) as redis:
        with closing(Store(Settings(redis_url=redis.url))) as store:
            stock(store, baskets)
        variables = {"BOUGHTWITH_ADMIN_TOKEN": "benchmark", "BOUGHTWITH_REDIS_URL": redis.url}
        user, headers = User(folder / "home", **variables), {"Authorization": "Bearer benchmark"}
        with user.up() as up, httpx.Client(base_url=up.url, headers=headers, timeout=60) as http:
            slowest = slowest_answer_during(lambda: user.run("remine"), http)
            assert user.json("status")["baskets"] == size
            first_size = logged_megabytes(folder)
            seconds_until_served(http, "warm-up")
            quiet = [seconds_until_served(http, f"quiet-{trial}") for trial in range(5)]
            stop, miner = threading.Event(), psutil.Process(up.child("run miner"))
            (shoppers := threading.Thread(target=keep_selling, args=(http, products, stop))).start()
            miner.cpu_percent()
            try:
                busy = [seconds_until_served(http, trial) for trial in range(TRIALS)]
            finally:
                stop.set()
                shoppers.join()
            report.figure("the re-miner's share of a core when busy", f"{miner.cpu_percent():.0f}%")
            for role in ("api", "consumer", "miner"):
                resident = psutil.Process(up.child(f"run {role}")).memory_full_info().pss
                report.figure(f"memory of the {role}", f"{resident / 2**20:.0f} MB")
        sizes = f"{first_size:.0f} MB after the first rules, {logged_megabytes(folder):.0f} MB now"
        report.figure("Redis's files", sizes)
        redis.kill()
        started = time.perf_counter()
        redis.start()
        report.figure("Redis's restart", f"{time.perf_counter() - started:.2f} s")

    report.figure("slowest answer during the first, full re-mine", f"{slowest * 1000:.0f} ms")
    report.figure(f"pyfim's Eclat at a count of {PEER_COUNT}, mining alone", f"{peer:.2f} s")
    for name, waits in (("no other orders", quiet), (f"{ORDERS_A_SECOND} orders a second", busy)):
        spread = f"{statistics.median(waits):.2f} s median, {max(waits):.2f} s at worst"
        report.figure(f"checkout to answer, {name}", spread)
    report.ratio("median when busy ÷ 2 s", statistics.median(busy) / 2, at_most=1)


if __name__ == "__main__":
    for size, products in SHOPS:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), size, products)
