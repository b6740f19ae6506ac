"""Where the rows of a CSV file end, found in blocks that can be looked at in any order.

A line break ends a row if an even number of quote marks comes before it. A block can't know that
number, so it answers for both cases, and the blocks are then chained from the file's start.
"""

import codecs
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

import numpy as np

_QUOTE, _LF, _CR = b'"\n\r'


class RowEnd(NamedTuple):
    byte: int
    """The first one after the line break."""
    rows: int
    """How many rows end up to here."""


class Block(NamedTuple):
    """Each pair is for a block that starts outside quotes, and for one that starts inside."""

    quotes: int
    last_ends: tuple[RowEnd | None, ...]
    """Their rows are counted from the block's start."""
    is_regular: tuple[bool, ...]
    """Quotes stand only around whole cells, and a carriage return only before a line feed."""


def read_block(stream: BinaryIO, span: range, separator: str) -> Block:
    stream.seek(max(0, span.start - 1))
    text = b"" if span.start else b"\n"
    text += stream.read(len(span) + 2 - len(text))
    if not span.start and text.startswith(codecs.BOM_UTF8, 1):
        text = b"\n" + separator.encode() * 3 + text[4:]
    # With a byte more on each side. The file's ends count as line breaks.
    data = np.frombuffer(text.ljust(len(span) + 2, b"\n"), np.uint8)
    quotes, breaks, returns = (np.flatnonzero(data[1:-1] == it) + 1 for it in (_QUOTE, _LF, _CR))
    edges = [ord(separator), _QUOTE, _LF, _CR]
    may_open, may_close = np.isin(data[quotes - 1], edges), np.isin(data[quotes + 1], edges)
    is_paired = (data[returns + 1] == _LF).all()
    is_odd = quotes.searchsorted(breaks) % 2
    ends = [breaks[is_odd == inside] for inside in (0, 1)]
    return Block(
        len(quotes),
        tuple(RowEnd(span.start + int(its[-1]), len(its)) if len(its) else None for its in ends),
        tuple(
            bool(is_paired and may_open[inside::2].all() and may_close[1 - inside :: 2].all())
            for inside in (0, 1)
        ),
    )


def chained(blocks: Iterable[Block]) -> list[RowEnd]:
    """The last in each of a file's blocks, or none if readers could disagree on where rows end."""
    found, inside, rows = [], 0, 0
    for block in blocks:
        if not block.is_regular[inside]:
            return []
        if end := block.last_ends[inside]:
            rows += end.rows
            found.append(RowEnd(end.byte, rows))
        inside = (inside + block.quotes) % 2
    return [] if inside else found
