"""From files to orders: each with its id, its time if it has one, and its distinct items."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.catalog.catalog import Catalog, guessed_catalog
from boughtwith.miner.catalog.entry import Suspicion
from boughtwith.miner.errors import InputError
from boughtwith.miner.files.cleaning.join import join_purchases
from boughtwith.miner.files.cleaning.order_status import RowNumbers, identified, only_sales
from boughtwith.miner.files.cleaning.purchases import Purchases, collect_purchases
from boughtwith.miner.files.cleaning.reused_ids import any_order_varies, told_apart
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.opening import read_each
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import ATTRIBUTES, Reading
from boughtwith.miner.files.report import Report

PathName = str | os.PathLike[str]
_FIRST_LINES = 1000
"""Enough to see that each line has a time of its own, which saves reading the file twice."""


@dataclass(frozen=True)
class Orders:
    """Orders with at least one purchase, oldest first, or else in the files' order."""

    baskets: Baskets
    ids: pl.Series
    times: pl.Series
    """In UTC, and null for an order without one. Those orders come last."""
    names: dict[str, str]
    """The commonest description of each item that has one."""
    report: str
    """One line on how the files were read, and what was left out."""
    attributes: dict[str, pl.Series] = field(default_factory=dict)
    """For each of the `attribute_columns`, every order's first cell that is not empty, as text."""
    suspects: dict[str, Suspicion] = field(default_factory=dict)
    """With `find_suspects`, the items whose prices or platform say that they are not products."""
    customers: pl.Series | None = None
    """Each order's customer's id, and null for a guest. None if no order has a customer."""

    def __len__(self) -> int:
        return len(self.ids)

    def held_back(self) -> Catalog:
        """What a service would hold back as not products, after importing these orders."""
        return guessed_catalog(self.baskets.ids, self.names, self.suspects)

    def to_polars(self, start: int = 0, stop: int | None = None) -> pl.DataFrame:
        """The orders from `start` up to `stop`, as `order_id`, `time` and a list of `items`."""
        span = range(len(self))[start:stop]
        offsets = self.baskets.offsets[span.start : span.stop + 1]
        codes = self.baskets.items[offsets[0] : offsets[-1]]
        lines = pl.DataFrame(
            {
                "order": np.repeat(np.arange(len(span)), np.diff(offsets)),
                "items": pl.Series(self.baskets.ids, dtype=pl.String).gather(codes),
            }
        )
        items = lines.group_by("order", maintain_order=True).agg("items")["items"]
        return pl.DataFrame(
            {"order_id": self.ids[start:stop], "time": self.times[start:stop], "items": items}
        )


def read_orders(
    paths: PathName | Sequence[PathName],
    options: FileOptions | None = None,
    *,
    times: bool = True,
    names: bool = True,
    progress: Callable[[int], object] = lambda lines: None,
) -> Orders:
    """Read order files; `-` is standard input. Lines with the same order id are one order.

    Without `names` those are not read, and without `times` those only show reused ids.
    `progress` is given the number of lines in each batch that has been read.
    """
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not files:
        raise InputError("no file was given")
    chosen, report = options or FileOptions(), Report(files)
    compares_times = len(files) > 1 or len(chosen.sheets) > 1 or chosen.reused_ids == "split"

    def collect(reading: Reading) -> Purchases:
        """Unwanted times and buyers take much memory, so their hashes are tried first."""
        present = reading.lines.collect_schema()
        if {"order", "written_time"} <= {*present} and not (compares_times or "store" in present):
            facts = [fact for fact in ("written_time", "buyer") if fact in present]
            lines = reading.lines.with_columns(pl.col(facts).hash())
            if not any_order_varies(lines.head(_FIRST_LINES).select("order", *facts).collect()):
                purchases = collect_purchases(replace(reading, lines=lines), progress)
                if not any_order_varies(purchases.groups.select("order", *facts)):
                    return replace(purchases, groups=purchases.groups.drop(facts))
        return collect_purchases(reading, progress)

    def read(path: Path, source: Source, reading: Reading) -> Purchases:
        reading = reading if times else reading.without_times()
        reading = reading if names else reading.without("name")
        purchases = collect(reading)
        numbers = RowNumbers(reading, chosen)
        numbers.see(purchases.groups)
        report.note_layout(reading, numbers.found)
        has_ids = "order" in purchases.groups.columns and not numbers.found
        return identified(purchases, reading, chosen, source.origin(path), has_ids=has_ids)

    parts = [part for path in files for part in read_each(path, chosen, partial(read, path))]
    parts = only_sales(told_apart(parts, chosen, report.reuse))
    baskets, orders = join_purchases(parts)
    report.add(parts, baskets)
    report.refuse_misreading()
    attributes = dict(zip(chosen.attribute_columns, orders.select(ATTRIBUTES), strict=True))
    ids, moments, named = orders["order"], orders["time"], report.names()
    customers = orders["customer"] if orders["customer"].is_not_null().any() else None
    suspects = report.suspects(named)
    return Orders(baskets, ids, moments, named, str(report), attributes, suspects, customers)
