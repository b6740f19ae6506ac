"""Finding items by the words in their names and ids."""

import numpy as np
import polars as pl

from boughtwith.miner._runtime.arrays import Int64s
from boughtwith.miner.catalog.names import folded
from boughtwith.service.recommend.item_rows import Only

_ENDINGS = (
    *[("s", ""), ("ies", "y"), ("y", "ies"), ("ves", "f"), ("ves", "fe"), ("f", "ves")],
    *[("fe", "ves"), ("aux", "au"), ("aux", "al")],
    *[(f"{end}es", end) for end in ("s", "x", "z", "ch", "sh", "o", "l", "n", "r")],
)
"""How a word may end, and how it then ends in the other number."""
_SHORTEST_FORM = 3


def search_page(
    rows: pl.DataFrame, words: str, only: Only | None, offset: int, limit: int
) -> tuple[int, list[str]]:
    """How many of the `ItemRows` match, and some: an exact id first, then by sales and by id."""
    # An id that has left the window stays in the vocabulary for a while.
    is_known = pl.col("listed") | (pl.col("baskets") > 0)
    rows = rows.lazy().filter(is_known, only or True).select("item", "text", "baskets").collect()
    exact = words.strip()
    found = _matching(rows, words).select(
        inexact=pl.col("item") != exact,
        other=~pl.col("text").str.starts_with(f"{folded(exact)}\n"),
        fewer=-pl.col("baskets"),
        item="item",
    )
    page = found.lazy().sort(found.columns).slice(min(offset, len(found)), limit).collect()
    return len(found), page["item"].to_list()


def matching_codes(rows: pl.DataFrame, words: str) -> Int64s:
    """Of the items that match, and of their products."""
    found = _matching(rows.select("text", "code", "product_code"), words)
    return np.asarray(pl.concat([found["code"], found["product_code"]]).drop_nulls(), np.int64)


def _matching(rows: pl.DataFrame, words: str) -> pl.DataFrame:
    """The longest word first, which leaves the fewest rows for the others."""
    for word in sorted(set(folded(words).split()), key=len, reverse=True):
        if len(rows):
            rows = rows.filter(_holds(word))
    return rows


def _holds(word: str) -> pl.Expr:
    """The word anywhere, or its singular or plural at the end of a word: "cars" finds no card."""
    others = [
        word.removesuffix(ending) + other
        for ending, other in _ENDINGS
        if word.endswith(ending) and len(word) - len(ending) + len(other) >= _SHORTEST_FORM
    ]
    forms = [pl.escape_regex(word), *(pl.escape_regex(form) + r"\b" for form in others)]
    return pl.col("text").str.contains("|".join(forms))
