"""The catalogue in a real Redis, and its followers."""

import pytest

from boughtwith.miner.catalog.entry import SHOP, Entry, Pin, category_key
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import OverLimitError
from boughtwith.service.store.catalog import CatalogFollower, update_catalog


@pytest.fixture
def follower(store):
    update_catalog(store, [{"item": "tea", "name": "Tea"}, {"item": "cup", "hidden": True}])
    follower = CatalogFollower(store)
    follower.latest()
    return follower


@pytest.fixture
def commands(store, follower, monkeypatch):
    names, call = [], store.call
    monkeypatch.setattr(store, "call", lambda *words: names.append(words[0]) or call(*words))
    return names


def keys(store):
    return store.keys.catalog_entries, store.keys.catalog_changes, store.keys.catalog_revision


def test_only_given_fields_change_and_a_cleared_item_leaves(store, follower):
    pin = {"item": "é/1", "until": 1_800_000_000.123456}
    update_catalog(store, [{"item": "tea", "pins": [pin]}, {"item": "cup", "hidden": None}])
    expected = {"tea": Entry(name="Tea", pins=(Pin("é/1", None, pin["until"]),))}
    assert follower.latest().entries == CatalogFollower(store).latest().entries == expected


def test_values_that_are_already_there_cost_followers_one_call(store, follower, commands):
    before = follower.latest()
    same = [{"item": "tea", "name": "Tea", "available": None, "pins": []}, {"item": "new"}]
    assert update_catalog(store, same).updated == 0
    assert follower.latest() is before
    assert commands == ["GET", "HMGET", "GET"]


def test_a_follower_reads_only_the_changes(store, follower, commands):
    before = follower.latest()
    for number in range(20):
        update_catalog(store, [{"item": "pot", "name": str(number)}])
    assert follower.latest().name_of("pot") == "19"
    assert follower.latest().affected_since(before) == {"pot"}
    assert "HSCAN" not in commands


def test_a_follower_that_missed_changes_reads_everything(store, follower):
    update_catalog(store, [{"item": "cup", "hidden": False}])
    store.call("XTRIM", store.keys.catalog_changes, "MAXLEN", 0)
    update_catalog(store, [{"item": "pot", "name": "Pot"}])
    assert set(follower.latest().entries) == {"tea", "pot"}


@pytest.mark.parametrize("later", [[], ["a", "b"]])
def test_a_redis_that_came_back_older_is_followed(store, follower, later):
    backup = {key: store.call("DUMP", key) for key in keys(store)}
    update_catalog(store, [{"item": "lost", "hidden": True}])
    assert not follower.latest().is_shown("lost")
    for key, dump in backup.items():
        store.call("RESTORE", key, 0, dump, "REPLACE")
    store.call("BLPOP", f"{store.keys.format}:none", 0.01)  # a restart takes over a millisecond
    for item in later:
        update_catalog(store, [{"item": item, "hidden": True}])
    assert set(follower.latest().entries) == {"tea", "cup", *later}


def test_a_redis_that_came_back_empty_unhides_nothing(store, follower):
    before = follower.latest()
    store.call("DEL", *keys(store))
    assert follower.latest() is before


def test_an_update_during_a_whole_read_is_seen_whole(store, follower, monkeypatch):
    scan = store.scan_hash

    def interrupted(key):
        yield from scan(key)
        update_catalog(store, [{"item": "tea", "name": "Chai"}, {"item": "cup", "hidden": None}])

    monkeypatch.setattr(store, "scan_hash", interrupted)
    assert CatalogFollower(store).latest().entries == {"tea": Entry(name="Chai")}


def test_an_update_past_the_limit_changes_nothing(store, follower, monkeypatch):
    monkeypatch.setattr(limits, "CATALOG_ITEMS", 2)
    with pytest.raises(OverLimitError):
        update_catalog(store, [{"item": "tea", "name": "Chai"}, {"item": "pot", "name": "Pot"}])
    assert CatalogFollower(store).latest().entries == follower.latest().entries
    assert follower.latest().name_of("tea") == "Tea"


def test_the_shops_controls_outlast_a_missing_format_mark(store):
    controls = [{"item": SHOP, "margin_boost": 0.5}, {"item": category_key("Mugs"), "boost": 2}]
    update_catalog(store, controls)
    store.call("DEL", store.keys.format)
    store.check()
    catalog = CatalogFollower(store).latest()
    assert (catalog.entries, catalog.shop.margin_boost, len(catalog.settings)) == ({}, 0.5, 2)
