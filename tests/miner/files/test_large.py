"""Reading through temporary files gives what reading in memory gives."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions, read_orders
from boughtwith.miner.files.large import external_sort
from tests.shared_data import data_set


def assert_same(paths, held_lines, **options):
    expected = read_orders(paths, FileOptions(**options))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(external_sort, "_HELD_LINES", held_lines)
        with external_sort.sort_on_disk(paths, FileOptions(**options)) as orders:
            rows = [row for frame in orders.frames() for row in frame.rows()]
    assert rows == expected.to_polars().rows()
    assert (len(orders), orders.names) == (len(expected), expected.names)
    assert sorted(orders.report.replace(",", "").replace(".", "").split()) == sorted(
        expected.report.replace(",", "").replace(".", "").split()
    )


ROW = st.tuples(
    st.sampled_from(["1", "1.0", " 2", "2", "3", "A", ""]),
    st.sampled_from(["7", "7.0", "8", "x", ""]),
    st.sampled_from(["1", "1", "-1"]),
    st.sampled_from(["01/02/2024", "02/01/2024", ""]),
    st.sampled_from(["paid", "", "", "", "cancelled"]),
    st.sampled_from(["Tea", "Cup"]),
)


@settings(max_examples=25, deadline=None)
@given(st.lists(st.lists(ROW, max_size=12), min_size=1, max_size=2), st.booleans())
@pytest.mark.slow
def test_unsorted_lines_give_the_same_orders_names_and_counts(tmp_path_factory, files, splits):
    paths = []
    for rows in files:
        # The last row alone says that the day comes first.
        lines = ["order,sku,qty,date,status,title", *map(",".join, rows), "9,7,1,13/01/2024,,"]
        paths.append(tmp_path_factory.mktemp("lines") / "orders.csv")
        paths[-1].write_text("\n".join(lines))
    assert_same(paths, 3, item_column="sku", reused_ids="split" if splits else "join")


@pytest.mark.parametrize(
    "text",
    [
        "a,b\na\nc,a,b\nb\n",
        "id,items\n1,a|b\n2,a\n3,c\n4,a|c\n",
        "id,items\n1,a|b\n2,a\n3,c\n9,a|c\n",
        "a,b\n1,0\n0,0\n1,1\n",
        '{"items":["a","b"]}\n{"items":[]}\n{"items":["c"]}\n',
    ],
)
def test_rows_that_are_orders_keep_their_ids_and_their_order(tmp_path, text):
    (tmp_path / "orders").write_text(text)
    assert_same([tmp_path / "orders"], 2)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("B,x,many,", "orders: row 3: 'many' is not a quantity"),
        ("B,x,1,01/02/2024", "`date_order"),
        ("B,x,1,soon", "can't read the time 'soon'"),
        ("B,x,1,,y", "row 3 has more cells"),
    ],
)
def test_a_fault_is_found_before_any_order_is_given(tmp_path, rows, cause):
    (path := tmp_path / "orders").write_text(f"order,sku,qty,date\nA,x,1,\n{rows}\n")
    with pytest.raises(InputError, match=cause), external_sort.sort_on_disk([path], FileOptions()):
        pass


@pytest.mark.slow
def test_a_real_shop_gives_the_same_orders():
    path = data_set("online_retail.csv.gz")
    with external_sort.sort_on_disk([path], FileOptions()) as orders:
        assert pl.concat(orders.frames()).equals(read_orders(path).to_polars())
