"""A row for each item, so that Polars can look through them all while carts are answered."""

import threading
from collections.abc import Iterable
from itertools import islice
from typing import Literal, get_args

import polars as pl

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import BLANK
from boughtwith.miner.catalog.names import folded
from boughtwith.miner.ranking import Recommender
from boughtwith.miner.rule_table.vocabulary import Vocabulary

Only = Literal["hidden", "ignored", "pinned", "boosted", "never_with"]

_AT_ONCE = 1_000
"""Items read before Polars is called, which lets other threads have the GIL."""
_MOST_CHANGED = 0.5
_SCHEMA = pl.Schema(
    {
        "item": pl.String,
        "name": pl.String,
        "text": pl.String,  # Its id and name, folded.
        "listed": pl.Boolean,  # It has an entry.
        "unjudged": pl.Boolean,  # Nobody has said whether it has variants, or is one.
        **dict.fromkeys(get_args(Only), pl.Boolean),
        "product": pl.String,
    }
)


class ItemRows:
    """They are made when first asked for. Later, only those that have changed are made again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._catalog, self._vocabulary = Catalog(), Vocabulary()
        self._rows = self._coded = _SCHEMA.to_frame()

    def of(self, recommender: Recommender) -> pl.DataFrame:
        """Those that are `listed` or have a `code`, with `product_code` and `baskets` too."""
        catalog, vocabulary = recommender.view.catalog, recommender.view.vocabulary
        with self._lock:
            if catalog is not self._catalog or vocabulary is not self._vocabulary:
                self._follow(catalog, vocabulary)
            rows = self._coded
        counts = pl.Series(recommender.table.totals.item_counts)
        return rows.with_columns(baskets=counts.gather(rows["code"]).fill_null(0))

    def _follow(self, catalog: Catalog, vocabulary: Vocabulary) -> None:
        """Requests overtake one another, so these may be older than the last."""
        if (changed := _changed(self._catalog, catalog)) is None:
            rows = _extended(self._rows.clear(), catalog, catalog.entries)
        else:
            is_changed = pl.col("item").is_in(pl.Series(list(changed), dtype=pl.String).implode())
            rows = _extended(self._rows.filter(~is_changed), catalog, changed)
        codes = pl.DataFrame({"item": vocabulary.ids}, {"item": pl.String}).with_row_index("code")
        rows = _extended(rows, catalog, codes.join(rows, "item", how="anti")["item"])
        rows = rows.join(codes, "item", how="left")
        rows = rows.filter(pl.col("listed") | pl.col("code").is_not_null()).rechunk()
        products = codes.select(product="item", product_code="code")
        self._coded = rows.join(products, "product", how="left")
        self._rows, self._catalog, self._vocabulary = rows.drop("code"), catalog, vocabulary


def _changed(old: Catalog, new: Catalog) -> set[str] | None:
    """The items whose rows may differ. None if it is as quick to make them all again."""
    before, after = old.entries, new.entries
    if before is after:
        return set()
    # An entry that an update leaves alone stays the same object.
    touched = [item for item, entry in after.items() if before.get(item) is not entry]
    touched += [item for item in before if item not in after]
    if len(touched) > _MOST_CHANGED * len(after):
        return None
    # The family that a variant has left may have had its name from it.
    touched += list(map(old.product_of, touched))
    products = set(map(new.product_of, touched))
    return {member for product in products for member in new.family_of(product)}


def _extended(rows: pl.DataFrame, catalog: Catalog, items: Iterable[str]) -> pl.DataFrame:
    left = iter(items)
    parts = iter(lambda: list(islice(left, _AT_ONCE)), [])
    return pl.concat([rows, *(_rows(catalog, some) for some in parts)])


def _rows(catalog: Catalog, items: list[str]) -> pl.DataFrame:
    entries = [catalog.entries.get(item, BLANK) for item in items]
    names = list(map(catalog.name_of, items))
    columns = {
        "item": items,
        "name": names,
        "text": [folded(f"{item}\n{name or ''}") for item, name in zip(items, names, strict=True)],
        "listed": [entry is not BLANK for entry in entries],
        "unjudged": [
            not (entry.standalone or catalog.has_family(item))
            for item, entry in zip(items, entries, strict=True)
        ],
        "hidden": [bool(entry.hidden) for entry in entries],
        "ignored": [bool(entry.ignored) for entry in entries],
        "pinned": [bool(entry.pins) for entry in entries],
        "boosted": [bool(entry.boost) for entry in entries],
        "never_with": [bool(entry.never_with) for entry in entries],
        "product": list(map(catalog.product_of, items)),
    }
    return pl.DataFrame(columns, _SCHEMA)
