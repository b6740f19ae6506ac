"""Mappings over the records that Debezium wrote for debezium_records/*.sql."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pytest

from boughtwith.service.domain import limits
from boughtwith.service.domain.order_parts import Assembly, Part
from boughtwith.service.domain.progress import MappedProgress
from boughtwith.service.mapper.partition import MappedPartition
from boughtwith.service.mapping.file import parse_mapping
from boughtwith.service.mapping.formats.decoder import Decoder
from boughtwith.service.mapping.translator import Mapped, Translator
from tests.service.mapping.debezium_records import FORMS, Captured, capture, saved

RECORDS = saved()
PLACED = 1709287200.25
LINES = """
[[source]]
topic = "orders"
type = "checkout"
where = "{_}status == 'paid'"
order_id = "{_}id"
time = "{_}placed"
total = "{_}total"

[[source]]
topic = "order_lines"
type = "checkout"
order_id = "{_}order_id"
item = "{_}sku"
quantity = "{_}quantity"
price = "{_}price"
"""
BASKETS = {
    "1": ["cup", "tea"],
    "2": ["egg", "pot", "tea"],
    "5": ["ham", "jam"],
    "6": ["cup", "pot"],
}
CATALOG = """
[[source]]
topic = "products"
type = "catalog"
item = "sku"
name = "title"
price = "price"

[[source]]
topic = "stock"
type = "catalog"
item = "sku"
available = "on_hand > `0`"
"""
each_form = pytest.mark.parametrize("form", FORMS)


def source(topic: str, kind: str = "checkout", **keys: str | bool) -> str:
    keys = {"topic": topic, "type": kind, **keys}
    return "[[source]]\n" + "".join(f"{key} = {json.dumps(it)}\n" for key, it in keys.items())


def translated(
    mapping: str, form: str, records: Sequence[Captured] = RECORDS
) -> list[list[Mapped]]:
    """What each partition's records give."""
    translator = Translator(parse_mapping(mapping), Decoder())
    partitions: dict[tuple[str, int], list[Mapped]] = defaultdict(list)
    for one in records:
        if one.form == form and one.table in translator.topics:
            earlier = partitions[one.table, one.partition]
            key, value = (text.encode() if text else None for text in (one.key, one.value))
            time = one.timestamp / 1000 + len(earlier) * 1e-6
            headers = [(name, b"") for name in one.headers]
            earlier.append(translator.translate(one.table, key, value, time, headers))
    return list(partitions.values())


def parts_in(partitions: Iterable[Iterable[Mapped]]) -> list[Part]:
    return [part for some in partitions for mapped in some for part in mapped.parts]


def faults_in(partitions: Iterable[Iterable[Mapped]]) -> list[str]:
    return [fault for some in partitions for mapped in some for fault in mapped.faults]


def standing(parts: Iterable[Part]) -> dict[str, Any]:
    """Each order's latest event, if that is a checkout, with the parts taken one at a time."""
    assembly, latest = Assembly(), {}
    for part in parts:
        joined = assembly.take([part])
        assert not joined.faults
        for event in joined.events:
            version = event.get("updated_at", event["time"])
            earlier, same = latest.get(event["order_id"], (0, None))
            assert version > earlier or event == same
            latest[event["order_id"]] = version, event
    return {order: event for order, (_, event) in latest.items() if "items" in event}


def baskets(parts: Iterable[Part]) -> dict[str, list[str]]:
    return {order: event["items"] for order, event in standing(parts).items()}


def plain(mapping: str, *records: tuple[Any, Any]) -> list[list[Mapped]]:
    """For records of the topic `t` that are written by hand, each a key and a value."""
    texts = [[it and json.dumps(it) for it in record] for record in records]
    return translated(mapping, "", [Captured("", "t", 0, 10**12, k, v, []) for k, v in texts])


@each_form
@pytest.mark.parametrize("path", ["", "after."])
def test_lines_and_orders_come_to_the_tables_in_any_order_and_with_replays(
    form: str, path: str
) -> None:
    partitions = translated(LINES.format(_=path), form)
    assert not faults_in(partitions)
    for seed in range(20):
        chance, parts = random.Random(seed), []
        queues = [parts_in([some]) for some in partitions]
        offsets = [0] * len(queues)
        while unread := [n for n, queue in enumerate(queues) if offsets[n] < len(queue)]:
            parts.append(queues[n := chance.choice(unread)][offsets[n]])
            offsets[n] = chance.randint(0, offsets[n]) if chance.random() < 0.1 else offsets[n] + 1
        assert baskets(parts) == BASKETS


@pytest.mark.slow
def test_debezium_still_writes_such_records(tmp_path: Path, kafka_brokers: str) -> None:
    records = capture(tmp_path, kafka_brokers)
    assert len(records) == len(RECORDS)
    for form in FORMS:
        assert baskets(parts_in(translated(LINES.format(_=""), form, records))) == BASKETS


