"""Parquet, workbooks, whole-file JSON, cancelled orders and Shopify's export."""

import gzip
import json
import zipfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions, read_orders
from boughtwith.miner.files.formats import xlsx
from boughtwith.miner.files.products.reader import read_catalog
from tests.miner.exports import MONGOEXPORT, SHOPIFY, workbook

BASKETS = [["22697", "tea"], ["007", "tea"], ["NA"]]
MARCH = datetime(2024, 3, 2, 18, 30)
MARCH_UTC = MARCH.replace(tzinfo=UTC)
LINES = [["Order", "SKU"], [11, 22697], [11, "tea"], [12, "007"], [12, "tea"], [13, "NA"]]
ONE_HOT = [["tea", 22697, "007", "NA"], [1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]]


def read(path, **options):
    return read_orders(path, FileOptions(**options))


def baskets_of(path, **options):
    return read(path, **options).to_polars()["items"].to_list()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "orders"


@pytest.mark.parametrize(
    "rows",
    [
        LINES,
        [[], ["Sales, March"], [], *([None, *row] for row in LINES)],
        [[22697, "tea"], ["007", None, "tea"], ["NA"]],
        [["Order", "Item 1", "Item 2"], [7, 22697, "tea"], [8, "007", "tea"], [9, "NA"]],
        [["Order", "Items"], [7, "22697, tea"], [8, "007, tea"], [9, "NA"]],
        ONE_HOT,
        [["Sales"], ONE_HOT[0], *(list(map(bool, row)) for row in ONE_HOT[1:])],
    ],
)
def test_a_sheet_is_read_in_each_layout(path, rows):
    assert baskets_of(workbook(path, {"Sales": rows, "Sheet2": []})) == BASKETS


def test_date_cells_need_no_date_order(path):
    rows = [["Order", "SKU", "Date"], [1, "a", MARCH], [2, "b", date(2024, 2, 3)]]
    orders = read(workbook(path, {"Sales": rows}))
    assert orders.times.to_list() == [datetime(2024, 2, 3, tzinfo=UTC), MARCH_UTC]
    assert "as order lines (sheet 'Sales', order = Order" in orders.report


def test_a_long_id_is_kept_from_a_text_cell_and_refused_from_a_numeric_one(path):
    rows = [["Order", "SKU"], [1, "123456789012345000"], [1, 123456789012345]]
    assert baskets_of(workbook(path, {"a": rows})) == [["123456789012345", "123456789012345000"]]
    with pytest.raises(InputError, match="rounded"):
        read(workbook(path, {"a": [*rows, [1, 123456789012345678]]}))


def test_several_sheets_are_chosen_by_name(path):
    workbook(path, {"2023": LINES[:3], "2024": [["Title"], LINES[0], *LINES[3:]]})
    with pytest.raises(InputError, match=r"several sheets \('2023', '2024'\).*`sheets"):
        read(path)
    with pytest.raises(InputError, match="`sheets` '2025' is not among"):
        read(path, sheets=["2025"])
    assert baskets_of(path, sheets=["2023"]) == BASKETS[:1]
    assert baskets_of(path, sheets=["2023", "2024"]) == BASKETS


@pytest.mark.parametrize(
    "columns",
    [
        {"order": [5, 5, 6, 6, 7], "sku": [item for basket in BASKETS for item in basket]},
        {"order": [5, 6, 7], "items": BASKETS},
        {"basket": BASKETS},
        {"items": pl.Series([*BASKETS[:2], ["NA", None]], dtype=pl.Array(pl.String, 2))},
        {"id": [5, 6, 7], "lines": [[{"product": {"sku": i}} for i in one] for one in BASKETS]},
        {"Item 1": ["22697", "007", "NA"], "Item 2": ["tea", "tea", None]},
        {str(name): list(map(bool, marks)) for name, *marks in zip(*ONE_HOT, strict=True)},
        {str(name): list(map(float, marks)) for name, *marks in zip(*ONE_HOT, strict=True)},
    ],
)
def test_parquet_is_read_in_each_layout(path, columns):
    pl.DataFrame(columns).write_parquet(path)
    assert baskets_of(path) == BASKETS


def test_parquet_column_names_are_never_items(path):
    pl.DataFrame({"a": ["x", "y"], "b": ["y", None]}).write_parquet(path)
    assert baskets_of(path, layout="baskets") == [["x", "y"], ["y"]]


