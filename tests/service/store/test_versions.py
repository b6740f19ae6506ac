"""How versions are stored, thinned, loaded and rolled back, on real Redis."""

import json
import random
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import numpy as np
import pytest

from boughtwith.miner import Baskets, frequent_itemsets
from boughtwith.miner.ranking import RuleTable
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.rules import publishing
from boughtwith.service.store.rules.loading import load_version
from boughtwith.service.store.rules.publishing import Publisher
from boughtwith.service.store.rules.retention import (
    RECENT_VERSIONS,
    make_room,
    place_to_offer,
    places_to_keep,
    thin_out,
)
from boughtwith.service.store.rules.rollback import roll_back
from boughtwith.service.store.rules.versions import Tuned, VersionInfo, kept_versions
from boughtwith.service.store.rules.workers import report_worker
from tests.servers.redis import RedisServer
from tests.service.running import changed

MINUTE, HOUR, DAY = 60, 3_600, 86_400
START = 1_800_000_000


class Shop:
    """Publishes its baskets' rules as a re-miner does, at times of the test's choosing."""

    def __init__(self, store, lease):
        self.store, self.lease, self.publisher = store, lease, Publisher(store, lease)
        self.baskets, self.tables, self.now = [], {}, START
        self.rng, self.item_count = random.Random(3), 0

    def sell(self, count, item_count):
        self.item_count = max(self.item_count, item_count)
        self.baskets += [sorted(self.rng.sample(range(item_count), 3)) for _ in range(count)]

    def publish(self, after_seconds=1):
        self.now += after_seconds
        ids = [f"item {code}" for code in range(self.item_count)]
        items = np.array(self.baskets, np.int32).ravel()
        baskets = Baskets(np.arange(0, len(items) + 1, 3), items, ids)
        table = RuleTable.from_itemsets(frequent_itemsets(baskets, min_count=1))
        version = f"v{len(self.tables)}"
        info = VersionInfo(
            version=version,
            mined_at=datetime.fromtimestamp(self.now, UTC),
            mining_seconds=0,
            incremental=False,
            baskets=len(baskets),
            items=len(ids),
            rules=table.count_rules(),
            min_counts=[],
            min_confidence=0,
            oldest_basket=None,
            newest_basket=None,
            tuning=Tuned(),
            chance=table.totals.chance,
            fingerprint="",
        )
        assert self.publisher.publish(info, table, ["job"])
        thin_out(self.store, self.lease)
        self.tables[version] = table
        return version

    def check(self, loaded):
        table = self.tables[loaded.info.version]
        assert dict(loaded.table.rows()) == dict(table.rows())
        assert list(loaded.table.totals.ids) == table.totals.ids
        assert loaded.table.totals.item_counts.tolist() == table.totals.item_counts.tolist()

    def check_documented_keys(self, version):
        table, keys = self.tables[version], self.store.keys.version(version)
        ids = [item.decode() for item in self.store.call("LRANGE", keys.items, 0, -1)]
        stored = {frozenset(json.loads(key)): row for key, row in self.store.scan_hash(keys.rules)}
        assert ids == table.totals.ids
        assert stored == {frozenset(ids[code] for code in key): row for key, row in table.rows()}


@contextmanager
def open_shop(settings):
    with closing(Store(settings)) as store:
        lease = Lease.take(store, store.keys.miner_lease)
        try:
            yield Shop(store, lease)
        finally:
            lease.release()


@pytest.fixture
def shop(settings):
    with open_shop(settings) as opened:
        yield opened


@pytest.mark.parametrize("seconds_apart", [7, 30, 1_000, 2 * DAY])
def test_at_most_15_versions_reach_back_a_minute_an_hour_and_a_day(seconds_apart):
    times = []
    for now in range(START, START + 3 * DAY, seconds_apart):
        times = [now, *times]
        times = [times[place] for place in sorted(places_to_keep(times))]
        assert len(times) <= 15
        for age in (MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY):
            if now - START >= age:
                assert any(age <= now - time <= 2 * age + seconds_apart for time in times)


