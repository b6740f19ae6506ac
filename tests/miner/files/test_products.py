"""Catalogue files as shops export them and people type them."""

import json

import pytest

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.products import rows as product_rows
from boughtwith.miner.files.products.reader import read_catalog


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "products").write_bytes(text.encode())
        return read_catalog(tmp_path / "products", FileOptions(**options))

    return read


@pytest.mark.parametrize(
    "text",
    [
        'item,name,available\n007,"Tea, black",yes\ncup,,no\n',
        "\ufeffStock list\r\n\r\nSKU;Title;In stock?\r\n007;Tea, black;1\r\n;;\r\ncup;;0\r\n",
        "id\tdescription\tavailability\n007\tTea, black\tin_stock\ncup\tNULL\tOut of stock\n",
        "Product ID|Product Name|Stock quantity\n007|Tea, black|1,200\ncup||-2\n",
        "sku;name;sold out\n007;Tea, black;FALSE\nsku;name;sold out\ncup;;x\n",
        '[\n{"item": "007", "name": "Tea, black", "available": true},\n'
        '{"item": "cup", "name": null, "available": false}]',
        '{"sku": "007", "title": "Tea, black", "stock": 3}\n\n'
        '{"sku": "cup", "title": "", "stock": 0}',
    ],
)
def test_the_usual_forms_and_spellings_give_the_same_updates(read, text):
    assert read(text).updates == [
        {"item": "007", "name": "Tea, black", "available": True},
        {"item": "cup", "name": None, "available": False},
    ]


def test_the_account_says_what_was_used_and_what_was_not(read):
    assert read("SKU,Product Type,Weight\ntea,Drinks,2\n,Drinks,3\n").report == (
        "Read products as comma-separated rows (item = SKU, category = Product Type): 1 item; "
        "left out 1 row without an item; did not use 'Weight'."
    )


def test_a_parent_of_zero_is_no_parent_and_ids_match_those_of_orders(read):
    updates = read("Nr,parent id\n1,0.0\n2,1.0\n", item_column="nr").updates
    assert updates == [{"item": "1", "parent": None}, {"item": "2", "parent": "1"}]


def test_pins_add_up_over_cells_columns_and_rows(read):
    text = "sku,pin 1,pin 2,pin until\ntea,cup | pot,,\ntea,,jam,31/01/2027\ncup,,,\n"
    assert [update["pins"] for update in read(text).updates] == [
        [{"item": "cup"}, {"item": "pot"}, {"item": "jam", "until": "2027-01-31"}],
        [],
    ]


def test_a_json_object_changes_only_the_fields_that_it_has(read):
    pin = '{"item": "pot", "from": "2027-01-01"}'
    assert read(f'[{{"item": 1, "hidden": true}}, {{"item": 2, "pins": [{pin}]}}]').updates == [
        {"item": "1", "hidden": True},
        {"item": "2", "pins": [{"item": "pot", "from": "2027-01-01"}]},
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sku,hidden\ntea,perhaps\n", "row 2: 'perhaps' under 'hidden'"),
        ("sku,name\ntea,Tea, black\n", "row 2 has more cells"),
        ("sku,name\ntea,Tea\ntea,Chai\n", "row 3 gives 'tea', first seen in row 2"),
        ("sku,hiden\ntea,yes\n", "nothing to set among 'sku', 'hiden'"),
        ("code,name\ntea,Tea\n", "`item_column"),
        ("sku,name\n", "no items"),
        ("sku,pin,pin until\ntea,cup,01/02/2027\n", "`date_order"),
        ('[\n\n{"item": "tea",}]', "line 3 is not valid JSON"),
        ('["tea"]', "entry 1 should be an object"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_categories_that_look_the_same_are_the_same(read):
    updates = read("sku,category\na,Th\u00e9 vert\nb,The\u0301\u00a0vert\n").updates
    assert {update["category"] for update in updates} == {"Th\u00e9 vert"}


def test_controls_have_columns_and_dates_switch_them_on(tmp_path):
    (file := tmp_path / "controls.csv").write_text(
        "sku;hidden;hidden until;ignored from;boost;never with\n"
        "tea;yes;2027-12-24;;1,5;cup|pot\n"
        "cup;no;2027-12-24;2027-02-01;;\n"
    )
    assert read_catalog(file).updates == [
        {
            "item": "tea",
            "hidden": {"until": "2027-12-24"},
            "boost": "1.5",
            "never_with": ["cup", "pot"],
        },
        {
            "item": "cup",
            "hidden": False,
            "ignored": {"from": "2027-02-01"},
            "boost": None,
            "never_with": None,
        },
    ]


@pytest.mark.parametrize(
    ("rows", "items"),
    [
        ("tea,Tea,2\ncup,Cup,3\nTotal,,5\n", ["tea", "cup"]),
        ("tea,Tea,2\nZwischensumme:,,2 €\ncup,Cup,3\nGrand Total,2,5\n", ["tea", "cup"]),
        ("tea,Tea,2\ncup,Cup,3\nTOTAL,2 products,5 kr\n", ["tea", "cup"]),
        ("tea,Tea,2\ncup,Cup,3\nTotal (2 items),-,=SUM(C2:C3)\n", ["tea", "cup"]),
        ("Total,,#REF!\ntea,Tea,2\ncup,Cup,3\n", ["tea", "cup"]),
        ("tea,Tea,2\nTotal,Toothpaste,3\n", ["tea", "Total"]),
        ("tea,,2\nTotal,,3\ncup,,4\n", ["tea", "Total", "cup"]),
    ],
)
def test_a_row_of_sums_is_no_item_but_a_product_may_be_called_total(read, rows, items):
    found = read(f"sku,name,price\n{rows}")
    assert [one["item"] for one in found.updates] == items
    assert ("without an item" in found.report) == ("Total" not in items)


@pytest.mark.parametrize(("last", "items"), [("1.2E+03,,Total", ["1"]), ("3,Total,2", ["1", "2"])])
def test_the_caption_of_sums_stands_where_the_id_would(read, last, items):
    assert [one["item"] for one in read(f"price,name,sku\n2,Tea,1\n{last}\n").updates] == items


def test_a_spreadsheets_error_is_no_price_of_zero(read):
    found = read("sku,price\ntea,#DIV/0!\ncup,2\n")
    assert [one["price"] for one in found.updates] == [None, 2]
    assert "1 unusable cell" in found.report


@pytest.mark.parametrize(
    "text", ["sku,name\na,A\nb,B\nc,C\n", json.dumps([{"sku": one, "name": one} for one in "abc"])]
)
def test_a_file_with_too_many_rows_is_refused(read, monkeypatch, text):
    monkeypatch.setattr(product_rows, "MOST_ROWS", 3)
    assert len(read(text).updates) == 3
    monkeypatch.setattr(product_rows, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="may have 2 rows"):
        read(text)
