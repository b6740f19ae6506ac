"""Recommendations over HTTP on one core, beside two baselines and while versions change."""

import hmac
import json
import os
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from itertools import chain, cycle
from pathlib import Path

import numpy as np
import psutil
import pytest

from boughtwith.miner import Baskets
from boughtwith.miner.apriori.mining import mine_all, mine_changes
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.files import read_orders
from boughtwith.miner.ranking import Recipe, Recommender
from boughtwith.miner.ranking.explain import matching_rules
from boughtwith.miner.ranking.history import PastOrder, bounded
from boughtwith.miner.thresholds import Thresholds
from boughtwith.service.domain import limits
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.rules.publishing import Publisher
from boughtwith.service.store.rules.retention import RECENT_VERSIONS
from boughtwith.service.store.rules.rollback import roll_back
from boughtwith.service.store.rules.versions import Tuned, VersionInfo, kept_versions
from boughtwith.service.store.rules.workers import served_versions
from tests.bench import report
from tests.bench.serving_load import (
    ADMIN,
    CLIENT_CORE,
    PATH,
    SECRET,
    api,
    batches,
    gets,
    load,
    posts,
    server,
)
from tests.bench.serving_peers import plain_rules
from tests.bench.shops import shop
from tests.servers.redis import RedisServer
from tests.service.scraping import Scrape
from tests.shared_data import FOLDER
from tests.waiting import eventually

CARTS, PLAIN_CARTS, ROUNDS, ORDERS_A_PATCH, CATEGORIES = 50_000, 4_000, 3, 10, 50
DEFAULTS = Thresholds(per_product=True)
CUSTOMERS, PAST_ORDERS = 2_000, 10


def draw_carts(lists, size, count):
    """Parts of real baskets. Where those are too short, several are put together."""
    rng = random.Random(size)
    large = [items for items in lists if len(items) >= min(size, 20)]

    def cart():
        items = set()
        while len(items) < size:
            items.update(rng.choice(large))
        return rng.sample(sorted(items), size)

    return [cart() for _ in range(count)]


def growing_tables(baskets):
    """Default rules. Each table has a few more orders than the last, and one new product."""
    mined, known = None, 0
    for left in reversed(range(RECENT_VERSIONS)):
        offsets = baskets.offsets[: len(baskets) + 1 - left * ORDERS_A_PATCH]
        ids = [*baskets.ids, *(f"new-{number}" for number in range(RECENT_VERSIONS - left))]
        part, times = (
            Baskets(offsets, baskets.items[: offsets[-1]], ids),
            np.zeros(len(offsets) - 1),
        )
        changes = {"came": np.arange(known, len(part)), "went": np.arange(0)}
        mined = mined and mine_changes(mined, part, times, DEFAULTS, **changes)
        mined, known = mined or mine_all(part, times, Recipe(), DEFAULTS), len(part)
        yield mined


def with_other_codes(baskets):
    """The same shop as a new re-miner may number it."""
    codes = np.random.default_rng(0).permutation(len(baskets.ids))
    ids = [baskets.ids[code] for code in codes.argsort()]
    of_line = np.repeat(np.arange(len(baskets)), np.diff(baskets.offsets))
    items = np.sort(of_line << 32 | codes[baskets.items]).astype(np.int32)
    return mine_all(
        Baskets(baskets.offsets, items, ids), np.zeros(len(baskets)), Recipe(), DEFAULTS
    )


def publishing(store, runs, prefix=""):
    """Gives each version's info once it is live. They are named 0, 1 and so on."""
    lease = Lease.take(store, store.keys.miner_lease)
    publisher = Publisher(store, lease)
    for number, mined in enumerate(runs):
        totals = mined.table.totals
        info = VersionInfo(
            version=f"{prefix}{number}",
            mined_at=datetime.now(UTC),
            mining_seconds=0,
            incremental=number > 0,
            baskets=totals.basket_count,
            items=len(totals.ids),
            rules=mined.table.count_rules(),
            min_counts=mined.min_counts,
            min_confidence=0,
            oldest_basket=None,
            newest_basket=None,
            tuning=Tuned(),
            chance=totals.chance,
            fingerprint="",
        )
        assert publisher.publish(info, mined.table, ["job"])
        yield info
    lease.release()


