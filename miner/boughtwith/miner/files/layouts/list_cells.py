"""The syntax around items that are listed: brackets, quotes, counts, labels and padding.

Only what the first rows prove to be syntax is removed, since `NA` and `2x4 timber` are products.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import polars as pl

from boughtwith.miner.files.columns import find_all
from boughtwith.miner.files.usual_names import BARE_NAME, ITEM, NAME

LIST_MARKS = ",;|"
_BRACKETS = r"""(?s)^\s*(?:(?:frozenset|set|array|list|c)?\(\s*([\[{'"].*)\)|(.*?))\s*$"""
_INNER_BRACKETS = r"(?s)^(?:[\[{](.*)[\]}]|\(([^()]*)\))$"
_PRINTED = re.compile(r"""(\w*\(\s*[\[{'"].*\)|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}),?""")
_QUOTED = r""""[^"]*"|'[^']*'"""
_ARRAY = re.compile(rf"\[\s*(?:{_QUOTED}|\d+)(?:\s+(?:{_QUOTED}|\d+))+\s*\]")
"""As NumPy prints one."""
_LABELLED = r"""(?:^|[,;|{])\s*["']?(%s)["']?\s*[:=]\s*["']?([^,;|}"']*)"""
_NUMBER = r"(?P<quantity>-?\d{1,4}(?:\.\d+)?)"
_SURE_COUNTS = [
    rf"{_NUMBER}\s*×\s*(?P<item>[^\d\s].*|\s\d.*)",
    rf"(?P<item>.*[^\d\s]|.*\d\s)\s*×\s*{_NUMBER}",
    rf"(?P<item>.+?)\s*=\s*{_NUMBER}",
]
_DASHED_COUNTS = [
    rf"(?P<item>.+?)\s+[-\u2013]\s+{_NUMBER}",
    rf"{_NUMBER}\s+[-\u2013]\s+(?P<item>.+)",
]
"""Sizes are written so too, but are seldom 1 or 2."""
_OTHER_COUNTS = [
    rf"{_NUMBER}\s*[xX*](?P<item>\s.+|[^\W\d]{{3}}.*)",
    rf"(?P<item>.+?)(?:\s+[xX]|\s*\*)\s*{_NUMBER}",
    rf"(?P<item>.+?)\s*[(\[](?:[xX×]|(?i:qty|quantity):?)?\s*{_NUMBER}(?:[xX×]| ?pcs?)?[)\]]",
    rf"[(\[]{_NUMBER}[xX×]?[)\]]\s*(?P<item>.+)",
    rf"(?P<item>.+?)(?:[\s-]+(?i:qty|quantity):?|\s*:)\s*{_NUMBER}",
    *_DASHED_COUNTS,
    rf"{_NUMBER}\s+(?P<item>[^\d\u2013-].*)",
]
_PADDING = {
    *("na", "n/a", "#n/a", "none", "null", "nil", "nat", "missing", "empty", "(empty)", "blank"),
    *("(blank)", "undefined", "-", "?", ".", "0", "0.0", "-1"),
}
_FILLED_ROWS = 3
_PADDING_WORDS = "|".join(re.escape(word) for word in sorted(_PADDING) if not word[0].isdigit())


@dataclass(frozen=True)
class ListSyntax:
    mark: str | None = None
    """What separates the entries of a cell."""
    label: str | None = None
    """Entries have fields, as in `sku:tea|price:4`, and this one is the item."""
    count: str | None = None
    """The pattern of an entry with a quantity."""
    padding: tuple[str, ...] = ()
    is_quoted: bool = False
    """Cells that are not split stand in single quotes."""

    @classmethod
    def of(cls, rows: Iterable[list[str]], *, may_split: bool = True) -> "ListSyntax":
        """Judge from the cells that hold each of the first baskets' items."""
        sample = pl.DataFrame({"item": list(rows)}, schema={"item": pl.List(pl.String)})
        lines = sample.with_row_index("row").explode("item", empty_as_null=True).drop_nulls()
        cells = [cell for cell in lines["item"] if cell]
        if label := _item_label(cells):
            return cls(label=label)
        is_quoted = bool(cells) and all(cell[0] == cell[-1] == "'" for cell in cells)
        syntax = cls(mark=list_mark(cells) if may_split else None, is_quoted=is_quoted)
        entries = syntax.entries(lines.lazy()).select("row", pl.col("item").str.strip_chars())
        baskets = entries.drop_nulls().group_by("row").agg("item").collect()["item"].to_list()
        padding = _padding(baskets)
        items = [item for basket in baskets for item in basket if item and item not in padding]
        return replace(
            syntax, count=_count_pattern(items, _SURE_COUNTS + _OTHER_COUNTS), padding=padding
        )

    @classmethod
    def of_lines(cls, items: list[str]) -> "ListSyntax":
        """Where a cell is one item, only a count as in `2× jam` is taken for syntax."""
        patterns = [_SURE_COUNTS[0], _OTHER_COUNTS[0]]
        return cls(count=_count_pattern(list(filter(None, items)), patterns))

    @property
    def splits(self) -> bool:
        return bool(self.mark or self.label)

    @property
    def details(self) -> list[str]:
        said = {
            f"cells split at {self.mark!r}": self.mark,
            f"item = each entry's {self.label}": self.label,
            "with counts": self.count,
            f"padded with {' and '.join(map(repr, self.padding))}": self.padding,
        }
        return [detail for detail, applies in said.items() if applies]

    def entries(self, lines: pl.LazyFrame) -> pl.LazyFrame:
        """A line for each item, with its `quantity` if it has a count."""
        item = pl.col("item")
        if self.label:
            pattern = _LABELLED % pl.escape_regex(self.label)
            values = item.str.extract_all(pattern).list.eval(pl.element().str.extract(pattern, 2))
            return one_line_each(lines, item=values)
        if self.mark:
            lines = one_line_each(lines, item=_split(item, self.mark))
        elif self.is_quoted:
            lines = lines.with_columns(_unquoted(item))
        if self.padding:
            lines = lines.with_columns(
                pl.when(~item.str.strip_chars().is_in(self.padding)).then(item)
            )
        if self.count:
            parts = item.str.extract_groups(rf"^\s*(?:{self.count})\s*$").struct
            name = pl.coalesce(_unquoted(parts.field("item")), item)
            lines = lines.with_columns(item=name, quantity=parts.field("quantity"))
        return lines


def one_line_each(rows: pl.LazyFrame, **lists: pl.Expr) -> pl.LazyFrame:
    """A line for each entry of a row's lists. A row without any keeps a line, to be counted."""
    return rows.with_columns(**lists).explode(*lists, empty_as_null=True)


def list_mark(cells: list[str]) -> str | None:
    if any(map(_ARRAY.fullmatch, cells)):
        return " "
    counts = {mark: sum(mark in cell for cell in cells) for mark in f"{LIST_MARKS}\n"}
    mark = max(counts, key=counts.__getitem__)
    return mark if counts[mark] or are_lists(cells) else None


def are_lists(cells: list[str]) -> bool:
    """Whether all are written as Python or JSON writes a list of texts."""
    lists = [
        re.fullmatch(r"""(?s)[\[{(]\s*(['"].*['"],?\s*)?[\]})]""", cell) for cell in cells if cell
    ]
    return bool(lists) and all(lists)


def are_printed_lists(lines: list[str]) -> bool:
    """Whether each line of a file is a list as a program prints it."""
    return all(_PRINTED.fullmatch(line.strip()) for line in lines if line.strip())


def hint_of_syntax(separator: str, *, may_split: bool) -> str:
    """A pattern for the lines that may hold a count, padding or a list."""
    marks = "=×" + LIST_MARKS.replace(separator, "") * may_split
    return rf'[{marks}]|{escaped(separator)}[ "]*(?i:{_PADDING_WORDS})["\s]*$'


def escaped(mark: str) -> str:
    return rf"\x{ord(mark):02x}"


def _split(cell: pl.Expr, mark: str) -> pl.Expr:
    """The entries of `tea, cup`, `{tea,cup}`, `['tea' 'cup']` or `frozenset({'tea', 'cup'})`."""
    inside = cell.str.replace(_BRACKETS, "$1$2").str.replace(_INNER_BRACKETS, "$1$2")
    inside = inside.str.replace_all(rf"[(\[]({_QUOTED}),\s*{_NUMBER}[)\]]", "$1=$2")
    mark = r"\s" if mark == " " else escaped(mark)
    parts = inside.str.extract_all(rf"\s*(?:{_QUOTED})[^{mark}]*|[^{mark}]+")
    return parts.list.eval(_unquoted(pl.element()))


def _unquoted(entry: pl.Expr) -> pl.Expr:
    return entry.str.replace(r"""^\s*(?:"(.*)"|'(.*)')\s*$""", "$1$2")


def _item_label(cells: list[str]) -> str | None:
    """The most preferred of the labels that have a value most often, if all cells have labels."""
    fields = [re.findall(_LABELLED % r"[^\W\d][\w ]{0,30}?", cell[:2000]) for cell in cells]
    if not cells or not all(len(its) > 1 for its in fields):
        return None
    used = [label for its in fields for label, value in its if value.strip()]
    labels = list(dict.fromkeys(used))
    known = [labels[at] for at in find_all(labels, ITEM + NAME + BARE_NAME)]
    return max(known, key=used.count, default=None)


def _padding(baskets: list[list[str]]) -> tuple[str, ...]:
    """A word for nothing that repeats in a basket, ends each, or only fills rows up to one length.

    Any other word must fill several rows, to different lengths, and stand nowhere else.
    """
    is_even = len(set(map(len, baskets))) == 1 and not any("" in basket for basket in baskets)

    def tails_of(word: str) -> list[list[str]]:
        return [basket[basket.index(word) :] for basket in baskets if word in basket]

    def pads(word: str) -> bool:
        tails = tails_of(word)
        repeats = sum(tail.count(word) > 1 for tail in tails)
        if any(set(tail) - {word, ""} for tail in tails):
            return repeats > len(tails) / 2
        ends_each = len(tails) == len(baskets) > 1
        return repeats > 0 or (
            (ends_each or (is_even and len(baskets[0]) > 1)) and not word[0].isdigit()
        )

    def fills(word: str) -> bool:
        tails = tails_of(word)
        lengths = list(map(len, tails))
        return (
            all(set(tail) == {word} for tail in tails)
            and sum(length > 1 for length in lengths) >= _FILLED_ROWS
            and min(lengths) < max(lengths) < len(baskets[0])
        )

    words = {item for basket in baskets for item in basket if item.lower() in _PADDING}
    last = {basket[-1] for basket in baskets if is_even and basket[-2:-1] == basket[-1:]}
    return tuple(sorted({*filter(pads, words), *filter(fills, last)}))


def _count_pattern(items: list[str], patterns: list[str]) -> str | None:
    """A count is on nearly every entry, or else on items that also come without one."""
    distinct = set(items)
    for pattern in patterns:
        found = [match for item in items if (match := re.fullmatch(pattern, item[:200]))]
        names = {match["item"].strip() for match in found}
        if sum(bool(re.match(r"(x )?\d\d? ", name)) for name in names) > len(names) / 2:
            continue  # sizes, as in `2 x 4 timber`
        counts = [float(match["quantity"]) for match in found]
        is_sure, is_likely = pattern in _SURE_COUNTS, 1 in counts
        if pattern in _DASHED_COUNTS:
            small = sum(count <= 2 for count in counts)
            if not (is_likely := small > len(counts) / (4 if is_likely else 2)):
                continue
        if len(found) >= 0.9 * len(items) and len(names) > 1 and (is_sure or is_likely):
            return pattern
        if len(names & distinct) > max(len(names) / 2, 0 if is_sure else 1):
            return pattern
    return None
