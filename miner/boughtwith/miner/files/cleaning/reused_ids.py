"""Order ids that stand for several orders, as when each till counts from 1 every day.

A visit is an id's lines from one store and one customer, with no long pause between them. One order
may have several, as when it crosses midnight or a line is added later, so it takes many such ids,
or a few that leave no doubt, to stop a reading.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from boughtwith.miner.files.cleaning.purchases import Purchases
from boughtwith.miner.files.cleaning.times import rough_times
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.values import clean_customer_ids

_PAUSE = timedelta(hours=6)
_BEYOND_DOUBT, _BEYOND_DOUBT_IN_TWO_FILES = timedelta(days=14), timedelta(days=1)
_SURE_SHARE, _DOUBTFUL_SHARE = 0.001, 0.25
_FACTS = "store", "buyer", "time", "written_time", "file"
_ORDER, _START, _STORE, _BUYER, _FILE = map(pl.col, ("order", "start", "store", "buyer", "file"))
_HAS_CLOCK = (_START.dt.truncate("1d") != _START).fill_null(False)
_SAME_MOMENT = _HAS_CLOCK.all() & (_START.n_unique() == 1)


@dataclass
class Reuse:
    """Of all `ids`, the `count` that may be reused, and how many of those are `sure` to be."""

    ids: int = 0
    count: int = 0
    sure: int = 0
    is_by_date: bool = True
    """Dates without a time of day are all that tells their orders apart."""
    may_be_one: bool = True
    """No time does. Files may be parts of one table, and a store may be each line's warehouse."""
    example: str = ""

    @property
    def is_common(self) -> bool:
        return self.sure > _SURE_SHARE * self.ids or self.count > max(1, _DOUBTFUL_SHARE * self.ids)

    def add(self, other: "Reuse") -> None:
        self.ids += other.ids
        self.count += other.count
        self.sure += other.sure
        self.is_by_date &= other.is_by_date
        self.may_be_one &= other.may_be_one
        self.example = min(filter(None, (self.example, other.example)), default="")


def may_repeat(ids: pl.Series) -> pl.Series:
    """True for each id that occurs twice, and for hardly any other. Hashes sort quickly."""
    hashes = ids.hash()
    ordered = np.sort(hashes.to_numpy())
    return hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode())


def any_order_varies(lines: pl.DataFrame) -> bool:
    """Whether any `order` comes with two different cells in another column."""
    uses = lines.filter(may_repeat(lines["order"]))
    return uses.drop_nulls("order").unique()["order"].is_duplicated().any()


def told_apart(parts: list[Purchases], options: FileOptions, reuse: Reuse) -> list[Purchases]:
    """Give each visit an id of its own if the options say so, or else add to `reuse`."""
    checked = {at: part for at, part in enumerate(parts) if part.origin is not None}
    if options.reused_ids == "join" or not checked:
        return parts
    groups = pl.concat(
        part.groups.with_columns(file=at).select("order", "size", *_FACTS).with_row_index("group")
        for at, part in checked.items()
    ).drop_nulls("order")
    if options.reused_ids == "split":
        return _split(parts, _visits(groups, parts, options)) if len(groups) else parts
    sold = groups["size"] > 0
    repeated = groups.filter(may_repeat(groups["order"]) & sold)
    reuse.ids += int(sold.sum()) - len(repeated) + repeated["order"].n_unique()
    # A batch's end parts an order's lines too, and a shuffled file parts them all.
    differs = pl.any_horizontal(
        pl.col(fact).ne_missing(pl.col(fact).first().over("order")) for fact in _FACTS
    )
    if len(repeated := repeated.filter(differs.any().over("order"))):
        reuse.add(_judged(_visits(repeated, parts, options), parts))
    return parts


