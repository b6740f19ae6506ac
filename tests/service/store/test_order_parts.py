import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from boughtwith.service.domain import limits
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.domain.events import LOGGED_EVENT
from boughtwith.service.domain.order_parts import HEADER, LINE, LONE_LINE, REMOVED, WITHDRAWN, Part
from boughtwith.service.histories.keeper import Keeper
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.order_parts import join, keep_within_limit

NOW = 1.7e9


@pytest.fixture
def store(settings: Settings) -> Iterator[Store]:
    yield (store := Store(settings))
    store.close()


def header(order: int, **fields: Any) -> Part:
    return Part(f"h{order}", str(order), NOW, HEADER, {"time": 1e9 + order, **fields})


def line(order: int, item: str) -> Part:
    return Part(f"{order}{item}", str(order), NOW, LINE, {"items": [item]})


def baskets(store: Store, *parts: Part) -> dict[str, list[str] | None]:
    events = map(LOGGED_EVENT.validate_python, join(store, parts, None).events)
    return {event["order_id"]: event.get("items") for event in events}


def test_a_repeat_reports_both_orders_of_a_line_that_moved(store: Store) -> None:
    join(store, [header(1), header(2), line(1, "a"), line(1, "b"), line(2, "c")], None)
    moved = line(1, "b")._replace(order="2", version=NOW + 1)
    first = join(store, [moved], None)
    assert join(store, [moved], None) == first
    assert baskets(store, line(1, "b")) == {"1": ["a"], "2": ["b", "c"]}


def test_an_order_whose_last_line_is_deleted_is_removed(store: Store) -> None:
    assert baskets(store, line(1, "a")) == {}
    assert baskets(store, header(1)) == {"1": ["a"]}
    assert baskets(store, Part("1a", None, NOW + 1, REMOVED, {})) == {"1": None}


@pytest.mark.parametrize("turn_ms", [1, 3_000])
def test_processes_that_join_at_once_lose_no_line(
    settings: Settings, store: Store, monkeypatch: pytest.MonkeyPatch, turn_ms: int
) -> None:
    monkeypatch.setattr("boughtwith.service.store.order_parts._TURN_MS", turn_ms)

    def add(prefix: str) -> list[Any]:
        own = Store(settings)
        events = [join(own, [line(1, f"{prefix}{n}")], None).events[0] for n in range(30)]
        own.close()
        return events

    join(store, [header(1)], None)
    with ThreadPoolExecutor(3) as pool:
        events = [event for some in pool.map(add, "abc") for event in some]
    events.sort(key=lambda event: event["updated_at"])
    assert [len(event["items"]) for event in events] == list(range(1, 91))


@pytest.mark.parametrize("shape", ["headers first", "lines first", "shuffled", "lone lines"])
def test_past_the_limit_each_order_is_whole_or_left_out(
    store: Store, monkeypatch: pytest.MonkeyPatch, shape: str
) -> None:
    monkeypatch.setattr(limits, "JOINED_ROWS", 90)
    headers = list(map(header, range(150)))
    lines = [line(order, item) for order in range(150) for item in "abc"]
    parts = {
        "headers first": headers + lines,
        "lines first": lines + headers,
        "shuffled": random.Random(1).sample(headers + lines, 600),
        "lone lines": [it._replace(role=LONE_LINE) for it in lines[1::3] + lines],
    }[shape]
    events, dropped = [], 0
    for start in range(0, len(parts), 10):
        some = [part._replace(version=NOW - start % 70) for part in parts[start : start + 10]]
        events += join(store, some, None).events
        dropped += keep_within_limit(store)
    events.sort(key=lambda event: event.get("updated_at", event["time"]))
    found = {event["order_id"]: event.get("items") for event in events}
    assert {tuple(items) for items in found.values() if items} == {("a", "b", "c")}
    assert shape != "headers first" or all(found[str(order)] for order in range(130, 150))
    assert 100 <= dropped <= 150
    assert store.call("HLEN", store.keys.order_parts.places) <= 2 * 90


def test_an_order_that_was_let_go_can_be_removed_but_never_cut_short(
    store: Store, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(limits, "JOINED_ROWS", 6)
    for order in range(5):
        join(store, [header(order), line(order, "a"), line(order, "b")], None)
    assert keep_within_limit(store) == 3
    assert baskets(store, header(0), line(0, "a")._replace(version=NOW + 1)) == {}
    assert baskets(store, Part("0a", "0", NOW + 1, REMOVED, {})) == {}
    assert baskets(store, Part("h0", "0", NOW + 1, WITHDRAWN, {})) == {"0": None}
    assert baskets(store, line(1, "c")) == {"1": None}


def test_only_counting_anew_outdates_a_cancellation_from_elsewhere(store: Store) -> None:
    cancelled_at, later = NOW + 10, NOW + 20
    join(store, [header(1), line(1, "a")], None)
    edits = [part._replace(version=later) for part in (header(1), line(1, "b"))]
    [edited] = join(store, edits, None).events
    assert NOW < edited["updated_at"] < cancelled_at
    again = [Part("h1", "1", later + 1, WITHDRAWN, {}), header(1)._replace(version=later + 2)]
    [restored] = join(store, again, None).events
    assert restored["updated_at"] > cancelled_at


def test_an_order_with_too_many_rows_is_refused_more(
    store: Store, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(limits, "ORDER_ROWS", 2)
    joined = join(store, [header(1), line(1, "a"), line(1, "b")], None)
    assert joined.faults == ["an order may have 2 rows, deleted ones included"]


def test_only_a_customers_digest_is_kept_and_only_until_they_are_forgotten(
    settings: Settings, store: Store
) -> None:
    key, keys = CustomerKey("s" * 32), store.keys.order_parts
    join(store, [header(1, customer_id="ada"), header(2, customer_id="bob")], key)
    [event] = join(store, [line(1, "a")], key).events
    assert int(event["customer_digest"], 16) == key.digest("ada")
    assert b"customer" not in store.call("HGET", keys.orders, "1")

    lease = Lease.take(store, store.keys.keeper_lease)
    assert lease
    store.call("SADD", store.keys.partitions, 0)
    store.call("SADD", store.keys.partition(0).forgotten, key.digest("ada"))
    Keeper(settings, key, store, lease).erase_forgotten()
    lease.release()
    assert store.call("HKEYS", keys.buyers) == [b"2"]
    [event] = join(store, [header(1, customer_id="ada")._replace(version=NOW + 1)], key).events
    assert "customer_digest" not in event
    assert (store.call("HLEN", keys.buyers), store.call("ZCARD", keys.bought)) == (1, 1)