@pytest.mark.parametrize("nested", [{}, {"tags": [["gift"]]}])
@pytest.mark.parametrize(
    ("sku", "text"),
    [
        ([22697.0], "22697"),
        ([900719925474099301], "900719925474099301"),
        ([Decimal("22697.00")], "22697"),
        ([b"007"], "007"),
        ([b"\xff\x01"], "ff01"),
        (pl.Series(["NA"], dtype=pl.Categorical), "NA"),
    ],
)
def test_parquet_columns_may_be_of_any_type(path, sku, text, nested):
    paris = pl.Series([MARCH_UTC]).dt.convert_time_zone("Europe/Paris")
    others = {"wait": [timedelta(1)], "clock": [MARCH.time()], "none": [None], "price": [1e30]}
    columns = {"order": [9], "sku": sku, "date": paris, "qty": [float("nan")]}
    pl.DataFrame(columns | others | nested).write_parquet(path)
    assert read(path).to_polars().rows() == [("9", MARCH_UTC, [text])]


@pytest.mark.parametrize("sku", [pl.Series([2.0**60]), pl.Series([2.0**25], dtype=pl.Float32)])
def test_an_id_too_long_for_its_floating_point_column_is_refused(path, sku):
    pl.DataFrame({"order": [9], "sku": sku}).write_parquet(path)
    with pytest.raises(InputError, match="rounded"):
        read(path)


def test_a_file_cut_short_is_refused(path):
    whole = [workbook(path, {"a": LINES}).read_bytes()]
    pl.DataFrame({"items": BASKETS}).write_parquet(path)
    for content in [*whole, path.read_bytes(), b'[{"items": ["a"]}' + b" " * 40 + b"]"]:
        path.write_bytes(content[:-30])
        with pytest.raises(InputError, match="orders: "):
            read(path)


def test_a_catalogue_may_be_a_workbook_or_parquet(path):
    updates = [{"item": "22697", "name": "Cup, green", "available": False}]
    rows = [["Stock list"], ["SKU", "Name", "Stock"], [22697, "Cup, green", 0]]
    assert read_catalog(workbook(path, {"a": rows})).updates == updates
    table = pl.DataFrame(rows[2:], schema=rows[1], orient="row")
    table.write_parquet(path)
    assert read_catalog(path).updates == updates
    table.with_columns(pins=pl.lit([7])).write_parquet(path)
    assert read_catalog(path).updates == [updates[0] | {"pins": [{"item": "7"}]}]


ORDERS = [{"order_id": f"o{at}", "items": basket} for at, basket in enumerate(BASKETS)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(BASKETS),
        json.dumps(ORDERS),
        json.dumps([order | {"order": {"id": 5}} for order in ORDERS]),
        "\ufeff" + json.dumps(ORDERS, indent=2).replace("\n", "\r\n"),
        json.dumps({"orders": ORDERS}, indent=2),
        "\n".join(json.dumps(order, indent=2) for order in ORDERS),
        json.dumps([{"order": at, "sku": i} for at, one in enumerate(BASKETS) for i in one]),
    ],
)
def test_json_may_be_one_document(path, text, pack):
    path.write_bytes(pack(text.encode()))
    assert baskets_of(path) == BASKETS


@pytest.mark.parametrize("options", [{}, {"item_column": "purchases.stock_code"}])
@pytest.mark.parametrize("text", ["\n".join(MONGOEXPORT), f"[{','.join(MONGOEXPORT)}]"])
def test_extended_json_stands_for_its_values(path, text, options):
    path.write_text(text)
    assert read(path, **options).to_polars().rows() == [
        ("65f400000000000000000001", MARCH_UTC, ["007", "900719925474099301"]),
        ("65f400000000000000000002", MARCH_UTC + timedelta(seconds=1), ["007"]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "order,sku,status\nA,x,paid\nB,x,\nC,y,cancel requested\nB,z,Cancelled\n",
        "order,sku,qty,status\nB,,0,wc-cancelled\nA,x,1,\nB,x,1,\nB,z,1,\nC,y,1,\n",
        "order,sku,Canceled at\nA,x,NULL\nB,x,2024-03-02\nB,z,\nC,y,0000-00-00 00:00:00\n",
        "order,items,status\nA,x,paid\nB,x|z,canceled\nC,y,paid\n",
        "order,x,y,z,cancelled\nA,1,0,0,0\nB,1,0,1,1\nC,0,1,0,0\n",
        '{"items":["x"],"cancelled":false}\n{"items":["x","z"],"cancelled":true}\n{"items":["y"]}',
    ],
)
def test_an_order_cancelled_on_any_row_is_left_out_and_counted(path, text):
    path.write_text(text)
    orders = read(path)
    assert orders.to_polars()["items"].to_list() == [["x"], ["y"]]
    assert "2 baskets of 2 items" in orders.report
    assert orders.report.endswith("1 cancelled order of 2 lines.")
    assert len(read(path, status_column="none")) == 3