@each_form
def test_an_order_has_its_own_rows_time_and_total_and_its_lines_prices(form: str) -> None:
    order = standing(parts_in(translated(LINES.format(_=""), form)))["1"]
    assert (order["time"], order["_amounts"]) == (PLACED, {"tea": 7, "cup": 2})
    assert order.get("total") == (None if form == "bare" else 12.5)


@each_form
@pytest.mark.parametrize(("column", "time"), [("zoned", PLACED), ("day", 1709251200)])
def test_dates_and_zoned_times_are_read(form: str, column: str, time: float) -> None:
    mapping = source("orders", order_id="id", items="lines[].sku", time=column)
    assert standing(parts_in(translated(mapping, form)))["1"]["time"] == time


@each_form
@pytest.mark.parametrize("path", ["", "after."])
def test_whole_orders_follow_their_rows_though_a_delete_lacks_their_id(
    form: str, path: str
) -> None:
    keys = {"where": "status == 'paid'", "order_id": "number", "items": "lines[].sku"}
    mapping = source("orders", **{key: path + text for key, text in keys.items()})
    assert baskets(parts_in(translated(mapping, form))) == {
        "A1": ["cup", "tea"],
        "A2": ["cup", "tea"],
        "A5": ["ham", "jam"],
        "A6": ["cup", "pot"],
    }


@each_form
def test_a_source_of_cancellations_holds_against_later_lines(form: str) -> None:
    mapping = source("order_lines", order_id="order_id", items="[sku]")
    mapping += source("orders", "order_cancelled", where="status == 'cancelled'", order_id="id")
    assert baskets(parts_in(translated(mapping, form))) == BASKETS | {"4": ["cup", "tea"]}


def test_a_where_that_asks_for_inserts_does_not_remove_updated_orders() -> None:
    mapping = source("orders", where="op == 'c' || op == 'r'", order_id="id", items="lines[].sku")
    assert baskets(parts_in(translated(mapping, "bare"))).keys() == set("12356")


@pytest.mark.parametrize(("table", "removed"), [("sales", ["S2"]), ("orders", [])])
def test_the_delete_of_an_unknown_row_needs_the_whole_row(table: str, removed: list[str]) -> None:
    deletes = [one for one in RECORDS if not one.value or '"op":"d"' in one.value]
    mapping = source(table, order_id="number", items="skus")
    joined = Assembly().take(parts_in(translated(mapping, "bare", deletes)))
    assert [event["order_id"] for event in joined.events] == removed
    assert ["REPLICA IDENTITY FULL" in it for it in joined.faults] == [True] * (not removed)


def test_a_second_snapshot_changes_no_basket() -> None:
    snapshot = [one for one in RECORDS if one.value and '"op":"r"' in one.value]
    again = [one._replace(timestamp=one.timestamp + 10**8) for one in snapshot]
    once, twice = (
        standing(parts_in(translated(LINES.format(_=""), "bare", records)))
        for records in (snapshot, snapshot + again)
    )
    assert once.keys() == set("1345")
    for order, event in twice.items():
        assert event | {"updated_at": 0} == once[order] | {"updated_at": 0}


@pytest.mark.parametrize("form", ["schemas", "flat", "rewritten"])
def test_products_and_stock_follow_their_tables(form: str) -> None:
    partitions = translated(CATALOG, form)
    entries: dict[str, dict[str, Any]] = defaultdict(dict)
    for update in (it for some in partitions for mapped in some for it in mapped.updates):
        entries[update["item"]] |= {key: it for key, it in update.items() if key != "item"}
    assert entries == {
        "tea": {"name": "Tea", "price": 3.75, "unlisted": False, "available": True},
        "cup": {"name": "Cup", "price": 2, "unlisted": False, "available": False},
        "jam": {"name": "Jam", "price": 4, "unlisted": True},
    }
    assert not faults_in(partitions)
    emptied = [mapped.emptied for some in partitions for mapped in some if mapped.emptied]
    assert emptied == [{"available": False}] * (form == "schemas")


def test_truncating_orders_is_a_dead_letter() -> None:
    mapping = source("t", order_id="id", items="skus")
    [[mapped]] = plain(mapping, (None, {"op": "t", "source": {"table": "old"}}))
    assert (mapped.parts, mapped.emptied) == ([], {})
    assert ["truncated" in fault for fault in mapped.faults] == [True]


def test_a_price_without_its_scale_names_the_remedy() -> None:
    faults = faults_in(translated(CATALOG, "bare"))
    assert faults
    assert all("decimal.handling.mode=string" in fault for fault in faults)


def test_another_warehouses_stock_is_passed_over() -> None:
    mapping = source("t", "catalog", where="at == 'main'", item="sku", available="n > `0`")
    key = {"sku": "tea", "at": "outlet"}
    changes = [(key, {"op": "u", "after": key | {"n": 1}}), (key, {"op": "d", "before": key})]
    assert [mapped.updates for mapped in plain(mapping, *changes)[0]] == [[], []]


