"""Each layout, in the forms in which people save it, gives the same baskets or a clear refusal."""

import gzip
import itertools
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions, read_orders
from boughtwith.miner.files.cleaning import item_codes, join, purchases
from tests.shared_data import data_set

BASKETS = [["cup", "tea"], ["007", "tea"], ["NA"], ["007", "cup", "tea"]]
LINES = """\
order_id,sku,description,quantity
a1,tea,Green tea,2
a1,cup,"Cup, blue",1
a2,tea,Green tea,1
a2,007,Spoon,3
a3,NA,Salt,1
a4,007,Spoon,1
a4,cup,"Cup, blue",1
a4,tea,tea?,1
"""
ROWS = "tea,cup\ntea,007\nNA\n007,cup,tea\n"
ONE_HOT = "tea,cup,007,NA\n1,1,0,0\n1,0,1,0\n0,0,0,1\n1,1,1,0\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="orders.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def baskets_of(paths, **options):
    return read_orders(paths, FileOptions(**options)).to_polars()["items"].to_list()


RESAVED = {
    "as it is": lambda text: text,
    "gzipped": lambda text: gzip.compress(text.encode()),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "a BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n") + "  \n,,\n",
    "no last line end": str.rstrip,
    "a trailing separator": lambda text: text.replace("\n", ",\n"),
    "stray spaces": lambda text: text.replace("tea,", " tea\u00a0, ").replace(', "', ',"'),
    "a hint for Excel": lambda text: "sep=;\n" + text.replace(",", ";"),
}


@pytest.mark.parametrize("form", RESAVED)
@pytest.mark.parametrize("text", [LINES, ROWS, ONE_HOT], ids=["lines", "baskets", "onehot"])
def test_a_file_saved_another_way_gives_the_same_baskets(save, text, form):
    assert baskets_of(save(RESAVED[form](text))) == BASKETS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("title.csv", "Sales, March\nExported by: shop\n\n" + LINES),
        ("title.csv", "Sales\n\n" + ONE_HOT),
        ("spelling.csv", LINES.replace("order_id,sku", " Invoice No. ,STOCK CODE")),
        ("joined.csv", LINES + LINES),
        ("total.csv", LINES + "Total,,,11\n"),
        ("padded.csv", "tea,,cup\ntea,007,\n,,NA\n007,cup,tea\n"),
        ("quoted.csv", '"tea", "cup"\n"tea","007"\n"NA"\n007,"cup",tea\n'),
        ("spaces.dat", "tea cup \ntea  007\nNA\n007 cup tea\n"),
        ("wide.csv", "Item 1,Item 2,Item 3\n" + ROWS),
        ("pandas.csv", ",0,1,2\n0,tea,cup,\n1,tea,007,\n2,NA,,\n3,007,cup,tea\n"),
        ("counted.csv", "Item(s),Item 1,Item 2\n2,tea,cup\n2,tea,007\n1,NA\n3,007,cup,tea\n"),
        ("cell.csv", 'id,items\n7,"tea, cup"\n8,"tea,007"\n9,NA\n10,"007,cup,tea"\n'),
        ("cell.csv", "order,items,total\n7,tea|cup,1\n8,tea|007,2\n9,NA,3\n10,007|cup|tea,4\n"),
        ("cell.csv", '"tea,cup"\n"tea,007"\n"NA"\n"007,cup,tea"\n'),
        ("cell.csv", "items\n" + ROWS),
        (
            "cell.tsv",
            "order\titems\n7\t['tea', 'cup']\n8\t['tea', '007']\n9\t['NA']\n10\t[007,cup,tea]\n",
        ),
        ("flags.csv", ONE_HOT.replace("1,", "TRUE,").replace("0,", "False,")),
        ("remarks.csv", ONE_HOT.replace("\n", ",gift\n").replace("NA,gift", "NA,Remarks")),
        ("blanks.csv", "tea,cup,007,NA\nx,x,,\nx,,x,\n,,,x\nx,x,x,\n"),
        ("amounts.csv", "order,tea,cup,007,NA\nA,2,9,0,0\nB,4,-1,3,0\nC,0,0,0,5\nD,2,2,2,0\n"),
        ("a.jsonl", '\ufeff["tea","cup"]\n\n["tea","007",null]\n[]\n["NA"]\n["007","cup","tea"]\n'),
        (
            "orders.jsonl",
            '{"items":["tea","cup"],"address":{"city":"?"}}\n{"items":["tea","007"]}\n'
            '{"items":["NA"]}\n{"items":["007","cup","tea"]}\n',
        ),
        (
            "nested.jsonl",
            '{"id":5,"line_items":[{"sku":"tea"},{"sku":"cup"},{"sku":"NA","quantity":0}]}\n'
            '{"id":"b","line_items":[{"sku":"tea"},{"sku":"007"}]}\n'
            '{"id":"c","line_items":[{"sku":"NA","quantity":2}]}\n'
            '{"id":"d","line_items":[{"sku":"007"},{"sku":"cup"},{"sku":"tea"}]}\n',
        ),
        (
            "lines.jsonl",
            "".join(
                f'{{"order_id":{order},"item":"{item}"}}\n'
                for order, basket in enumerate(BASKETS)
                for item in basket
            ),
        ),
    ],
)
def test_each_layout_is_recognised(save, name, text):
    assert baskets_of(save(text, name)) == BASKETS


