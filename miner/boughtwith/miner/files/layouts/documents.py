"""JSON Lines. A line is an array of items, an order with its items, or an order line."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import (
    Columns,
    assign,
    customer_in,
    find,
    listing,
    plain,
)
from boughtwith.miner.files.formats.json import late_keys, parse_line, without_type_wrappers
from boughtwith.miner.files.formats.source import PARQUET, Source
from boughtwith.miner.files.layouts.evidence import judged, refuse_line_numbers
from boughtwith.miner.files.layouts.exports import tell_apart
from boughtwith.miner.files.layouts.lines import line_roles, order_lines
from boughtwith.miner.files.layouts.list_cells import ListSyntax, one_line_each
from boughtwith.miner.files.layouts.platforms import platform_fields, platform_roles
from boughtwith.miner.files.nested import Keys, leaves
from boughtwith.miner.files.options import NO_COLUMN, FileOptions
from boughtwith.miner.files.platforms import LINES, PLATFORMS, Platform
from boughtwith.miner.files.reading import Reading, add_no_sale, roles
from boughtwith.miner.files.usual_names import BARE_NAME, CANCELLED, ITEM_ARRAY, QUANTITY, STATUS

_FORMAT = "JSON Lines"
_KINDS = "each line must be an array of items, or an object with fields"
_DEPTH = 10
"""How far down nested objects fields are looked for."""
_NOT_THE_ORDER = ("trans", "txn", "tid", "cart", "basket", "orderkey")
"""Beside an order's `id`, names that start so are of its payment, its cart or its secret."""
_MISFIT = {"misfit": "is not of the same kind as the first line"}


_DOCUMENT, _ELEMENT = pl.col("line"), pl.col("element")
"""A decoded line of the file, and one element of its array of items."""


class _Sample(NamedTuple):
    """The first objects of a file, or the objects in their arrays of items."""

    objects: list[dict[str, Any]]
    flat: list[dict[str, Any]]
    """The same objects with names such as `product.sku` for nested fields."""
    paths: dict[str, Keys]
    """The fields in use, but for those that ever hold an object."""

    @classmethod
    def of(cls, objects: Iterable[dict[str, Any]]) -> "_Sample":
        objects = list(objects)
        found = [list(leaves(one, into_arrays=False, depth=_DEPTH)) for one in objects]
        paths = dict.fromkeys(leaf.keys for its in found for leaf in its)
        parents = {path[:length] for path in paths for length in range(len(path))}
        # Beside `product_id`, `product.id` would be a second column of that name.
        topmost = {plain(path[0]) for path in paths if len(path) == 1}
        usable = (p for p in paths if len(p) == 1 or plain(".".join(p)) not in topmost)
        flat = [{".".join(leaf.keys): leaf.value for leaf in its} for its in found]
        return cls(objects, flat, {".".join(path): path for path in usable if path not in parents})

    @property
    def arrays(self) -> list[str]:
        return [key for key in self.paths if any(type(one.get(key)) is list for one in self.flat)]

    def header(self, options: FileOptions) -> list[str]:
        """The fields that hold one value. The shop's own `id` hides the database's `_id`."""
        arrays = self.arrays
        names = [key for key in self.paths if key not in arrays]
        if "id" in names and "_id" in names and "_id" not in options.basket_columns:
            names.remove("_id")
        return names

    def customer(self, header: list[str], options: FileOptions) -> int | None:
        return customer_in(header, options, lambda at: (one.get(header[at]) for one in self.flat))


def read_documents(source: Source, options: FileOptions) -> Reading:
    head = pl.select(without_type_wrappers(pl.lit(pl.Series(source.head)))).to_series()
    sample = [parse_line(row, line) for row, line in enumerate(head, 1) if line.strip()]
    if not isinstance(sample[0], list):
        objects = _Sample.of(one for one in sample if isinstance(one, dict))
        if not objects.paths:
            raise InputError(_KINDS)
        if any('{"$' in line for line in source.head):
            source = _as_text(source)
        array = _array_of_items(objects.arrays, options)
        if array is None:
            return _read_order_lines(source, objects, options)
        return _read_orders(source, objects, array, options)
    if any(isinstance(item, list | dict) for item in sample[0]):
        raise InputError(_KINDS)
    for name in (*options.attribute_columns, options.customer_column):
        if name not in (None, NO_COLUMN):
            raise InputError(f"arrays of items have no column {name!r}")
    lines = one_line_each(_decoded(source, pl.List(pl.String), "["), item=_DOCUMENT)
    return Reading(lines.drop("line", "text"), "one basket a row", [_FORMAT], faults=_MISFIT)


