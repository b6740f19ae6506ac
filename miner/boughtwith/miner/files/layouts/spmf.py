"""The SPMF library's sequences (`1 2 -1 3 -1 -2`) and utilities (`1 2:7:3 4`)."""

import re
from itertools import pairwise

import polars as pl

from boughtwith.miner.files.formats.csv import COMMENT
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.reading import Reading

_SEQUENCE = r"([^\s,;:]+\s+)*-2(\s+SUtility:\S+)?"
_LINE = re.compile(rf"{_SEQUENCE}|\d+( \d+)*:-?[\d.]+:-?[\d.]+( -?[\d.]+)*")
_UTILITY = r"(SUtility)?:.*|\[[\d.]+\]"
_NO_ITEM = r"^(-1|-2|<\d+>|)$"
"""The end of an itemset, the end of a sequence, and a time."""


def read_spmf(source: Source) -> Reading | None:
    """Each itemset is a basket, unless all hold one item, as in a visit's clicks."""
    head = [line for line in map(str.strip, source.head) if line and not re.match(COMMENT, line)]
    if not (head and all(map(_LINE.fullmatch, head))):
        return None
    line, item, row = pl.col("line"), pl.col("item"), pl.col("row")
    rows = source.scan_lines().filter(~line.str.contains(f"^(?:{COMMENT})"))
    words = line.str.replace_all(_UTILITY, "").str.extract_all(r"\S+")
    lines = rows.select(row, item=words).explode("item", empty_as_null=True)
    has_itemsets = any(map(_has_itemset, head))
    if has_itemsets:
        lines = lines.with_columns(row=item.is_in(["-1", "-2"]).cum_sum())
    layout = "one basket an itemset" if has_itemsets else "one basket a row"
    lines = lines.filter(~item.str.contains(_NO_ITEM))
    return Reading(lines, layout, ["as SPMF writes it"])


def _has_itemset(line: str) -> bool:
    words = re.sub(_UTILITY, "", line).split()
    are_items = [not re.match(_NO_ITEM, word) for word in words]
    return words[-1] == "-2" and any(map(all, pairwise(are_items)))
