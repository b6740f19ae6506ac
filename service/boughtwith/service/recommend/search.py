"""Finding items by the words in their names and ids."""

import threading
from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal, get_args

import numpy as np
import polars as pl

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner.catalog.entry import BLANK
from boughtwith.miner.catalog.names import folded
from boughtwith.miner.catalog.view import CatalogView

Only = Literal["hidden", "ignored", "pinned", "boosted", "never_with"]

_AT_ONCE = 1_000
"""Items read before Polars is called, which lets other threads have the GIL."""
_MOST_CHANGED = 0.5
_ENDINGS = (
    *[("s", ""), ("ies", "y"), ("y", "ies"), ("ves", "f"), ("ves", "fe"), ("f", "ves")],
    *[("fe", "ves"), ("aux", "au"), ("aux", "al")],
    *[(f"{end}es", end) for end in ("s", "x", "z", "ch", "sh", "o", "l", "n", "r")],
)
"""How a word may end, and how it then ends in the other number."""
_SHORTEST_FORM = 3
_SCHEMA = pl.Schema(
    {
        "item": pl.String,
        "text": pl.String,
        "listed": pl.Boolean,
        **dict.fromkeys(get_args(Only), pl.Boolean),
        "code": pl.Int64,
        "product": pl.Int64,
    }
)


class ProductSearch:
    """A row for each item, made at the first search. Later ones add only what has changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._view = CatalogView()
        self._rows = _SCHEMA.to_frame()

    def page(
        self,
        view: CatalogView,
        counts: Int32s,
        words: str,
        only: Only | None,
        offset: int,
        limit: int,
    ) -> tuple[int, list[str]]:
        """How many items match, and some of them: an exact id first, then by sales and by id."""
        found = self._matching(view, words)
        if only:
            found = found.filter(only)
        baskets = pl.lit(pl.Series(counts)).gather(pl.col("code")).fill_null(0)
        # An id that has left the window stays in the vocabulary for a while.
        found = found.with_columns(baskets=baskets).filter(
            pl.col("listed") | (pl.col("baskets") > 0)
        )
        exact = words.strip()
        rows = found.select(
            inexact=pl.col("item") != exact,
            other=~pl.col("text").str.starts_with(f"{folded(exact)}\n"),
            fewer=-pl.col("baskets"),
            item="item",
        ).collect()
        page = rows.lazy().sort(rows.columns).slice(min(offset, len(rows)), limit).collect()
        return len(rows), page["item"].to_list()

    def codes(self, view: CatalogView, words: str) -> Int64s:
        """Of the items that match, and of their products."""
        found = self._matching(view, words).select("code", "product").collect()
        return np.asarray(pl.concat(found.get_columns()).drop_nulls().to_numpy())

    def _matching(self, view: CatalogView, words: str) -> pl.LazyFrame:
        with self._lock:
            self._follow(view)
            rows = self._rows.lazy()
        return rows.filter(True, *map(_holds, set(folded(words).split())))

    def _follow(self, view: CatalogView) -> None:
        old, catalog, ids = self._view, view.catalog, view.vocabulary.ids
        if catalog is old.catalog and view.vocabulary is old.vocabulary:
            return
        if (changed := _changed(old, view)) is not None:
            rows = self._rows.filter(~pl.col("item").is_in(list(changed)))
            items: Iterator[str] = iter(changed)
        else:
            rows = self._rows.clear()
            items = chain(catalog.entries, (item for item in ids if item not in catalog.entries))
        parts = [_rows(view, some) for some in iter(lambda: list(islice(items, _AT_ONCE)), [])]
        self._rows, self._view = pl.concat([rows, *parts], rechunk=True), view


def _holds(word: str) -> pl.Expr:
    """The word anywhere, or its singular or plural at the end of a word: "cars" finds no card."""
    others = [
        word.removesuffix(ending) + other
        for ending, other in _ENDINGS
        if word.endswith(ending) and len(word) - len(ending) + len(other) >= _SHORTEST_FORM
    ]
    forms = [pl.escape_regex(word), *(pl.escape_regex(form) + r"\b" for form in others)]
    return pl.col("text").str.contains("|".join(forms))


def _changed(old: CatalogView, new: CatalogView) -> set[str] | None:
    """The items whose rows may differ. None if it is as quick to make them all again."""
    if not old.vocabulary.is_start_of(ids := new.vocabulary.ids):
        return None
    touched = list(ids[len(old.vocabulary.ids) :])
    before, after = old.catalog.entries, new.catalog.entries
    if before is not after:  # An entry that an update leaves alone stays the same object.
        touched += [item for item, entry in after.items() if before.get(item) is not entry]
        touched += [item for item in before if item not in after]
    if len(touched) > _MOST_CHANGED * max(len(ids), len(after)):
        return None
    # The family that a variant has left may have had its name from it.
    touched += list(map(old.catalog.product_of, touched))
    products = set(map(new.catalog.product_of, touched))
    return {member for product in products for member in new.catalog.family_of(product)}


def _rows(view: CatalogView, items: list[str]) -> pl.DataFrame:
    catalog, codes = view.catalog, view.vocabulary.codes
    rows = []
    for item in items:
        entry = catalog.entries.get(item, BLANK)
        text = folded(f"{item}\n{catalog.name_of(item) or ''}")
        own, product = codes.get(item), codes.get(catalog.product_of(item))
        controls = entry.hidden, entry.ignored, entry.pins, entry.boost, entry.never_with
        rows.append((item, text, entry is not BLANK, *map(bool, controls), own, product))
    return pl.DataFrame(rows, _SCHEMA, orient="row")