@pytest.mark.parametrize(
    ("text", "cause", "options", "baskets"),
    [
        (
            "nr,what\n1,a\n1,b\n2,a\n",
            "may be a header.*`basket_columns",
            {"basket_columns": ["nr"], "item_column": "what"},
            [["a", "b"], ["a"]],
        ),
        (
            "1,a\n1,b\n2,a\n3,c\n",
            r'looks like order ids.*`basket_columns=\["1"\], item_column="2"`',
            {"basket_columns": ["1"], "item_column": "2"},
            [["a", "b"], ["a"], ["c"]],
        ),
        (
            "T1,a,b\nT2,a\nT3,c,b\n",
            "looks like order ids",
            {"basket_columns": ["1"]},
            [["a", "b"], ["a"], ["b", "c"]],
        ),
        (
            "a,b\nc,d\nd,e\n",
            '`layout="baskets"`',
            {"layout": "baskets"},
            [["a", "b"], ["c", "d"], ["d", "e"]],
        ),
        (
            "Sales\n\na,b\na\nb\n",
            "looks like a title",
            {"layout": "baskets"},
            [["Sales"], ["a", "b"], ["a"], ["b"]],
        ),
        (
            "member,date,item\n1,01-02-2015,a\n1,02-02-2015,a\n1,01-02-2015,b\n",
            r'`basket_columns=\["member", "date"\]`',
            {"basket_columns": ["member", "date"], "date_order": "dmy"},
            [["a", "b"], ["a"]],
        ),
        (
            "order,sku,qty\n1,a,1\n1,b,n/a\n",
            "row 3: 'n/a' is not a quantity.*`quantity_column=\"none\"`",
            {"quantity_column": "none"},
            [["a", "b"]],
        ),
        (
            "order,sku\n1,café\n".encode("cp1252"),
            "`encoding",
            {"encoding": "cp1252"},
            [["café"]],
        ),
        ("order,sku\n1,café\n".encode("utf-16"), "`encoding", {"encoding": "utf-16"}, [["café"]]),
    ],
)
def test_an_unclear_file_names_the_option_that_settles_it(save, text, cause, options, baskets):
    with pytest.raises(InputError, match=cause):
        read_orders(save(text))
    assert baskets_of(save(text), **options) == baskets


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "a.csv: the file is empty"),
        ("a.csv", "order,sku\n", "no rows under the header"),
        ("a.csv", "order,sku\n1,a\n2,b,c\n", "row 3 has more cells than the header"),
        ("a.csv", 'order,sku\n1,12" pan\n2,b\n', "out of place, probably on line 2"),
        ("a.csv", 'a,b\na\n"b\nc",a\n', "row 3 opens a quote"),
        ("a.csv", "order,sku\n1,1.23457E+17\n", "rounded by a spreadsheet"),
        ("a.csv", "order,sku,SKU\n1,a,b\n", "two columns are called"),
        ("a.csv", ONE_HOT + "1,maybe,0,0\n", "row 6: 'maybe' is not a quantity of 'cup'"),
        ("a.csv.gz", gzip.compress(LINES.encode())[:-20], "ended before"),
        ("a.jsonl", '["a"]\n' * 500 + '["a",]\n', "line 501 is not valid JSON"),
        ("a.jsonl", '["a"]\n{"items":["a"]}\n', "row 2 is not of the same kind"),
        ("a.jsonl", '{"items":["a"]}\n{"items":"a,b"}\n', "row 2 is not of the same kind"),
        ("a.jsonl", '{"items":["a"]}\n{"items":[["a"]]}\n', "changes its kind"),
        ("a.jsonl", "5\n", "must be an array of items"),
        ("a.json", '[["a"],["b"],]', "entry 3 is not valid JSON"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(save, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_orders(save(text, name))


def test_a_missing_file_or_column_is_named(save, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_orders(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="`item_column` 'skew' is not among the columns: 'order_"):
        baskets_of(save(LINES), item_column="skew")


@pytest.mark.parametrize(
    ("text", "baskets"),
    [
        ("item1,item2\n1,0\n1,1\n", [["item1"], ["item1", "item2"]]),
        ("item1,item2\n25,52\n39,\n", [["25", "52"], ["39"]]),
        ("sku1,sku2\nsku3\n", [["sku1", "sku2"], ["sku3"]]),
        ("0,1,2\n3,4\n", [["0", "1", "2"], ["3", "4"]]),
        ("a\nb,c\nx,y\n", [["a"], ["b", "c"], ["x", "y"]]),
        ("Date,Fig,Nut\n1,0,1\n0,1,1\n", [["Date", "Nut"], ["Fig", "Nut"]]),
        ("101,102\n1,0\n1,1\n", [["101"], ["101", "102"]]),
    ],
)
def test_items_that_resemble_column_names_or_marks_are_not_mistaken(save, text, baskets):
    assert baskets_of(save(text)) == baskets


def test_ids_stay_text(save):
    ids = ["007", "7", "7.0", "85123A", "85123a", "900719925474099301", "NA", "null"]
    path = save("order,sku\n" + "".join(f"1,{one}\n" for one in ids), "[glob]*.csv")
    assert baskets_of(path) == [ids]
    assert baskets_of(save('[7,"7",900719925474099301]', "a.jsonl")) == [["7", ids[5]]]


def test_ids_that_look_the_same_are_the_same(save):
    assert baskets_of(save("caf\u00e9 noir,cafe\u0301\u00a0noir\u200b\n")) == [["café noir"]]


def test_whole_numbers_that_went_through_floating_point_are_restored(save):
    assert baskets_of(save("1,22697.0\n22697\n")) == [["1", "22697"], ["22697"]]


def test_only_quantities_above_zero_are_purchases_and_the_rest_are_counted(save):
    bought = ["1", "0,5", "1.200,5", "1 200", "1e3", "+2", ""]
    returned = ["0", "0.00", "-1", "−1", "(2)", "3-", "0e5"]
    rows = [f"1;yes{at};{cell}" for at, cell in enumerate(bought)]
    rows += [f"{at};no;{cell}" for at, cell in enumerate(returned)] + [";a;1", "2; ;1"]
    orders = read_orders(save("\n".join(["order;sku;qty", *rows])))
    assert list(orders.baskets.ids) == [f"yes{at}" for at in range(len(bought))]
    assert orders.report == (
        "Read orders.csv as order lines (semicolon-separated, order = order, item = sku, "
        "quantity = qty): 1 basket of 7 items; left out 1 row without an item, "
        "1 row without an order id, 7 rows with a quantity of 0 or less."
    )


def test_an_item_is_named_by_its_commonest_description(save):
    assert read_orders(save(LINES)).names == {
        "tea": "Green tea",
        "cup": "Cup, blue",
        "007": "Spoon",
        "NA": "Salt",
    }


def test_an_order_that_spans_two_files_is_one_order(save):
    orders = read_orders([save("order,sku\nA,x\nB,y\n"), save("sku;invoice\nw;B\n", "more.csv")])
    assert orders.to_polars()["items"].to_list() == [["x"], ["w", "y"]]
    assert "joined 1 order found in more than one file" in orders.report


@pytest.mark.parametrize("text", ["a,b\na\n", ",a,b\n0,1,1\n1,1,0\n", "id,items\n1,a|b\n2,a\n"])
def test_orders_without_real_ids_get_ones_that_are_stable_and_their_own(save, text):
    ids = read_orders(save(text)).ids.to_list()
    assert ids == sorted(set(ids))
    assert read_orders(save(gzip.compress(text.encode()), "renamed.csv.gz")).ids.to_list() == ids
    other = save(text.replace("b", "c"), "other.csv")
    assert set(ids).isdisjoint(read_orders(other).ids)
    assert len(read_orders([save(text), other])) == 4


def test_ids_that_number_the_rows_are_kept_when_their_column_is_named(save):
    path = save("id,items\n1,a|b\n2,a\n")
    assert read_orders(path, FileOptions(basket_columns=["id"])).ids.to_list() == ["1", "2"]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("ABCD"), st.sampled_from("wxyz"), st.integers(-1, 2))))
