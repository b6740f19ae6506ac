"""Files read and mined by separate executors give what one machine gives."""

import os
import signal
import threading
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from boughtwith.miner import association_rules, frequent_itemsets
from boughtwith.miner.errors import InputError, TooLargeError
from boughtwith.miner.files import FileOptions, read_orders
from boughtwith.miner.files.large.cutting import cut
from boughtwith.miner.ranking import RuleTable
from boughtwith.service.spark import files
from boughtwith.service.spark.jobs import run_each
from tests.spark.shop import orders, write_large_csv
from tests.waiting import eventually

BASKETS = pl.DataFrame({"items": list(orders(5_000))}).with_row_index("order_id", 100)
LINES = BASKETS.explode("items", empty_as_null=False).rename({"items": "sku"})


def saved(folder, *frames):
    paths = [folder / f"{number}.parquet" for number in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        frame.write_parquet(path)
    return paths


def assert_same(spark, paths, reused_ids=None, **thresholds):
    options = FileOptions(reused_ids=reused_ids)
    local = read_orders(paths, options, times=False)
    baskets, account = files.read_files(spark, paths, options, names=True)
    assert sorted(str(account).replace(",", " ").rstrip(".").split()) == sorted(
        local.report.replace(",", " ").rstrip(".").split()
    )
    assert account.names() == local.names
    found, expected = (frequent_itemsets(its, **thresholds) for its in (baskets, local.baskets))
    assert found.min_counts == expected.min_counts
    assert len(association_rules(expected)) > 0
    assert_frame_equal(*(association_rules(its).to_polars() for its in (found, expected)))
    return found, expected


def test_automatic_thresholds_and_weights_are_those_of_one_machine(spark, tmp_path):
    paths = saved(tmp_path, LINES.sample(fraction=1, shuffle=True, seed=0))
    found, expected = assert_same(spark, paths, budget_mb=0.1, max_length=4)
    assert found.min_counts[-1] > 3
    ours, theirs = map(RuleTable.from_itemsets, (found, expected))
    assert dict(ours.rows()) == dict(theirs.rows())
    assert ours.totals.chance == theirs.totals.chance


def test_what_one_stretch_of_a_file_shows_holds_for_the_others(spark, tmp_path):
    """The last rows cancel the first order, and show that "7.0" is not a spreadsheet's 7."""
    lines = LINES.select(
        "order_id",
        sku=pl.col("sku").str.replace("p", "").replace({"bag": "7.0"}),
        description=pl.col("sku").str.to_uppercase(),
        quantity=pl.int_range(pl.len()) % 7 - 1,
        status=pl.lit("paid"),
    )
    last = lines.head(2).with_columns(sku=pl.lit("x"), quantity=pl.lit(1, pl.Int64))
    last = last.with_columns(order_id=pl.Series([100, 101], dtype=pl.UInt32))
    last = last.with_columns(status=pl.Series(["cancelled", "paid"]))
    found, _ = assert_same(spark, saved(tmp_path, pl.concat([lines, last])))
    assert "7.0" in found.baskets.ids


def test_several_files_of_any_kind_are_joined(spark, tmp_path):
    anonymous = BASKETS.select("items")
    numbered = anonymous.reverse().with_row_index("id")
    paths = saved(tmp_path, LINES[::2], anonymous, anonymous, numbered, numbered.head(900))
    LINES[1::2].write_csv(text := tmp_path / "rest.csv", separator=";")
    found, _ = assert_same(spark, [*paths, text], "join", min_support=0.002, max_length=None)
    assert len(found.baskets) == 3 * 5_000 + 900  # Only a whole copy adds nothing.


def test_reused_ids_are_refused_or_split_as_on_one_machine(spark, tmp_path):
    number = pl.col("order_id")
    day = pl.format("2024-05-1{}", number // 1000)
    paths = saved(tmp_path, LINES.with_columns(number % 1000, date=day))
    with pytest.raises(InputError, match="1,000 of 1,000 order ids seem to stand for several"):
        files.read_files(spark, paths, FileOptions(), names=False)
    assert_same(spark, paths, "split", min_support=0.01)


def test_a_fault_in_a_file_is_named_as_on_one_machine(spark, tmp_path):
    is_late = pl.int_range(pl.len()) == len(LINES) - 5
    quantity = pl.when(is_late).then(pl.lit("two")).otherwise(pl.lit("1"))
    paths = saved(tmp_path, LINES.with_columns(quantity=quantity))
    with pytest.raises(InputError, match="'two' is not a quantity") as local:
        read_orders(paths)
    with pytest.raises(InputError) as remote:
        files.read_files(spark, paths, FileOptions(), names=False)
    assert str(remote.value) == str(local.value)


def test_a_large_csv_file_is_split_with_the_same_rules_and_faults(spark, tmp_path):
    path = write_large_csv(tmp_path / "orders.csv")
    assert len(cut([path], FileOptions(), 2, partial(run_each, spark))[0]) == 2
    assert_same(spark, [path], min_support=0.01)

    with path.open("ab") as file:
        file.writelines(b"%d,p1,x%d,\r\n" % (number, number) for number in range(9))
    with pytest.raises(InputError, match="'x0' is not a quantity") as local:
        read_orders(path)
    with pytest.raises(InputError) as remote:
        files.read_files(spark, [path], FileOptions(), names=False)
    assert str(remote.value) == str(local.value)


def test_slices_that_see_different_layouts_give_way_to_one_task(spark, tmp_path):
    """Only the last rows show that a cell may list several items."""
    cells = [f"p{n % 9}" for n in range(2_000)] + ["p1|p2", "p1|p3", "p2|p3|p1"] * 100
    frame = pl.DataFrame({"items": cells}).with_row_index("order_id", 100)
    found, _ = assert_same(spark, saved(tmp_path, frame))
    assert len(found.baskets.ids) == 9


def test_too_many_itemsets_are_refused_in_one_line(spark, tmp_path):
    paths = saved(tmp_path, pl.DataFrame({"items": [list(map(str, range(60)))] * 3}))
    baskets, _ = files.read_files(spark, paths, FileOptions(), names=False)
    with pytest.raises(TooLargeError, match=r"^[\d,]+ or more itemsets .* raise the limit$"):
        frequent_itemsets(baskets, max_length=None, min_count=3, memory_limit_mb=1)


def test_an_executor_killed_in_the_middle_changes_nothing(spark, cluster, tmp_path, monkeypatch):
    paths = saved(tmp_path, LINES)
    before = eventually(lambda: len(found := cluster.executors()) == 2 and found)
    tracker, broadcast, killers = spark.statusTracker(), spark.broadcast, []

    def kill():
        eventually(tracker.getActiveStageIds)
        os.kill(before[0], signal.SIGKILL)

    def watch(value):
        """While triples are counted, it holds shards, baskets and shuffle files."""
        if getattr(value, "items", None) is not None and value.items.shape[1] == 2 and not killers:
            killers.append(threading.Thread(target=kill))
            killers[0].start()
        return broadcast(value)

    monkeypatch.setattr(spark, "broadcast", watch)
    found, expected = assert_same(spark, paths, max_length=None)
    killers[0].join()
    assert before[0] not in cluster.executors()
    assert dict(RuleTable.from_itemsets(found).rows()) == dict(
        RuleTable.from_itemsets(expected).rows()
    )