def check(ours, plain, table, carts):
    """Ours must pick as the library does, and the plain design the rules of highest lift."""
    recommender = Recommender(table, view=CatalogView().updated(Catalog(), table.vocabulary))
    for cart in carts[:100]:
        lines, plain_lines = (
            http.post(PATH, json={"items": cart}, headers=ADMIN).json()["recommendations"]
            for http in (ours, plain)
        )
        assert [line["item"] for line in lines] == [it.item for it in recommender.recommend(cart)]
        best = {}
        for rule in matching_rules(recommender, cart, 1_000)[1]:
            best.setdefault(rule.item, rule.lift)
        lifts = list(best.values())[:10]
        assert [line["lift"] for line in plain_lines] == pytest.approx(lifts, rel=1e-3)


def compare(*loads):
    """The median rate of each server and its requests, from runs that take turns."""
    rounds = [[load(http, sent, 1).rate for http, sent in loads] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds, strict=True))


def from_customers(store, lists, carts):
    """Requests that name customers, each of whom has the same number of real baskets."""
    key, rng, signed = CustomerKey(SECRET), random.Random(0), []
    for number in range(CUSTOMERS):
        name, orders = f"customer-{number}", rng.sample(lists, PAST_ORDERS)
        history = bounded(PastOrder(0.0, items) for items in orders)
        stored = json.dumps(
            [(when, f"order-{at}", items) for at, (when, items) in enumerate(history)]
        )
        store.call("HSET", store.keys.customers.histories, key.digest(name), stored)
        signature = hmac.new(SECRET.encode(), name.encode(), "sha256").hexdigest()
        signed.append({"customer_id": name, "customer_signature": signature})
    return [posts([cart], **who)[0] for cart, who in zip(carts, cycle(signed))]


def measure_swaps(ours, store, requests, runs):
    def wait_for(version):
        eventually(lambda: served_versions(store) == {str(version)}, 60)

    def roll_all_back():
        """The last of them goes to the version with other codes."""
        for version in kept_versions(store)[1:]:
            roll_back(store, to=version)
            started = time.perf_counter()
            wait_for(version)
            load_seconds.append(time.perf_counter() - started)

    def patch_each_second():
        for _ in patches:
            time.sleep(1)
        wait_for(f"again-{len(runs) - 1}")

    def measure(name, work):
        rate, p99_ms = load(ours, requests, during=work)
        what = f"p99 during {name} ({p99_ms:.2f} ms, {rate:,.0f}/s) ÷ steady"
        report.ratio(what, p99_ms / steady.p99_ms, at_most=2)

    load_seconds = []
    steady = load(ours, requests, 3)
    report.figure("steady p99", f"{steady.p99_ms:.2f} ms")
    measure("whole loads", roll_all_back)
    patches = publishing(store, runs, "again-")
    wait_for(next(patches).version)
    measure("a patch each second", patch_each_second)
    report.figure("a whole load under that traffic", f"{statistics.median(load_seconds):.2f} s")


def measure_naming(ours, carts, of_customers):
    """Each cart has an id of its own, so that none is a repeat of the last."""
    named = [posts([cart], cart_id=f"cart-{number}")[0] for number, cart in enumerate(carts)]
    without, recorded, known = compare((ours, posts(carts)), (ours, named), (ours, of_customers))
    what = f"with cart_id ({recorded:,.0f}/s) ÷ without ({without:,.0f}/s)"
    report.ratio(what, recorded / without, at_least=0.9)
    lookups = Scrape(str(ours.base_url), ADMIN)
    found = lookups("history_lookups_total", outcome="found") / lookups("history_lookups_total")
    what = f"a known customer ({known:,.0f}/s, {found:.0%} found in time) ÷ an anonymous cart"
    report.ratio(what, known / without, at_least=0.33)


