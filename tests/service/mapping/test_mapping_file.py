import pytest

from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.mapping.file import load_mapping
from tests.service.mapping.mapped import SENT, mapped, source

ORDER = {"order_id": "number", "items": "lines[].sku"}
RECORD = {"number": 7, "lines": [{"sku": "tea"}, {"sku": 12}]}
EVENT = {"type": "checkout", "order_id": "7", "items": ["tea", "12"], "time": SENT}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (source(**ORDER, were="a"), "'were' is not a key of checkout. The closest is where"),
        (source(**ORDER, type="chekout"), "'chekout' is not a type. The closest is checkout"),
        (source(**ORDER, type=None), "needs a type"),
        (source(**ORDER, topic=None), "source 2: needs topic or webhook"),
        (source(**ORDER, topic="orders.*"), "topic: should be one name"),
        (source(**ORDER, topic="ours"), "source 2 (ours): topic: that is boughtwith's own"),
        (source(**ORDER, where="status = 'paid'"), "source 2 (orders): where: "),
        (source(order_id="a", items="lines[.sku"), "items: 'lines[.sku' is not JMESPath"),
        (source(order_id="", items="a"), "order_id: '' is not JMESPath"),
        (source(order_id="lower(a)", items="a"), "no function lower()"),
        (source(order_id="join(a)", items="a"), "join() takes 2, not 1"),
        (source(order_id=7, items="a"), "order_id: should be text"),
        (source(items="a"), "needs order_id or cart_id"),
        (source(type="item_added", cart_id="a"), "needs item"),
        (source(**ORDER, _import="a"), "'_import' is not a key"),
        ("[[sources]]", "The closest is source"),
        ("[[source]]\ntopic = orders", "line 7"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_cause(tmp_path, text, cause):
    (path := tmp_path / "m.toml").write_text(source(**ORDER) + text)
    with pytest.raises(SettingsError) as refusal:
        load_mapping(path, "ours")
    assert str(refusal.value).startswith(f"{path}: ")
    assert cause in str(refusal.value)


def test_a_file_saved_on_windows_is_read_and_an_empty_one_is_refused(tmp_path):
    (path := tmp_path / "m.toml").write_text(source(**ORDER), "utf-8-sig", newline="\r\n")
    assert [one.topic for one in load_mapping(path)] == ["orders"]
    for content, cause in [(b"", r"\[\[source\]\]"), ("é".encode("utf-16"), "UTF-8")]:
        path.write_bytes(content)
        with pytest.raises(SettingsError, match=cause):
            load_mapping(path)


def test_each_source_of_a_topic_takes_its_own_records():
    mapping = source(**ORDER, where="status == 'paid'")
    mapping += source(type="order_cancelled", order_id="number", where="status == 'void'")
    mapping += source(**ORDER, topic="other")
    assert mapped(mapping, RECORD | {"status": "paid"}).events == [EVENT]
    [cancellation] = mapped(mapping, RECORD | {"status": "void"}).events
    assert cancellation == {"type": "order_cancelled", "order_id": "7", "time": SENT}
    assert not any(mapped(mapping, RECORD | {"status": "open"}))


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("item_added", {"cart_id": "c", "item": "tea", "quantity": 2, "id": "e", "time": 1e9}),
        ("item_removed", {"cart_id": "c", "item": "tea", "time": 1e9}),
        ("cart_updated", {"cart_id": "c", "items": [], "time": 1e9}),
        (
            "checkout",
            {"cart_id": "c", "time": 1e9, "total": 3, "currency": "EUR", "updated_at": 2e9},
        ),
        ("customer_forgotten", {"customer_id": "u"}),
    ],
)
def test_every_event_type_can_be_mapped(kind, fields):
    mapping = source(type=kind, **{name: f"data.{name}" for name in fields})
    assert mapped(mapping, {"data": fields}).events == [{"type": kind, **fields}]


def test_a_product_becomes_a_catalogue_update():
    mapping = source(type="catalog", item="id", name="title", available="stock > `0`")
    [update] = mapped(mapping, {"id": 3, "title": "Tea", "stock": 0}).updates
    assert update == {"item": "3", "name": "Tea", "available": False}


@pytest.mark.parametrize(
    "time",
    [
        *(1_700_000_000 * 1000**power for power in range(4)),
        "1700000000000000",
        "2023-11-14T23:13:20+01:00",
        "2023-11-14T22:13:20.000000000Z",
        "2023-11-14 22:13:20",
    ],
)
def test_a_time_may_have_any_usual_form(time):
    [event] = mapped(source(**ORDER, time="at"), RECORD | {"at": time}).events
    assert event["time"] == 1_700_000_000


@pytest.mark.parametrize("nothing", [None, "", 0])
def test_a_record_without_a_time_takes_its_timestamp(nothing):
    assert mapped(source(**ORDER, time="at"), RECORD | {"at": nothing}).events == [EVENT]


def test_lines_that_are_no_purchase_and_prices_that_are_unusable_cost_no_order():
    lines = [
        {"sku": "tea", "n": "2", "each": "3.50"},
        {"sku": 12.0, "n": 1, "each": -1},
        {"sku": "returned", "n": -1, "each": 1},
        {"sku": None, "n": 1, "each": 1},
    ]
    mapping = source(order_id="number", items="lines[].{item: sku, quantity: n, price: each}")
    [event] = mapped(mapping, {"number": 7.0, "lines": lines}).events
    assert event == EVENT | {"_amounts": {"tea": 7}}
    assert not any(mapped(mapping, {"number": 7, "lines": lines[2:]}))


@pytest.mark.parametrize(("key", "path"), [(b"7", "_key"), (b'{"id": 7}', "_key.id")])
def test_an_id_may_come_from_the_key(key, path):
    assert mapped(source(order_id=path, items="lines[].sku"), RECORD, key).events == [EVENT]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"items": "missing[].sku"}, "items: the expression found none"),
        ({"items": "lines"}, "items[0].item: Field required"),
        ({"order_id": "missing"}, "needs an order_id"),
        ({"time": "email"}, "time: should be a time"),
        ({"total": "abs(email)"}, "total: abs() takes number"),
        ({"where": "email > `1`"}, "where: the expression does not fit"),
    ],
)
def test_a_fault_names_the_source_and_the_field_but_no_content(keys, cause):
    result = mapped(source(**ORDER | keys), RECORD | {"email": "ada@shop.example"})
    [fault] = result.faults
    assert (result.events, cause in fault, "ada" in fault) == ([], True, False), fault
    assert fault.startswith("source 1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * 2**20 + "\n", "may have 1,048,576 bytes"),
        ("source = " + "[" * 5_000, "nested too deeply"),
    ],
    ids=["long", "deep"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, text, cause):
    (path := tmp_path / "mapping.toml").write_text(text)
    with pytest.raises(SettingsError, match=cause):
        load_mapping(path)