def test_shopify_orders_go_by_name_and_items_by_sku_or_else_by_name(path):
    path.write_text(SHOPIFY)
    orders = read(path)
    assert orders.to_polars().rows() == [("#1001", MARCH_UTC, ["007", "Gift wrap - Red"])]
    assert orders.names == {"007": "Spoon", "Gift wrap - Red": "Gift wrap - Red"}
    assert "as Shopify's order export" in orders.report
    assert "left out 1 cancelled order of 2 lines" in orders.report


@pytest.mark.parametrize(
    "status",
    ["Failed", "wc-failed", "wc-pending", "Pending payment", "Pending", "On hold", "wc-on-hold"],
)
def test_an_unpaid_order_is_left_out_unless_another_file_has_it_paid(tmp_path, status):
    (path := tmp_path / "orders.csv").write_text(
        f"order,sku,status\n1,tea,{status}\n1,pot,\n2,cup,Pending shipment\n"
    )
    (newer := tmp_path / "newer.csv").write_text("order,sku,status\n1,tea,Completed\n")
    assert read_orders([path, newer]).baskets.to_lists() == [["cup"], ["tea"]]
    assert read_orders(path).report.endswith("left out 1 unpaid order of 2 lines.")
    assert read_orders(path).baskets.to_lists() == [["cup"]]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#DIV/0!"])
@pytest.mark.parametrize("column", ["Order", "SKU", "Qty", "Date"])
def test_an_error_cell_that_matters_is_refused_in_a_workbook_as_in_its_csv(path, column, error):
    good = {"Order": "1", "SKU": "a", "Qty": "1", "Date": "2024-03-02"}
    rows = [list(good), list(good.values()), list((good | {column: error}).values())]
    with pytest.raises(InputError, match=error):
        read(workbook(path, {"a": rows}))
    path.write_text("\n".join(map(",".join, rows)))
    with pytest.raises(InputError, match=error):
        read(path)


def test_an_error_cell_is_neither_a_name_nor_a_cancellation(path):
    header = ["Order", "SKU", "Description", "Cancelled at", "Margin"]
    orders = read(workbook(path, {"a": [header, [1, "a", "#N/A", "#N/A", "#DIV/0!"]]}))
    assert (orders.baskets.to_lists(), orders.names) == ([["a"]], {})


@pytest.mark.parametrize(
    "documents",
    [
        [{"row": 3, "line": "x", "order": 5, "items": ["a", "b"]}, {"order": 6, "items": []}],
        [{"order": 5, "lines": [{"sku": "a", "qty": 1}, None, {"sku": "b", "qty": 0}]}],
        [{"_id": {"$oid": "65f4"}, "items": ["a"]}],
        [{"name": "#1", "order_number": 1, "line_items": [{"name": "Tea"}]}],
    ],
)
def test_nested_parquet_gives_what_the_same_json_gives(path, documents):
    path.write_text(json.dumps(documents))
    expected = read(path).to_polars().rows()
    pl.DataFrame(documents).write_parquet(path)
    assert read(path).to_polars().rows() == expected != []


def test_a_workbook_that_unpacks_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(xlsx, "MOST_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * (2**20 + 1))
    with pytest.raises(InputError, match="1 MiB once it is unpacked"):
        read(path)


@pytest.mark.parametrize("is_filled", [True, False])
def test_a_stray_cell_far_away_is_refused_unless_it_is_only_formatted(path, is_filled):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([("order", "sku"), (1, "tea"), (1, "cup")]):
            sheet.write_row(at, 0, row)
        sheet.write("BA1000000", "x" if is_filled else None, book.add_format({"bold": True}))
    if is_filled:
        with pytest.raises(InputError, match="column BA and row 1,000,000"):
            read(path)
    else:
        assert baskets_of(path) == [["cup", "tea"]]