@pytest.mark.parametrize(
    ("times", "place"),
    [
        ([], None),
        ([150], None),
        ([150, 149, 148], 1),
        ([150, 120, 90, 60, 30, 0], 1),
        ([150, 149, 148, 147, 146], 4),
        ([150, 149, 148, 147, 146, 145, 120, 60], 6),  # That of 145 is about to be dropped.
        ([125, 124, 123, 122, 121, 120, 60, 0], 6),
    ],
)
def test_the_version_offered_for_a_rollback_lasts_until_a_person_confirms(times, place):
    assert place_to_offer(times) == place


def test_a_busy_shops_offer_is_30_to_90_seconds_back_and_stays_for_30_more():
    times, offers = [], []
    for now in range(START, START + 11 * MINUTE):
        times = [now, *times]
        times = [times[place] for place in sorted(places_to_keep(times))]
        if now - START >= 30:
            offers.append(times[place_to_offer(times)])
            assert 30 <= now - offers[-1] <= 90
            assert set(offers[-30:]) <= set(times)


@pytest.mark.parametrize("most_undo_rows", [0, 150, 100_000])
@pytest.mark.slow
def test_every_kept_version_comes_back_exactly(shop, monkeypatch, most_undo_rows):
    monkeypatch.setattr(publishing, "MOST_UNDO_ROWS", most_undo_rows)
    store, rng, loaded = shop.store, random.Random(most_undo_rows), None
    for turn in range(80):
        shop.sell(2, 8 + turn // 4)
        del shop.baskets[: rng.choice([0, 1, 3, 99]) if turn % 2 else 0]
        version = shop.publish(rng.choice([1, 20, 400, 3 * HOUR]))
        if turn % 30 == 29:
            version = roll_back(store, to=kept_versions(store)[rng.randint(1, 6)])
        shop.check_documented_keys(version)
        if turn % 3:
            shop.check(loaded := load_version(store, version, loaded))

    kept = kept_versions(store)
    assert len(kept) > 5  # Some are kept for their age.
    stored = store.call("KEYS", store.keys.version("v*").about.removesuffix("about") + "*")
    assert {key.decode().split(":")[-2] for key in stored} == set(kept)
    for version in kept[1:]:
        assert roll_back(store, to=version) == version
        shop.check_documented_keys(version)
        shop.check(loaded := load_version(store, version, loaded))
    assert roll_back(store) is None


def test_a_slow_load_ends_with_one_exact_version_while_many_are_published(shop):
    shop.sell(600, 60)
    first = shop.publish()

    def publish_meanwhile():
        if len(shop.tables) < 12:
            del shop.baskets[:5]
            shop.sell(5, shop.item_count + 1)
            shop.publish()

    loaded = load_version(shop.store, first, pause=publish_meanwhile)
    assert loaded.info.version == "v11"
    shop.check(loaded)


def test_a_worker_that_is_slow_to_make_its_table_next_reads_only_the_difference(shop, monkeypatch):
    shop.sell(600, 60)

    def be_slow(version):
        report_worker(shop.store, "slow", "", version)
        for _ in range(2 * RECENT_VERSIONS):
            shop.sell(1, 60)
            shop.publish()

    shop.publish()
    shop.sell(1, 60)
    loaded = load_version(shop.store, shop.publish(), on_read=be_slow)
    assert loaded.info.version == "v1"
    monkeypatch.delattr(RuleTable, "from_pages")  # Only a whole load needs it.
    shop.check(load_version(shop.store, "v11", loaded))

    report_worker(shop.store, "slow", "v11", "v11")
    thin_out(shop.store, shop.lease)
    assert "v1" not in kept_versions(shop.store)


def test_a_full_redis_gives_up_only_as_many_old_versions_as_it_must(settings, tmp_path):
    with RedisServer(tmp_path) as redis, open_shop(changed(settings, redis_url=redis.url)) as shop:
        store = shop.store

        def fill(weighing):
            store.call("HSET", store.keys.version(weighing).about, "ballast", bytes(2**22))
            used = store.call("INFO", "memory")["used_memory"]
            store.call("CONFIG", "SET", "maxmemory", used - 2**20)

        for _ in range(5):
            shop.sell(5, 10)
            shop.publish()
        fill("v1")
        shop.sell(5, 10)
        shop.check_documented_keys(shop.publish())
        assert kept_versions(store) == ["v5", "v4", "v3", "v2"]

        store.call("CONFIG", "SET", "maxmemory", 1)
        make_room(store, shop.lease)
        assert kept_versions(store) == ["v5", "v4"]
        shop.check_documented_keys(roll_back(store))
