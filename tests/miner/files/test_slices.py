"""The slices of a file give the lines, row numbers and faults that the whole file gives."""

import gzip
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.large import cutting
from boughtwith.miner.files.large.slices import CannotSliceError, Slice

NOTES = ["", "", "gift", '"a,b"', '"two\nlines"', '"say ""hi"""', '"\n7,x,1,\n"', '""', "crème"]
HEADER = "order_id,sku,quantity,description"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(cutting, "_HEAD_BYTES", 9_000)
    monkeypatch.setattr(cutting, "_BLOCK_BYTES", 211)
    monkeypatch.setattr(cutting, "_FEWEST_ROWS", 100)


def rows_of_orders(rng, fills_down=False, count=1_500):
    rows, order = [], 1000
    while len(rows) < count:
        order += 1
        for line in range(rng.randint(1, 4)):
            shown = "" if fills_down and line else order
            rows.append(f"{shown},p{rng.randrange(30)},{rng.randint(1, 3)},{rng.choice(NOTES)}")
    return rows


def saved(folder, *lines):
    (path := folder / "orders.csv").write_bytes("\n".join(lines).encode())
    return path


def slices_of(path, tasks=4, **options):
    [slices] = cutting.cut([path], FileOptions(**options), tasks, lambda *it: list(map(*it)))
    return slices


def lines_of(slices, **options):
    def batches(_, reading):
        return reading.batches(reading.lines, 10_000)

    frames = [frame for one in slices for frame in one.read(FileOptions(**options), batches)]
    return pl.concat(frames).cast({"row": pl.Int64})


def assert_same(path, tasks=4):
    slices = slices_of(path, tasks)
    assert len(slices) == tasks
    assert_frame_equal(lines_of(slices), lines_of([Slice(path)]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_wherever_the_cuts_fall_the_lines_are_the_same(tmp_path, seed):
    rng = random.Random(seed)
    rows = rows_of_orders(rng, fills_down=seed % 2)
    for _ in range(rng.choice([0, 40])):
        rows.insert(rng.randrange(400, len(rows)), rng.choice(["", HEADER]))
    header = rng.choice([HEADER, '"order_id","sku","quantity","description"'])
    title = rng.choice([[], ["Sales report", ""], ['"Sales\nreport"']])
    text = "\n".join([*title, header, *rows]) + rng.choice(["", "\n"])
    text = text.replace(",", rng.choice(",;\t")).replace("\n", rng.choice(["\n", "\r\n"]))
    assert_same(saved(tmp_path, rng.choice(["", "\ufeff"]) + text), tasks=rng.randint(2, 6))


def test_baskets_without_ids_keep_their_rows(tmp_path):
    rng = random.Random(0)
    items = ["tea", "cup", "pot", "jam", '"salt, fine"']
    rows = [",".join(rng.sample(items, rng.randint(n < 9, 4))) for n in range(2_000)]
    assert_same(saved(tmp_path, *rows))


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_slice_without_purchases_knows_that_its_events_are_none(tmp_path, suffix):
    rows = [f"{n // 2},p{n % 7},{'purchase' if n > 1_900 else 'view'}" for n in range(2_000)]
    path = saved(tmp_path, "order_id,sku,event_type", *rows)
    if suffix == ".parquet":
        pl.read_csv(path).write_parquet(path := path.with_suffix(suffix))
    assert_same(path)
    assert lines_of(slices_of(path))["skipped"].sum() == 1_901


def test_a_fault_has_its_row_in_the_whole_file(tmp_path):
    path = saved(tmp_path, HEADER, *rows_of_orders(random.Random(0))[:1_400], "9,a,1,b,c", "9,b,1,")
    slices = slices_of(path)
    assert len(slices) == 4
    for its in (slices, [Slice(path)]):
        with pytest.raises(InputError, match=f"^{path}: row 1402 has more cells"):
            lines_of(its)


@pytest.mark.parametrize("odd_row", ['9,12" pan,1,', '9,a,1,"open', '9,a,1, "b"', "9,a\r9,b"])
def test_a_file_whose_rows_could_end_elsewhere_stays_whole(tmp_path, odd_row):
    rows = rows_of_orders(random.Random(0))
    path = saved(tmp_path, HEADER, *rows[:1_000], odd_row, *rows[1_000:])
    assert slices_of(path) == [Slice(path)]


def test_what_is_not_plain_csv_stays_whole(tmp_path):
    path = saved(tmp_path, HEADER, *rows_of_orders(random.Random(0), count=9_000))
    assert slices_of(path, encoding="latin-1") == [Slice(path)]
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert slices_of(path) == [Slice(path)]
    saved(tmp_path, *(f'{{"order_id": {n // 2}, "sku": "p{n % 7}"}}' for n in range(2_000)))
    assert slices_of(path) == [Slice(path)]


def test_a_slice_far_below_its_orders_id_says_so(tmp_path):
    rows = rows_of_orders(random.Random(0), fills_down=True, count=800)
    path = saved(tmp_path, HEADER, *rows, *(f",p{n},1," for n in range(3_000)))
    with pytest.raises(CannotSliceError):
        lines_of(slices_of(path))
