import json

import pytest

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry
from boughtwith.miner.files import FileOptions, read_orders
from boughtwith.miner.files.large import external_sort
from tests.shared_data import data_set

FINDING = FileOptions(find_suspects=True)
WIDE = [(1, f"{2 + n * 0.37:.2f}") for n in range(150)]


def suspects(tmp_path, **sales):
    """Each item's (quantity, price) in one order after another. Both readers must agree."""
    rows = [
        f"o{order};{item};{quantity};{price}"
        for item, lines in ({"tea": [(1, "3")] * 150} | sales).items()
        for order, (quantity, price) in enumerate(lines)
    ]
    (path := tmp_path / "orders.csv").write_text("\n".join(["order;sku;qty;price", *rows]))
    found = read_orders(path, FINDING).suspects
    with external_sort.sort_on_disk([path], FINDING) as on_disk:
        assert on_disk.suspects == found
    assert read_orders(path).suspects == {}
    return found


@pytest.mark.parametrize("spell", [str, "${}".format, lambda p: f"{p.replace('.', ',')} €"])
def test_a_new_price_in_every_order_is_suspect(tmp_path, monkeypatch, spell):
    monkeypatch.setattr(external_sort, "_HELD_LINES", 64)
    assert suspects(tmp_path, x=[(1, spell(price)) for _, price in WIDE]) == {"x": "prices"}


@pytest.mark.parametrize(
    "sales",
    [
        {"ham": [*WIDE, (0.5, "9")]},
        {"ham per kg": WIDE},
        {"chicken": [(1, f"{6 + n / 50:.2f}") for n in range(150)]},
        dict.fromkeys(("ham", "brie", "cod", "figs"), WIDE),
        {"line totals": [(n, n * 2) for n in range(1, 150)]},
        {"often reduced": WIDE[::5] + [(1, "60")] * 120},
        {"unpriced": [(1, "ask us"), (1, "")] * 50},
    ],
)
def test_products_have_other_reasons_for_many_prices(tmp_path, sales):
    assert suspects(tmp_path, **sales) == {}


def test_prices_are_judged_where_the_name_leaves_a_doubt(tmp_path):
    assert suspects(tmp_path, Porto=WIDE, Postage=WIDE) == {"Porto": "prices"}


def test_shopify_marks_a_tip_whatever_it_is_called(tmp_path):
    lines = [
        {"sku": "tea", "name": "Tea", "quantity": 1, "price": "3.00"},
        {"sku": None, "name": "Dricks", "quantity": 1, "tip_payment_gateway": "shopify_payments"},
    ]
    order = {"name": "#1", "order_number": 1, "line_items": lines}
    (path := tmp_path / "orders.jsonl").write_text(json.dumps(order))
    assert read_orders(path, FINDING).held_back().doubted == {"Dricks": "platform"}


def test_a_real_shop_loses_its_charges_and_no_product():
    orders = read_orders(data_set("online_retail.csv.gz"), FINDING, times=False)
    lettered = {"POST", "DOT", "C2", "M", "m", "BANK CHARGES", "AMAZONFEE", "B", "S"}
    assert orders.held_back().doubted.keys() == lettered | {"23444", "23574", "23595"}
    assert orders.names["D"] == "Discount"
    # As with events and a product file, which bring no prices.
    named = {item: Entry(name, "Gifts") for item, name in orders.names.items()}
    assert Catalog().updated(named).doubted.keys() >= lettered