def _read_order_lines(source: Source, sample: _Sample, options: FileOptions) -> Reading:
    """Each object is one line of an order."""
    header = sample.header(options)
    cells = [
        ["" if one.get(key) is None else str(one[key]) for one in sample.flat] for key in header
    ]
    columns = replace(assign(header, options), customer=sample.customer(header, options))
    judgement = judged(columns, header, cells, options)
    columns = judgement.columns

    found = line_roles(judgement, header, lambda at: _field(_DOCUMENT, sample.paths[header[at]]))
    late = _add_late_statuses(found, source, sample, options)
    late += _add_late_quantity(found, source, sample, _DOCUMENT, options)
    strict = _read_customer_apart(found, source, sample, columns, header)
    paths = [sample.paths[header[at]] for at in sorted(strict.used)]
    lines = _decoded(source, _struct(_texts(paths, late)), "{").select("row", *_MISFIT, **found)
    details = [_FORMAT, *columns.describe(header)]
    if options.layout == "baskets":
        syntax = ListSyntax.of([cell] for cell in cells[columns.item or 0])
        lines = syntax.entries(lines)
        details += syntax.details
    return order_lines(lines, details, judgement, header, options, _MISFIT)


def _read_orders(source: Source, sample: _Sample, array: str, options: FileOptions) -> Reading:
    """Each object is an order, whose `array` holds item ids or an object for each line."""
    arrays = (one[array] for one in sample.flat if isinstance(one.get(array), list))
    orders = [[line for line in lines if isinstance(line, dict)] for lines in arrays]
    elements = _Sample.of(line for lines in orders for line in lines)
    platforms = (one for one in PLATFORMS if one.signature.issubset(sample.paths))
    platform = next(platforms, None) if elements.objects and array == LINES else None
    if platform:
        source = _as_text(source)
        elements.paths.update(sku=("sku",), name=("name",))
        if options.customer_column is None:  # the first orders may all be guests'
            options = replace(options, customer_column=(key := ".".join(platform.customer_id)))
            sample.paths[key] = platform.customer_id

    # An order's own fields say which order it is, and its array's say what was bought.
    outer = sample.header(options)
    inner = {f"{array}.{key}": path for key, path in elements.paths.items()} or {array: ()}
    header = [*outer, *inner]
    columns = _order_columns(outer, platform, options)
    columns = replace(columns, customer=sample.customer(outer, options))
    columns = _with_line_columns(columns, header, array, list(elements.paths), options)
    item = header[columns.item or 0]
    item_key = item.removeprefix(f"{array}.")
    if platform and item_key == "sku":
        name = header.index(f"{array}.name")
        columns = replace(columns, name=name, or_name=True)
    if elements.paths and not options.item_column:
        pairs = ((at, line.get(item_key)) for at, lines in enumerate(orders) for line in lines)
        refuse_line_numbers(item, pairs)

    cells = {name: _field(_DOCUMENT, sample.paths[name]) for name in outer}
    cells |= {name: _field(_ELEMENT, path) for name, path in inner.items()}
    found = roles(columns, lambda at: cells[header[at]])
    order_keys, line_keys = platform_fields(platform) if platform else ([], [])
    order_keys += _add_late_statuses(found, source, sample, options)
    if elements.paths:
        line_keys += _add_late_quantity(found, source, elements, _ELEMENT, options)
    if platform:
        found |= platform_roles(platform, _DOCUMENT, _ELEMENT, item_key, options)
        if platform.unique_id and not options.basket_columns:
            found["unique_id"] = _DOCUMENT.struct.field(platform.unique_id)
            order_keys.append(platform.unique_id)

    strict = _read_customer_apart(found, source, sample, columns, header)
    used = [header[at] for at in sorted(strict.used)]
    fields = _texts((sample.paths[name] for name in used if name in outer), order_keys)
    line_fields = _texts((inner[name] for name in used if name in inner), line_keys)
    fields[sample.paths[array]] = pl.List(_struct(line_fields))
    lines = _exploded(source, _struct(fields), sample.paths[array]).select("row", *_MISFIT, **found)
    return Reading(
        tell_apart(lines) if "unique_id" in found else lines,
        "one order a row",
        [_FORMAT, *columns.describe(header)],
        header,
        columns,
        faults=_MISFIT,
        may_number_rows=not platform and columns.may_number_rows(header),
    )


def _read_customer_apart(
    found: dict[str, pl.Expr], source: Source, sample: _Sample, columns: Columns, header: list[str]
) -> Columns:
    """Take the customer from a line's text, and return the columns that remain to be decoded.

    Decoding needs one kind of value in every line, but a guest may be `"guest"`, `false` or `[]`.
    """
    if source.columns is not None:
        return columns
    for role in found.keys() & {"customer", "buyer"}:
        path = sample.paths[header[getattr(columns, role)]]
        steps = "".join(f"[{json.dumps(key, ensure_ascii=False)}]" for key in path)
        found[role] = pl.col("text").str.json_path_match(f"${steps}").str.replace(r"^[\[{].*", "")
    return replace(columns, customer=None, buyer=None)