def measure_width(ours, lists, carts, ids):
    def measure(what, requests, carts_each=1):
        report.figure(what, f"{load(ours, requests, 1).rate * carts_each:,.0f}/s")

    measure("one item", posts(draw_carts(lists, 1, CARTS)))
    measure("200 items", posts(draw_carts(lists, 200, 1_000)))
    for size in (10, limits.BATCH_CARTS):
        measure(f"carts in batches of {size}", batches(carts, size), size)
    measure("GET", gets(carts))
    measure("min_lift and min_confidence", posts(carts, min_lift=2, min_confidence=0.05))
    measure("significant", posts(carts, significant=True))
    entries = [
        {"item": item, "name": f"Product {item}", "category": f"c{code % CATEGORIES}"}
        | {"hidden": code % 21 == 20, "price": code % 90 + 0.99, "currency": "EUR"}
        | {"image": f"https://cdn.example.com/files/{item}.jpg", "url": f"/products/{item}"}
        for code, item in enumerate(ids)
    ]
    for start in range(0, len(entries), limits.CATALOG_UPDATES):
        page = entries[start:][: limits.CATALOG_UPDATES]
        ours.post("/v1/admin/catalog", json=page, headers=ADMIN).raise_for_status()
    only_last = {"items": [], "fallback": "popular", "categories": ["last"]}
    last = {"item": lists[0][0], "category": "last", "hidden": False}
    ours.post("/v1/admin/catalog", json=last, headers=ADMIN).raise_for_status()
    eventually(lambda: ours.post(PATH, json=only_last).json()["recommendations"], 60)
    measure("a catalogue of every item", posts(carts))
    measure("and max_per_category, fallback", posts(carts, max_per_category=2, fallback="popular"))
    measure("and one category", posts(carts, categories=["c1"]))
    measure("and fallback=category for it", posts(carts, categories=["c1"], fallback="category"))


def main(name, baskets, folder, target):
    report.heading(f"Serving {name}: {len(baskets):,} baskets, {len(baskets.ids):,} products")
    lists = baskets.take(np.arange(min(len(baskets), CARTS))).to_lists()
    carts = draw_carts(lists, 5, CARTS)
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(folder))
        store = stack.enter_context(closing(Store(Settings(redis_url=redis.url))))
        runs = list(growing_tables(baskets))
        list(publishing(store, [with_other_codes(baskets)], "other-"))
        *_, newest = publishing(store, runs[1:])
        report.figure("rules", f"{newest.rules:,}")
        table = runs[-1].table
        store.call("MSET", *chain.from_iterable(plain_rules(table, carts[:PLAIN_CARTS])))

        # Redis has to share wrk's core. It gives way, or wrk would time its own wait.
        redis_id = psutil.Process().children()[0].pid
        os.sched_setaffinity(redis_id, {CLIENT_CORE})
        os.sched_setscheduler(redis_id, os.SCHED_IDLE, os.sched_param(0))
        stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {CLIENT_CORE})

        ours = stack.enter_context(api(redis.url))
        answer, peers = ours.post(PATH, json={"items": carts[0]}).text, "tests.bench.serving_peers"
        with (
            server(peers, "constant", answer) as constant,
            server(peers, "plain", redis.url) as plain,
        ):
            check(ours, plain, table, carts)
            requests = posts(carts)
            rates = compare((ours, requests), (constant, requests), (plain, requests[:PLAIN_CARTS]))
        our_rate, constant_rate, plain_rate = rates
        report.figure("five items", f"{our_rate:,.0f}/s")
        what = f"÷ the plain design ({plain_rate:,.0f}/s)"
        report.ratio(what, our_rate / plain_rate, at_least=target)
        what = f"÷ constant bytes from FastAPI ({constant_rate:,.0f}/s)"
        report.ratio(what, our_rate / constant_rate, at_least=0.8)
        measure_naming(ours, carts, from_customers(store, lists, carts))
        measure_swaps(ours, store, requests, runs)
        measure_width(ours, lists, carts, baskets.ids)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if (path := FOLDER / "online_retail.csv.gz").exists():
            main("online_retail", read_orders(path).baskets, Path(scratch), target=6)
        else:
            report.figure("online_retail", "absent, so only the synthetic shop is served")
        main("a synthetic shop", shop(200_000), Path(scratch), target=5)