def test_unsorted_lines_in_any_batches_give_what_a_plain_loop_gives(tmp_path_factory, rows):
    rows = [*rows, ("A", "w", 1)]
    path = tmp_path_factory.mktemp("lines") / "orders.csv"
    path.write_text("order,sku,qty\n" + "".join(f"{o},{i},{q}\n" for o, i, q in rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(purchases, "_BATCH_LINES", 3)
        patch.setattr(join, "BLOCK_LINES", 4)
        patch.setattr(item_codes, "BLOCK_LINES", 3)
        found = read_orders(path).to_polars()
    bought = sorted({(order, item) for order, item, quantity in rows if quantity > 0})
    expected = {o: [i for _, i in group] for o, group in itertools.groupby(bought, lambda x: x[0])}
    assert dict(found.select("order_id", "items").iter_rows()) == expected


def test_the_reader_does_not_load_numba():
    code = "import sys, boughtwith.miner.files.orders; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("name", "key", "baskets", "items"),
    [
        ("online_retail.csv.gz", [], 20_728, 3_941),
        ("groceries.csv.gz", [], 9_835, 169),
        ("retail.dat.gz", [], 88_162, 16_470),
        ("T10I4D100K.dat.gz", [], 100_000, 870),
        ("chess.dat.gz", [], 3_196, 75),
        ("mushroom.dat.gz", [], 8_124, 119),
        ("store_data_ragged.csv.gz", [], 7_501, 119),
        ("Groceries_dataset.csv.gz", ["Member_number", "Date"], 14_963, 167),
        ("onehot_true_false.csv.gz", [], 999, 16),
        ("../cases/one_column_per_item.csv", [], 30, 6),
    ],
)
def test_public_data_gives_its_known_counts(name, key, baskets, items):
    orders = read_orders(data_set(name), FileOptions(basket_columns=key))
    assert (len(orders), len(orders.baskets.ids)) == (baskets, items)
