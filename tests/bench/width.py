"""Each feature through the interface that people call, on a small and a large input."""

import asyncio
import json
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from boughtwith.miner import Baskets, association_rules, frequent_itemsets
from boughtwith.service.domain import limits
from tests.bench import report
from tests.bench.shops import shop
from tests.e2e.processes import User
from tests.servers.kafka import KafkaServer
from tests.servers.process import HOST
from tests.waiting import eventually

SIZES = [(1_000, 300), (100_000, 20_000)]
"""Orders and products."""
SEED = 71
TOKEN = "benchmark-token"
LOAD_SECONDS = 1


@contextmanager
def timing(what):
    start = time.perf_counter()
    yield
    report.figure(what, f"{1000 * (time.perf_counter() - start):,.1f} ms")


def command(user, *arguments, on=""):
    with timing(f"boughtwith {arguments[0]}{on and ', '}{on}"):
        return user.run(*arguments)


def order_lines(orders, products):
    baskets = shop(orders, products, SEED)
    order = np.repeat(np.arange(orders), np.diff(baskets.offsets))
    return pl.DataFrame(
        {
            "order_id": order + orders,  # So that the files share no order.
            "item": pl.Series(baskets.ids).gather(baskets.items),
            "time": pl.from_epoch(pl.Series(int(time.time()) - 10 * (orders - order))),
        }
    )


def python_api(lines, on):
    lists = lines.group_by("order_id").agg("item")["item"].to_list()
    with timing(f"Baskets.from_lists, {on}"):
        baskets = Baskets.from_lists(lists)
    with timing(f"frequent_itemsets and association_rules, {on}"):
        rules = association_rules(frequent_itemsets(baskets, min_count=10, max_length=3))
    with timing(f"Rules.to_polars, {len(rules):,} rules"):
        assert rules.to_polars().height == len(rules)
    with timing("Rules.recommend, the first call"):
        assert rules.recommend(["SKU000000"])
    with timing("Rules.recommend, 1,000 more carts"):
        for cart in lists[:1_000]:
            rules.recommend(cart)


def operate(user, service, lines, products, on):
    lines.write_csv(user.home / "orders.csv")
    command(user, "evaluate", "orders.csv", on=on)
    command(user, "import", "orders.csv", on=on)
    command(user, "remine", on="after that import")
    command(user, "import", "orders.csv", "--dry-run", on=f"a dry run of those {on}")
    lines.head(10).write_csv(user.home / "ten.csv")
    command(user, "import", "ten.csv", "--dry-run", on=f"a dry run of ten lines, beside {on}")
    user.run("import", "orders.csv")
    command(user, "import", "--undo", "last", on=f"undoing a second import of {on}")
    command(user, "remine", on="after that undo")
    numbers = range(products * 5)
    items = {"item": [f"SKU{n:06}" for n in numbers], "name": [f"Product {n}" for n in numbers]}
    pl.DataFrame(items).write_csv(user.home / "catalog.csv")
    command(user, "catalog", "catalog.csv", on=f"{len(numbers):,} items")
    pl.DataFrame(items).head(products).write_csv(user.home / "range.csv")
    command(user, "catalog", "range.csv", "--sync", on=f"a full sync to {products:,} of them")
    command(user, "import", "--undo", "last", on="undoing that sync")
    command(user, "export", "--output", "suggestions.csv", on=f"{len(numbers):,} items")
    for name in ("status", "imports", "held-back"):
        command(user, name, on=on)
    for name in ("recommend", "explain"):
        command(user, name, "SKU000000", on=on)
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=service.url, headers=headers, trust_env=False, timeout=60) as http:
        for size in (1, 200):
            with timing(f"POST /v1/admin/explain, a cart of {size}, {on}"):
                cart = {"items": items["item"][:size]}
                http.post("/v1/admin/explain", json=cart).raise_for_status()


async def send_events(port, clients, batch):
    """Events accepted a second. Plain sockets, since a client library would be the slower side."""
    numbers = count()
    event = b'{"type":"item_added","cart_id":"cart-%d","item":"SKU%06d"}'
    head = b"POST /v1/events HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %b\r\n"
    head = head % TOKEN.encode() + b"Content-Length: %d\r\n\r\n"

    async def client(until):
        reader, writer = await asyncio.open_connection(HOST, port)
        accepted = 0
        while not accepted or time.perf_counter() < until:
            chosen = [next(numbers) for _ in range(batch)]
            body = b"\n".join([event % (number // 5, number % 997) for number in chosen])
            writer.write(head % len(body) + body)
            answer = await reader.readuntil(b"}")
            accepted += json.loads(answer.partition(b"\r\n\r\n")[2])["accepted"]
        writer.close()
        return accepted

    await client(until=0)  # The first event connects the log.
    start = time.perf_counter()
    accepted = await asyncio.gather(*[client(start + LOAD_SECONDS) for _ in range(clients)])
    return sum(accepted) / (time.perf_counter() - start)


def events_over_http(service, log):
    """Gives the rate of the largest batches."""
    for clients, batch in ((1, 1), (32, 1), (1, 100), (1, limits.BATCH_EVENTS)):
        rate = asyncio.run(send_events(service.port, clients, batch))
        what = f"POST /v1/events to {log}, {batch:,} at a time, connections: {clients}"
        report.figure(what, f"{rate:,.0f} events/s")
    return rate


def main():
    report.heading("Width: every feature, small and large")
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder), BOUGHTWITH_ADMIN_TOKEN=TOKEN, BOUGHTWITH_REMINE_INTERVAL="3600")
        command(user, "--help")
        files = [order_lines(*size) for size in SIZES]
        files[0].write_csv(user.home / "first.csv")
        for state in ("compiling its kernels", "with them cached"):
            with timing(f"boughtwith mine, {SIZES[0][0]:,} orders, {state}"):
                user.run("mine", "first.csv", NUMBA_CACHE_DIR=f"{folder}/kernels")
        with user.up(wait=False) as service:
            with timing("boughtwith up, on a new folder"):
                service.wait_until_ready()
            for lines, (orders, products) in zip(files, SIZES, strict=True):
                python_api(lines, f"{orders:,} orders")
                operate(user, service, lines, products, f"{orders:,} orders")
        with user.up(wait=False) as service:
            with timing("boughtwith up, until it suggests from those orders"):
                service.wait_until_ready()
                eventually(partial(service.suggestions, "SKU000000"))
            to_redis = events_over_http(service, "Redis")
        with (
            KafkaServer(user.home / "kafka") as kafka,
            user.up("--data-dir", "with-kafka", BOUGHTWITH_KAFKA_BROKERS=kafka.brokers) as service,
        ):
            to_kafka = events_over_http(service, "Kafka")
        report.ratio(
            "The largest batches to Kafka, against Redis", to_kafka / to_redis, at_least=1 / 3
        )


if __name__ == "__main__":
    main()