def _add_late_statuses(
    found: dict[str, pl.Expr], source: Source, sample: _Sample, options: FileOptions
) -> list[str]:
    """Add to `found` the status fields that the sample lacks, and return their keys."""
    keys = [] if options.status_column else late_keys(source, STATUS + CANCELLED, sample.objects)
    for key in keys:
        add_no_sale(found, _DOCUMENT.struct.field(key), is_status=plain(key) in STATUS)
    return keys


def _add_late_quantity(
    found: dict[str, pl.Expr], source: Source, sample: _Sample, line: pl.Expr, options: FileOptions
) -> list[str]:
    """Add to `found` the quantity fields that the sample lacks, and return their keys."""
    if "quantity" in found or options.quantity_column:
        return []
    if keys := late_keys(source, QUANTITY, sample.objects):
        found["quantity"] = pl.coalesce(map(line.struct.field, keys))
    return keys


def _order_columns(fields: list[str], platform: Platform | None, options: FileOptions) -> Columns:
    columns = assign(fields, replace(options, item_column=NO_COLUMN, quantity_column=NO_COLUMN))
    if options.basket_columns:
        return columns
    if platform:
        return replace(columns, order=(fields.index(platform.order_id),))
    if columns.order and not (
        "id" in fields and plain(fields[columns.order[0]]).startswith(_NOT_THE_ORDER)
    ):
        return columns
    at = find(fields, ["id"])
    return replace(columns, order=() if at is None else (at,))


def _array_of_items(arrays: list[str], options: FileOptions) -> str | None:
    if options.item_column:
        wanted = options.item_column
        return next((key for key in arrays if f"{wanted}.".startswith(f"{key}.")), None)
    at = find(arrays, ITEM_ARRAY)
    return None if at is None else arrays[at]


def _with_line_columns(
    order: Columns, header: list[str], array: str, keys: list[str], options: FileOptions
) -> Columns:
    """Add the item, its name, quantity and price, from the `keys` of the array's objects."""
    if not keys:
        return replace(order, item=header.index(array), name=None, price=None)
    item, quantity = (
        given.removeprefix(f"{array}.") if given and given != array else None
        for given in (options.item_column, options.quantity_column)
    )
    of_line = FileOptions(
        item_column=item, quantity_column=quantity, find_suspects=options.find_suspects
    )
    columns = assign(keys, of_line)
    if columns.item is None and (bare := find(keys, BARE_NAME)) is not None:
        columns = replace(columns, item=bare)
    if columns.item is None:
        among = listing([f"{array}.{key}" for key in keys])
        raise InputError(f"can't tell the item's field among {among}; name it with `item_column`")
    item_at, name_at, quantity_at, price_at = (
        None if at is None else header.index(f"{array}.{keys[at]}")
        for at in (columns.item, columns.name, columns.quantity, columns.price)
    )
    return replace(order, item=item_at, name=name_at, quantity=quantity_at, price=price_at)


def _as_text(source: Source) -> Source:
    """Only as text do Parquet's rows have null for a field that they lack, and no wrappers."""
    return replace(source, text=source.data, columns=None)


def _exploded(source: Source, kind: pl.DataType, array: Keys) -> pl.LazyFrame:
    """A row for each element of each document's array."""
    lines = _decoded(source, kind, "{")
    if source.form != PARQUET:
        # Polars would take text that stands in the array's place for one item.
        is_text = pl.col("text").str.contains(rf'"{pl.escape_regex(array[-1])}"\s*:\s*"')
        lines = lines.with_columns(misfit=pl.col("misfit") | is_text)
    return one_line_each(lines, element=_field(_DOCUMENT, array))


def _decoded(source: Source, kind: pl.DataType, opening: str) -> pl.LazyFrame:
    if source.columns is not None and isinstance(kind, pl.Struct):
        names = source.columns.collect_schema().names()
        line = pl.struct(pl.nth(names.index(field.name)) for field in kind.fields)
        return source.columns.select(line=line, misfit=False).with_row_index("row", 1)
    line = without_type_wrappers(pl.col("line").str.strip_chars())
    fits = line.str.starts_with(opening)
    decoded = pl.when(fits).then(line).str.json_decode(kind)
    return source.scan_lines().select("row", text=line, line=decoded, misfit=~fits)


def _texts(paths: Iterable[Keys], keys: Iterable[str]) -> dict[Keys, pl.DataType]:
    return dict.fromkeys([*paths, *((key,) for key in keys)], pl.String())


def _struct(fields: dict[Keys, pl.DataType]) -> pl.DataType:
    """The type of a value with these nested fields. The empty path is the value itself."""
    if () in fields:
        return fields[()]
    below: dict[str, dict[Keys, pl.DataType]] = {}
    for (key, *rest), kind in fields.items():
        below.setdefault(key, {})[tuple(rest)] = kind
    return pl.Struct({key: _struct(inner) for key, inner in below.items()})


def _field(value: pl.Expr, path: Keys) -> pl.Expr:
    return reduce(lambda outer, key: outer.struct.field(key), path, value)
