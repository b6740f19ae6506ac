"""A known platform's product export, rewritten as a catalogue of our own with one row an item."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import named, plain
from boughtwith.miner.files.exports.profiles import ESCAPED, Label, ProductExport, parts_of
from boughtwith.miner.files.platforms import Condition, holds_for
from boughtwith.miner.files.products.columns import is_merchandisers, meaning
from boughtwith.miner.files.products.rows import Row

_ESCAPED = re.compile(ESCAPED)


@dataclass
class _Record:
    """One row. A column that the file lacks gives None, and an empty cell gives ''."""

    export: ProductExport
    place: str
    cells: dict[str, str]
    name_of: Callable[[str], str | None]
    """The file's name for one of the profile's columns."""

    def cell(self, column: str) -> str | None:
        return None if (name := self.name_of(column)) is None else self.cells.get(name)

    def entries(self, column: str) -> list[str]:
        text = self.cell(column) or ""
        found = re.findall(form, text) if (form := self.export.lists.get(column)) else [text]
        entries = (one.replace("\\,", ",").strip() for one in found)
        return [entry for entry in entries if entry and entry not in self.export.placeholders]

    def texts(self, label: Label) -> list[str]:
        """Those of the first template that is all filled. Only a list gives several."""
        for template in label:
            parts = parts_of(template)
            entries = list(map(self.entries, parts[1::2]))
            if all(entries):
                if "{" not in template:
                    return entries[0]
                parts[1::2] = [first for first, *_ in entries]
                return ["".join(parts)]
        return []

    def text(self, label: Label) -> str | None:
        return next(iter(self.texts(label)), None)

    def meets(self, condition: Condition) -> bool:
        return holds_for(condition, lambda column: (text := self.cell(column)) and _word(text))


@dataclass
class _Item:
    record: _Record
    id: str
    parent: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)


def translate(
    export: ProductExport, rows: Sequence[Row], item_column: str | None
) -> tuple[Iterator[Row], dict[str, str]]:
    """The rows, and the role of each column that is used.

    A field is set only if the file has a column for it, and never `hidden` or `pins`, unless
    someone has added such a column.
    """
    header = list(dict.fromkeys(name for row in rows for name in row.header))

    @cache
    def column(name: str) -> str | None:
        return None if (at := export.position(header, name)) is None else header[at]

    def present(label: Label) -> list[str]:
        return [name for one in label if (name := column(parts_of(one)[1]))]

    if item_column:
        export = replace(export, item=[header[named(header, item_column, "`item_column`")]])
    records = [_Record(export, row.place, _cells(row), column) for row in rows]
    _take_first_picture(records, export.gallery and column(export.gallery))
    records = [record for record in records if not record.meets(export.not_an_item)]
    _share(records)
    stocks = [name for name in header if export.stock and re.fullmatch(export.stock, plain(name))]
    labels = {role: label for role, label in export.fields.items() if present(label)}
    switches = present([key for tests in (*export.unlisted, *export.invisible) for key in tests])
    links = [*export.group, *export.parent, *filter(None, [export.variants])]
    added = list(filter(is_merchandisers, header))

    items = [_Item(one, id) for one in records for id in one.texts(export.item) or [""]]
    _link(items, export)
    for item in items:
        item.fields = {role: item.record.text(label) for role, label in labels.items()}
        if item.parent and export.one_page and "url" in labels:
            item.fields["url"] = None
        is_invisible = not item.parent and item.record.meets(export.invisible)
        is_unlisted = is_invisible or item.record.meets(export.unlisted)
        if switches or (stocks and not export.unlisted):  # the latter lists only what is on offer
            item.fields["unlisted"] = is_unlisted
        if stocks:
            item.fields["available"] = not is_unlisted and _in_stock(item.record, stocks)
        item.fields |= {name: item.record.cells.get(name) for name in added}
    items = _distinct([*_group(items, export), *items])

    used = {" or ".join(dict.fromkeys(present(export.item))): "item"}
    roles = {role: present(label) for role, label in labels.items()}
    roles |= {"parent": present(links), "available": stocks, "unlisted": switches, "also": added}
    for role, names in roles.items():
        if names:
            key = " and ".join(dict.fromkeys(names))
            used[key] = f"{used[key]} and {role}" if key in used else role
    return map(_as_row, items), used


def _word(text: str) -> str:
    """As conditions spell a value, whatever a spreadsheet has made of a number.

    >>> [_word(text) for text in ("Draft", "2.0", "0,00", "(1)", "1-", "-1E+00")]
    ['draft', '2', '0', '-1', '-1', '-1']
    """
    number = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text.replace("−", "-").replace(",", "."))
    try:
        return f"{float(number):g}"
    except ValueError:
        return text.lower()


def _cells(row: Row) -> dict[str, str]:
    texts = ("" if cell is None else _ESCAPED.sub(r"\1", str(cell).strip()) for cell in row.cells)
    return dict(reversed(list(zip(row.header, texts, strict=True))))  # the first of a name holds


def _with_first_rows(records: list[_Record]) -> Iterator[tuple[_Record, _Record]]:
    """Each row, and the first row of its product."""
    firsts: dict[str, _Record] = {}
    first = None
    for record in records:
        if group := record.text(record.export.group):
            first = firsts.setdefault(group, record)
        elif not (first and record.meets(record.export.follows_product)):
            first = record
        yield record, first


def _take_first_picture(records: list[_Record], gallery: str | None) -> None:
    if gallery:
        rows = list(_with_first_rows(records))
        for record, first in rows:
            first.cells[gallery] = first.cells.get(gallery) or record.cells.get(gallery, "")
        for record, first in rows:
            record.cells[gallery] = first.cells[gallery]


def _share(records: list[_Record]) -> None:
    """Fill each variant's `shared` cells from its product's first row."""
    for record, first in _with_first_rows(records):
        for name in filter(None, map(record.name_of, record.export.shared)):
            record.cells[name] = record.cells.get(name) or first.cells.get(name, "")


def _in_stock(record: _Record, columns: list[str]) -> bool | None:
    if record.meets(record.export.endless):
        return True
    try:
        said = {meaning("available", name, record.cells.get(name)) for name in columns} - {None}
    except InputError as error:
        raise InputError(f"{record.place}: {error}") from None
    return any(said) if said else None


def _link(items: list[_Item], export: ProductExport) -> None:
    """Give each variant its parent, where that has a row of its own or is named outright."""
    by_reference = {
        key: item
        for item in items
        for template in export.known_as
        for reference in item.record.texts([template])
        for key in (reference.removesuffix(".0"), reference)  # ids pass through floating point
    }
    listing = {
        variant: item.id
        for item in reversed(items)
        for variant in (item.record.entries(export.variants) if export.variants else ())
    }
    above = None
    for item in items:
        if item.record.meets(export.follows_product):
            item.parent = above
        else:
            above = item.id
        reference = item.record.text(export.parent)
        if reference in by_reference:
            item.parent = by_reference[reference].id
        elif reference and not reference.startswith("id:"):  # nobody else knows it by that
            item.parent = reference
        item.parent = item.parent or listing.get(item.id) or listing.get(item.id.removesuffix(".0"))


def _group(items: list[_Item], export: ProductExport) -> list[_Item]:
    """Give the variants of each `group` their parent, and return a row for each such product."""
    groups = defaultdict(list)
    for item in items:
        if item.id and (group := item.record.text(export.group)):
            groups[group].append(item)
    products = []
    for group, members in groups.items():
        first = members[0]
        is_alone = len({one.id for one in members}) == 1
        if is_alone and first.id != group and first.record.text(export.item[:1]):
            continue  # a lone SKU is its own product
        for member in members:
            member.parent = group
        fields = {role: first.fields[role] for role in export.fields if role in first.fields}
        for role in fields.keys() & {"name", "image"}:  # the last form is not a variant's own
            fields[role] = first.record.text(export.fields[role][-1:])
        if not is_alone:  # a variant without a price must not inherit another's
            fields |= dict.fromkeys(fields.keys() & {"price", "sale_price", "cost"})
        if "unlisted" in first.fields:
            fields["unlisted"] = all(one.fields["unlisted"] for one in members)
        if "available" in first.fields:
            said = {one.fields["available"] for one in members}
            fields["available"] = True if True in said else None if None in said else False
        products.append(_Item(first.record, group, None, first.fields | fields))
    return products


def _distinct(items: list[_Item]) -> list[_Item]:
    """Platforms let a SKU repeat. The first row that offers it holds, or else the first."""

    def offers(item: _Item) -> tuple[bool, bool]:
        return not item.fields.get("unlisted"), item.fields.get("available") is not False

    best: dict[str, _Item] = {}
    for item in items:
        if item.id and (item.id not in best or offers(item) > offers(best[item.id])):
            best[item.id] = item
    return [*best.values(), *(item for item in items if not item.id)]


def _as_row(item: _Item) -> Row:
    fields = {"item": item.id} | item.fields
    if item.parent not in (None, item.id):  # a merchandiser may have given the others one
        fields["parent"] = item.parent
    return Row(item.record.place, tuple(fields), tuple(fields.values()))
