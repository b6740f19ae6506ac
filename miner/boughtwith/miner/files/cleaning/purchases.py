"""One pass over a file's lines, keeping those that are purchases, with items as integers.

Text is cleaned once for each distinct item and quantity, and once for each group of consecutive
lines from one order, which is what makes a large file quick.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.non_products import no_signs, signs_in
from boughtwith.miner.files.options import NO_COLUMN
from boughtwith.miner.files.reading import ATTRIBUTES, NO_SALE, Reading
from boughtwith.miner.files.values import (
    NO_ORDER_ID,
    NO_VALUE,
    clean_ids,
    clean_item_ids,
    is_purchase,
)

_BATCH_LINES = 2**18
_FACTS = "order", "time", "written_time", "updated", "store", "customer", *NO_SALE


@dataclass(frozen=True)
class Purchases:
    groups: pl.DataFrame
    """Consecutive lines of one order: `size`, first `row`, and the file's facts of the order."""
    items: NDArray[np.uint32]
    """For each line, group after group, a position in `item_ids`."""
    item_ids: pl.Series
    """It may hold an id twice, and ids that no line uses."""
    names: pl.DataFrame
    """How many `lines` call each `item` by each `name`."""
    signs: pl.DataFrame
    """What `non_products` judges by."""
    left_out: Counter[str]
    lacking: Counter[str]
    """How many rows have an order id but no `item`, and an item but no `order` id."""
    no_sale: Counter[tuple[str, str]] = field(default_factory=Counter)
    """For each of `NO_SALE`, how many `orders` and `rows` were left out for that."""
    origin: str | None = None
    """The file or sheet, if it has order ids that a till could have reused."""


def collect_purchases(reading: Reading, progress: Callable[[int], object]) -> Purchases:
    groups, items, quantities, skipped, names, signs = _scan(reading, progress)
    item_ids = clean_item_ids(items.texts, NO_VALUE, non_numeric="item" in reading.non_numeric)
    sizes = groups["size"].to_numpy()
    starts = np.cumsum(sizes) - sizes

    # Each test applies to the lines that passed those before it, so none is counted twice.
    left_out: Counter[str] = Counter()
    kept = items.where(item_ids.is_not_null())
    if reading.row_is_order:  # empty cells are padding, so only rows without any item count
        empty = ~np.logical_or.reduceat(kept, starts)
        skipped = skipped[starts] if len(skipped) else skipped
    else:
        empty = ~kept
    empty = empty & ~skipped if len(skipped) else empty
    left_out["of another kind than purchases"] = int(np.count_nonzero(skipped))
    left_out["without an item"] = int(np.count_nonzero(empty))

    def keep(passes: NDArray[np.bool_], reason: str) -> None:
        before = np.count_nonzero(kept)
        np.logical_and(kept, passes, out=kept)
        left_out[reason] = int(before - np.count_nonzero(kept))

    lacking = Counter[str]()
    if "order" in groups.columns:
        groups = groups.with_columns(
            clean_ids(groups["order"], NO_ORDER_ID, non_numeric="order" in reading.non_numeric)
        )
        has_id = groups["order"].is_not_null().to_numpy()
        if not has_id.all():
            keep(np.repeat(has_id, sizes), "without an order id")
        if "item" in reading.spare and left_out["without an item"]:
            lacking["item"] = int(np.count_nonzero(empty & np.repeat(has_id, sizes)))
        lacking["order"] = left_out["without an order id"]
    if quantities is not None:
        bought = is_purchase(quantities.texts)
        if bought.has_nulls() and (bad := kept & quantities.where(bought.is_null())).any():
            raise _not_a_quantity(reading, int(bad.argmax()), has_returns=not bought.all())
        keep(quantities.where(bought.fill_null(False)), "with a quantity of 0 or less")

    # Summing by `reduceat` would first copy every line into a wider type.
    dropped = np.searchsorted(starts, np.flatnonzero(~kept), side="right") - 1
    groups = groups.with_columns(size=sizes - np.bincount(dropped, minlength=len(sizes)))
    names = names.with_columns(item=item_ids.gather(names["item"]))
    signs = signs.with_columns(item=item_ids.gather(signs["item"]))
    return Purchases(groups, items.codes[kept], item_ids, names, signs, +left_out, lacking)


@dataclass(frozen=True)
class _Coded:
    """A text column as positions in `texts`, whose first entry stands for an empty cell."""

    codes: NDArray[np.uint32]
    texts: pl.Series

    def where(self, is_so: pl.Series) -> NDArray[np.bool_]:
        """For each line, what `is_so` says of its text."""
        return is_so.to_numpy()[self.codes]


def _scan(
    reading: Reading, progress: Callable[[int], object]
) -> tuple[pl.DataFrame, _Coded, _Coded | None, NDArray[np.bool_], pl.DataFrame, pl.DataFrame]:
    present = reading.lines.collect_schema().names()
    categories = {name: pl.Categories.random() for name in ("item", "quantity") if name in present}
    attributes = reading.lines.select(ATTRIBUTES).collect_schema().names()
    per_group = [name for name in (*attributes, *_FACTS, "place") if name in present]
    keys = ["row"] if reading.row_is_order else per_group
    has_signs = "price" in present or "marked" in present
    as_written = {"written": "quantity"} if has_signs and "quantity" in present else {}
    lines = reading.lines
    if "skipped" in present:
        lines = lines.with_columns(item=pl.when(~pl.col("skipped")).then("item"))
    lines = lines.with_columns(
        *(
            (pl.col(name).cast(pl.Categorical(known)).to_physical() + 1).fill_null(0)
            for name, known in categories.items()
        ),
        starts=pl.any_horizontal(pl.col(keys).ne_missing(pl.col(keys).shift())),
        **as_written,
    )

    groups = []
    names = [pl.DataFrame(schema={"item": pl.UInt32, "name": pl.String, "lines": pl.UInt32})]
    signs = [no_signs().cast({"item": pl.UInt32, "lines": pl.UInt32})]
    # These grow in place, and leave Polars its memory for the next batch.
    codes = {name: bytearray() for name in categories}
    skipped = bytearray()
    for batch in reading.batches(lines, _BATCH_LINES):
        starts = batch["starts"].scatter(0, True)
        sizes = np.diff(np.flatnonzero(starts.to_numpy()), append=len(batch))
        groups.append(batch.select("row", *per_group).filter(starts).with_columns(size=sizes))
        for name, column in codes.items():
            column.extend(batch[name].to_numpy().data)
        if "skipped" in present:
            skipped.extend(batch["skipped"].to_numpy().data)
        if "name" in present:
            names.append(batch.group_by("item", "name").len("lines"))
        if has_signs:
            signs.append(signs_in(batch, batch.get_column("written", default=None)))
        progress(len(batch))

    coded = {
        name: _Coded(
            np.frombuffer(codes[name], np.uint32), pl.Series([""]).append(known.to_series())
        )
        for name, known in categories.items()
    }
    return (
        pl.concat(groups),
        coded["item"],
        coded.get("quantity"),
        np.frombuffer(skipped, np.bool_),
        pl.concat(names),
        pl.concat(signs),
    )


def _not_a_quantity(reading: Reading, line: int, *, has_returns: bool) -> InputError:
    row, item, text = (
        reading.lines.select("row", "item", "quantity").slice(line, 1).collect().row(0)
    )
    advice = f', or pass `quantity_column="{NO_COLUMN}"`'
    if reading.row_is_order or has_returns:  # which would then count as purchases
        advice = ""
    return InputError(f"row {row}: {text!r} is not a quantity of {item!r}; correct it{advice}")
