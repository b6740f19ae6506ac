"""The first rows of a delimited file as cells, and what they show of its shape."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import plain
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.usual_names import KNOWN, NUMBERED

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
TITLE_ROWS = 20
"""How far down a header is looked for."""
COMMENT = r"(#+|%|//)(\s|$)|@[A-Z_]+(=|$)"
"""How a comment line starts. `#1001` is an id."""


class LineSpan(NamedTuple):
    """The lines of the file that a row takes up, numbered from 1."""

    first: int
    last: int


@dataclass(frozen=True)
class Grid:
    separator: str
    rows: list[list[str]]
    """Trimmed cells of the rows that are not blank. The first may be a header."""
    spans: list[LineSpan]

    @property
    def header(self) -> list[str]:
        return self.rows[0]

    @property
    def separated(self) -> str:
        return f"{SEPARATORS.get(self.separator, repr(self.separator))}-separated"

    def starts(self) -> Iterator["Grid"]:
        """The grid from each row that could be the header under a title."""
        for at in range(min(len(self.rows), TITLE_ROWS)):
            yield Grid(self.separator, self.rows[at:], self.spans[at:])

    def without_header(self) -> "Grid":
        """The same rows under a header of empty names that takes up no line."""
        no_lines = LineSpan(self.spans[0].first, self.spans[0].first - 1)
        header = [""] * max(map(len, self.rows))
        return Grid(self.separator, [header, *self.rows], [no_lines, *self.spans])

    def column(self, at: int) -> list[str]:
        """The cells under the header's."""
        return [row[at] if at < len(row) else "" for row in self.rows[1:]]

    def columns(self) -> list[list[str]]:
        return [self.column(at) for at in range(len(self.header))]

    @cached_property
    def body(self) -> set[str]:
        return {cell for row in self.rows[1:] for cell in row if cell}

    def known_names(self) -> int:
        """How many of the first row's cells are usual column names."""
        return sum(plain(cell) in KNOWN for cell in self.header)

    def first_row_is_unique(self) -> bool:
        return self.body.isdisjoint(self.header)

    def is_rectangular(self) -> bool:
        """Whether nearly every row ends in the same column, as in a table but not in baskets."""
        widths = [max(at for at, cell in enumerate(row) if cell) for row in self.rows]
        return len(widths) > 2 and widths.count(widths[0]) >= 0.9 * len(widths)

    def numbered_columns(self) -> list[int]:
        """Columns called `Item 1`, `Item 2` and so on, or `0`, `1` as pandas calls them."""
        for stem in NUMBERED:
            pattern = re.compile(rf"{stem}(\d+)")
            matches = {at: pattern.fullmatch(plain(cell)) for at, cell in enumerate(self.header)}
            numbers = {at: match[1] for at, match in matches.items() if match}
            if stem:  # bare numbers in any other order are a basket
                numbers = dict(sorted(numbers.items(), key=lambda pair: pair[1].zfill(20)))
            if len(numbers) < 2 or not counts_up(list(numbers.values())):
                continue
            first = int(next(iter(numbers.values())))
            below = [plain(cell) for at in numbers for cell in self.column(at) if cell]
            alike = sum(bool(pattern.fullmatch(cell)) for cell in below)
            if first in ((0, 1, 2) if stem else (0,)) and (
                alike < len(below) / 2 or not self.header[0]
            ):
                return list(numbers)
        return []

    def starts_with_ids(self) -> bool:
        """Whether the first column looks like order ids: numbered, grouped, and never an item."""
        ids = [cell for cell, _ in groupby(self.column(0))]
        if len(ids) < 3 or len(set(ids)) < len(ids) or not all(map(has_digit, ids)):
            return False
        others = {cell for row in self.rows for cell in row[1:] if cell}
        return bool(others) and (counts_up(ids) or others.isdisjoint(ids))


def has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def counts_up(cells: list[str]) -> bool:
    if not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    return all(int(after) - int(before) == 1 for before, after in pairwise(cells))


def read_grid(source: Source, separator: str | None) -> Grid:
    lines = _without_comments(source.head)
    if source.form and any(len(row) > 1 for row in csv.reader(lines)):
        return _split(lines, ",")
    if declared := re.fullmatch(r"sep=(.)\W*", lines[0], re.IGNORECASE):  # a hint for Excel
        lines = ["", *lines[1:]]
        separator = separator or declared[1]
    if separator is not None:
        separator = {name: mark for mark, name in SEPARATORS.items()}.get(separator, separator)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(
                f"`separator` takes one character, 'tab' or 'space', not {separator!r}"
            )
        return _split(lines, separator)

    best = max((_split(lines, mark) for mark in SEPARATORS if mark != " "), key=_fit)
    if any(len(row) > 1 for row in best.rows):
        return best
    # Spaces are part of names, except where nothing else can separate the items.
    quoted = any('"' in line for line in lines)
    numbered = all(has_digit(word) for line in lines for word in line.split())
    spaced = not quoted and (numbered or source.suffix not in (".csv", ".tsv"))
    return _split(lines, " " if spaced and any(" " in line.strip() for line in lines) else ",")


def has_comments(lines: list[str]) -> bool:
    """Whether the file starts with a comment, which a header such as `# of items,sku` is not."""
    first = next(line.strip() for line in lines if line.strip())
    names = sum(plain(cell) in KNOWN for cell in re.split(r"[,;|\t]", first))
    return re.match(COMMENT, first) is not None and names < 2


def _without_comments(lines: list[str]) -> list[str]:
    if not has_comments(lines):
        return lines
    return ["" if re.match(COMMENT, line.strip()) else line for line in lines]


def _fit(grid: Grid) -> tuple[int, int]:
    """The right separator brings out column names, or else splits the most rows."""
    names = max(start.known_names() for start in grid.starts())
    return names if names > 1 else 0, sum(len(row) > 1 for row in grid.rows)


def _split(lines: list[str], separator: str) -> Grid:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, spans, before = [], [], 0
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            rows.append(cells)
            spans.append(LineSpan(before + 1, reader.line_num))
        before = reader.line_num
    if not rows:
        raise InputError("the file holds only empty cells")
    return Grid(separator, rows, spans)
