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
from boughtwith.miner.files.cleaning.item_codes import Codes, ItemCoder, blocks, look_up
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

_BATCH_LINES = 2**17
_FACTS = "order", "time", "written_time", "updated", "store", "buyer", "customer", "unique_id"


@dataclass(frozen=True)
class Purchases:
    groups: pl.DataFrame
    """Consecutive lines of one order: `size`, first `row`, and the file's facts of the order."""
    items: Codes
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
    return Purchases(
        groups, _compacted(items.codes, kept), item_ids, names, signs, +left_out, lacking
    )


def _compacted(codes: Codes, kept: NDArray[np.bool_]) -> Codes:
    """`codes[kept]`, in place."""
    end = 0
    for block in blocks(len(codes)):
        its = codes[block][kept[block]]
        codes[end : (end := end + len(its))] = its
    return codes[:end]


@dataclass(frozen=True)
class _Coded:
    """A text column as positions in `texts`, whose first entry stands for an empty cell."""

    codes: Codes
    texts: pl.Series

    def where(self, is_so: pl.Series) -> NDArray[np.bool_]:
        """For each line, what `is_so` says of its text."""
        return look_up(is_so.to_numpy(), self.codes)


def _scan(
    reading: Reading, progress: Callable[[int], object]
) -> tuple[pl.DataFrame, _Coded, _Coded | None, NDArray[np.bool_], pl.DataFrame, pl.DataFrame]:
    present = reading.lines.collect_schema().names()
    attributes = reading.lines.select(ATTRIBUTES).collect_schema().names()
    per_group = [name for name in (*attributes, *_FACTS, *NO_SALE) if name in present]
    keys = ["row"] if reading.row_is_order else per_group
    lines = reading.lines
    if "skipped" in present:
        lines = lines.with_columns(item=pl.when(~pl.col("skipped")).then("item"))
    amounts = pl.Categories.random()
    if "quantity" in present:
        amount = pl.col("quantity").cast(pl.Categorical(amounts)).to_physical()
        lines = lines.with_columns(amount=(amount + 1).fill_null(0))
    has_signs = "price" in present or "marked" in present
    if not has_signs:
        lines = lines.drop("quantity", strict=False)

    groups, quantities, coder = [], [], ItemCoder()
    names = [pl.DataFrame(schema={"item": pl.UInt32, "name": pl.String, "lines": pl.UInt32})]
    signs = [no_signs().cast({"item": pl.UInt32, "lines": pl.UInt32})]
    # These grow in place, and leave Polars its memory for the next batch.
    items, skipped = bytearray(), bytearray()
    for batch in reading.batches(lines, _BATCH_LINES):
        groups.append(_groups(batch, keys, per_group))
        items.extend((codes := coder.of(batch["item"])).data)
        if "quantity" in present:
            its = batch["amount"].to_numpy()
            quantities.append(its.astype(np.min_scalar_type(its.max())))
        if "skipped" in present:
            skipped.extend(batch["skipped"].to_numpy().data)
        if "name" in present:
            names.append(batch.with_columns(item=codes).group_by("item", "name").len("lines"))
        if has_signs:
            written = batch.get_column("quantity", default=None)
            signs.append(signs_in(batch.with_columns(item=codes), written))
        progress(len(batch))

    texts = pl.Series([""]).append(amounts.to_series())
    return (
        pl.concat(groups),
        _Coded(np.frombuffer(items, np.uint32), coder.texts),
        _Coded(np.concatenate(quantities), texts) if quantities else None,
        np.frombuffer(skipped, np.bool_),
        pl.concat(names),
        pl.concat(signs),
    )


def _groups(batch: pl.DataFrame, keys: list[str], facts: list[str]) -> pl.DataFrame:
    """The first line of each run with the same `keys`, and the run's `size`."""
    is_first = np.zeros(len(batch), np.bool_)
    is_first[0] = True
    for key in batch.select(keys):
        is_first[1:] |= key[1:].ne_missing(key[:-1]).to_numpy()
    starts = np.flatnonzero(is_first)
    firsts = batch.select("row", *facts)[starts]
    # A text of over 12 bytes points into its whole batch's buffer, unless it is copied.
    copied = pl.col(pl.String) + ""
    return firsts.with_columns(copied, size=np.diff(starts, append=len(batch)))


def _not_a_quantity(reading: Reading, line: int, *, has_returns: bool) -> InputError:
    row, item, text = (
        reading.lines.select("row", "item", "quantity").slice(line, 1).collect().row(0)
    )
    advice = f', or pass `quantity_column="{NO_COLUMN}"`'
    if reading.row_is_order or has_returns:  # which would then count as purchases
        advice = ""
    return InputError(
        f"row {row}: {text!r} is not a quantity of {item!r}; correct it{advice}", row=row
    )