def _visits(groups: pl.DataFrame, parts: Sequence[Purchases], options: FileOptions) -> pl.DataFrame:
    """Each group with its `visit`, and that visit's `start` and hashed `items` in its file."""
    files = (
        its.with_columns(time=_local_times(its, options)) for its in groups.partition_by("file")
    )
    groups = pl.concat(files)
    buyer = clean_customer_ids(groups["buyer"]).str.to_lowercase()
    groups = groups.with_columns(buyer=buyer, store=_STORE.replace("", None))
    # An order's facts may stand only on its first row.
    time = pl.col("time")
    groups = groups.with_columns(pl.col("time", "store").forward_fill().over("order", "file"))
    groups = groups.with_columns(
        pl.col("time", "store").backward_fill().forward_fill().over("order")
    )
    groups = groups.sort("order", "store", "time", maintain_order=True)
    is_new = _ORDER.ne_missing(_ORDER.shift()) | _STORE.ne_missing(_STORE.shift())
    groups = groups.with_columns(visit=(is_new | (time.diff() > _PAUSE).fill_null(False)).cum_sum())
    groups = _parted_by_customer(groups)
    lines = pl.concat(_lines(its, parts[its["file"][0]]) for its in groups.partition_by("file"))
    items = lines.unique().group_by("visit", "file").agg(items=(pl.col("item") // 2**24).sum())
    groups = groups.with_columns(start=time.min().over("visit", "file"))
    return groups.join(items, ["visit", "file"], "left")


def _parted_by_customer(groups: pl.DataFrame) -> pl.DataFrame:
    """Each `buyer` becomes a number, since customers' ids must enter no order's id or message.

    Another export may have another column or a newer address. So files share their numbers only
    where one of them names all of a visit's customers.
    """
    if groups["buyer"].is_null().all():
        return groups.with_columns(buyer=pl.lit(1))
    stay, seen, time = ["visit", "file"], pl.col("seen"), pl.col("time")
    # One sale's lines may name several people, as tickets do.
    is_one_sale = (time.min() == time.max()) & (time.dt.truncate("1d") != time).any()
    buyer = pl.when(~is_one_sale.fill_null(False).over(stay)).then(_BUYER)
    groups = groups.with_columns(buyer=buyer).with_row_index("seen")
    groups = groups.with_columns(_BUYER.forward_fill().backward_fill().over(stay))
    buyers = _BUYER.drop_nulls().n_unique()
    groups = groups.with_columns(buyers=buyers.over(stay))
    is_shared = pl.col("buyers").max().over("visit") == buyers.over("visit")
    groups, among = groups.with_columns(scope=pl.when(~is_shared).then(_FILE)), ["visit", "scope"]
    groups = groups.with_columns(
        seen=pl.when(_BUYER.is_not_null()).then(seen.min().over(*among, "buyer")),
        buyer=pl.when(_BUYER.is_not_null()).then(seen.min().over("order", "file", "buyer")),
    )
    groups = groups.with_columns(
        seen.rank("dense").over(among).fill_null(1),
        _BUYER.rank("dense").over("order", "file").fill_null(1),
    )
    return groups.with_columns(visit=pl.struct("visit", "seen").rank("dense"))


def _local_times(groups: pl.DataFrame, options: FileOptions) -> pl.Series:
    """Those of one file as its clock shows them, so that a date alone is at midnight."""
    if groups["time"].is_null().all():
        return rough_times(groups["written_time"], options)
    return groups["time"].dt.convert_time_zone(options.time_zone).dt.replace_time_zone("UTC")


def _lines(groups: pl.DataFrame, part: Purchases) -> pl.DataFrame:
    """The `visit`, `file` and hashed `item` of each line of some of a file's groups."""
    visits = np.zeros(len(part.groups), np.int64)
    visits[groups["group"].to_numpy()] = groups["visit"].to_numpy()
    of_line = np.repeat(visits, part.groups["size"].to_numpy())
    items = part.item_ids.hash().to_numpy()[part.items[of_line > 0]]
    lines = pl.DataFrame({"visit": of_line[of_line > 0], "item": items})
    return lines.with_columns(pl.col("visit").cast(pl.UInt32), file=groups["file"][0])


def _files_disagree() -> pl.Expr:
    """Two exports of one order agree on its items, or if it was edited, on its time of day."""
    return (_FILE.n_unique() > 1) & (pl.col("items").drop_nulls().n_unique() > 1) & ~_SAME_MOMENT


def _judged(groups: pl.DataFrame, parts: Sequence[Purchases]) -> Reuse:
    visits = groups.unique(["visit", "file"]).filter(_ORDER.is_duplicated()).sort("visit", "file")
    if visits.is_empty():
        return Reuse()
    span = _START.max() - _START.min()
    are_apart = ((_STORE.n_unique() > 1) | (_BUYER.max() > 1)) & ~_SAME_MOMENT
    # The same items on another day are the order's next step, such as its shipment.
    on_days = (pl.col("visit").n_unique() > 1) & (pl.col("items").n_unique() > 1)
    is_long = (span > _BEYOND_DOUBT) | (
        (_FILE.n_unique() > 1) & (span > _BEYOND_DOUBT_IN_TWO_FILES)
    )
    ids = visits.group_by("order").agg(
        is_reused=are_apart | on_days | _files_disagree(),
        sure=are_apart | (on_days & is_long.fill_null(False)),
        may_be_one=_START.n_unique() == 1,
        by_date=on_days & ~are_apart & ~_HAS_CLOCK.any(),
    )
    if (ids := ids.filter("is_reused")).is_empty():
        return Reuse()
    first = ids["order"].min()
    its = visits.filter(order=first).select(_START, _STORE, _BUYER, _FILE)
    has_two_buyers = (its["buyer"] > 1).any()
    uses = [
        (f" on {start:%Y-%m-%d}" if start else "")
        + (f" at {store[:40]!r}" if store else "")
        + (f" by customer {buyer}" if has_two_buyers else "")
        + (f" in {parts[file].origin}" if len(parts) > 1 else "")
        for start, store, buyer, file in its.rows()
    ]
    example = f"{str(first)[:40]!r} is used{uses[0]} and{uses[-1]}"
    by_date, may_be_one = ids["by_date"].all(), ids["may_be_one"].all()
    return Reuse(0, len(ids), int(ids["sure"].sum()), by_date, may_be_one, example)


def _split(parts: list[Purchases], groups: pl.DataFrame) -> list[Purchases]:
    """An id gains its store and time, and where those don't tell it apart, its customer or file."""
    origins = {at: part.origin for at, part in enumerate(parts)}
    needs_file = _START.is_null() | _files_disagree().over("visit")
    file = pl.when(needs_file).then(_FILE.replace_strict(origins, return_dtype=pl.String))
    first = _START.min().over("visit").dt.to_string("%Y-%m-%dT%H:%M").str.strip_suffix("T00:00")
    groups = groups.with_columns(first=first)
    turn = pl.col("visit").rank("dense").over("order", "store", "first")
    customer = pl.when(turn > 1).then(pl.format("customer {}", turn))
    ids = pl.concat_str(_ORDER, _STORE, "first", customer, file, separator="|", ignore_nulls=True)
    parts = parts.copy()
    for its in groups.with_columns(ids).partition_by("file"):
        part = parts[at := its["file"][0]]
        its = its.sort("group")
        order = part.groups["order"].clone().scatter(its["group"], its["order"])
        parts[at] = replace(part, groups=part.groups.with_columns(order))
    return parts