def test_an_update_that_leaves_out_a_long_column_keeps_the_items() -> None:
    mapping = source("t", where="paid", order_id="id", items="skus")
    row = {"id": 1, "paid": False, "skus": '["tea", "cup"]'}
    paid = row | {"paid": True, "skus": "__debezium_unavailable_value"}
    changes = [({"id": 1}, {"op": "c", "after": row}), ({"id": 1}, {"op": "u", "after": paid})]
    parts = parts_in(plain(mapping, *changes))
    assert baskets(parts) == {"1": ["cup", "tea"]}
    assert "leaves out the order's items" in Assembly().take(parts[1:]).faults[0]


@pytest.mark.parametrize("key", [None, {"order_id": 1}, "1"])
def test_lines_without_a_key_of_their_own_are_told_apart_by_content(key: Any) -> None:
    tea, cup, pot, jam = ({"order_id": 1, "sku": sku} for sku in ("tea", "cup", "pot", "jam"))
    changes = [{"op": "c", "after": line} for line in (tea, cup, jam)]
    changes += [{"op": "u", "before": cup, "after": pot}, {"op": "d", "before": jam}]
    mapping = source("t", order_id="order_id", item="sku")
    assert baskets(parts_in(plain(mapping, *((key, it) for it in changes)))) == {
        "1": ["pot", "tea"]
    }


@pytest.mark.parametrize("rows", [False, True])
def test_unmarked_records_remove_an_order_only_if_they_are_declared_rows(rows: bool) -> None:
    mapping = source("t", where="paid", order_id="id", items="skus", rows=rows)
    [[mapped]] = plain(mapping, ({"id": 1}, {"id": 1, "paid": False, "skus": ["tea"]}))
    assert [it["type"] for it in Assembly().take(mapped.parts).events] == ["order_cancelled"] * rows


def test_a_local_time_that_seems_to_be_ahead_costs_no_order() -> None:
    mapping = source("t", order_id="id", items="skus", time="at")
    row = {"id": 1, "skus": ["tea"], "at": (10**9 + 9 * 3600) * 10**6}
    order = standing(parts_in(plain(mapping, ({"id": 1}, {"op": "c", "after": row}))))["1"]
    assert order["time"] == pytest.approx(10**9, abs=1)


def test_an_outboxs_other_events_remove_no_order() -> None:
    mapping = source("t", where="kind == 'placed'", order_id="id", items="skus")
    shipped = Captured(
        "", "t", 0, 10**12, '"1"', '{"id": 1, "kind": "shipped"}', RECORDS[0].headers
    )
    assert shipped.headers
    assert translated(mapping, "", [shipped]) == [[Mapped([], [], [], [])]]


def test_ordinary_events_are_joined_and_those_that_do_not_match_take_nothing_back() -> None:
    mapping = source("t", where="kind == 'placed'", order_id="id")
    mapping += source("t", where="kind == 'line'", order_id="id", item="sku")
    events = [{"kind": "placed"}, {"kind": "shipped"}]
    events += [{"kind": "line", "sku": sku} for sku in ("tea", "cup")]
    parts = parts_in(plain(mapping, *(("ada", {"id": 1} | event) for event in events)))
    assert baskets(parts) == {"1": ["cup", "tea"]}


@pytest.mark.parametrize(
    "items", ["[ sku ]", "[to_string(sku)]", "[{item: sku, quantity: n}]", "@.[sku]"]
)
def test_a_list_of_one_is_a_line_however_it_is_written(items: str) -> None:
    lines = [(None, {"id": 1, "sku": sku, "n": 1}) for sku in ("tea", "cup")]
    parts = parts_in(plain(source("t", order_id="id", items=items), *lines))
    assert baskets(parts) == {"1": ["cup", "tea"]}


@pytest.mark.parametrize(
    "mapping",
    [
        source("order_lines", order_id="after.order_id", items="after.sku"),
        source("order_lines", "item_added", cart_id="after.order_id", item="after.sku"),
    ],
)
def test_lines_that_are_mapped_as_something_else_say_how_to_map_them(mapping: str) -> None:
    partitions = translated(mapping, "bare")
    assert not any(mapped.events for some in partitions for mapped in some)
    assert not any("items" in event for event in Assembly().take(parts_in(partitions)).events)
    assert {fault[-17:] for fault in faults_in(partitions)} == {"order_id and item"}


def test_an_order_that_outgrows_an_event_is_left_out_whole() -> None:
    state = MappedPartition("t", "id", MappedProgress(), 0, None)
    items = [f"{number:0100}" for number in range(limits.EVENT_BYTES // 100)]
    state.add_joined({"type": "checkout", "order_id": "1", "items": items, "updated_at": 5}, 0)
    [(_, value)], [letter] = state.output.records, state.output.dead_letters
    assert (json.loads(value)["type"], letter.reason) == ("order_cancelled", "over_limit")
