"""A shop platform's rules of sale as Polars expressions, for its API's orders and its exports."""

from collections.abc import Callable

import polars as pl

from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.platforms import LINES, Condition, Not, Platform, Test
from boughtwith.miner.files.reading import first_filled
from boughtwith.miner.files.values import is_filled, marks_cancelled


def platform_fields(platform: Platform) -> tuple[list[str], list[str]]:
    """The fields of an order, and those of a line, that `platform_roles` reads."""
    of_order = [field for tests in (*platform.cancelled, *platform.unpaid) for field in tests]
    of_line = [
        *platform.shipped,
        *platform.not_a_product,
        *platform.item_ids.values(),
        platform.quantity,
    ]
    of_order += [platform.time, platform.updated]
    return of_order, [field for fields in of_line for field in fields]


def platform_roles(
    platform: Platform, order: pl.Expr, line: pl.Expr, item_key: str, options: FileOptions
) -> dict[str, pl.Expr]:
    """The columns of `Reading.lines` that the platform decides and the options leave open."""
    found: dict[str, pl.Expr] = {}
    if options.time_column is None:
        found["time"] = zoned(platform.time, order.struct.field(platform.time))
        found["updated"] = zoned(platform.updated, order.struct.field(platform.updated))
    if options.status_column is None:
        found["cancelled"] = holds_in(platform.cancelled, order.struct.field)
        found["unpaid"] = holds_in(platform.unpaid, order.struct.field)
    if options.quantity_column is None:
        found["quantity"] = _quantity(platform, line)
        if "cancelled" in found:  # An order with no line left is removed, until it gains one.
            is_gone = _quantity(platform, pl.element()).cast(pl.Float64, strict=False) <= 0
            is_empty = order.struct.field(LINES).list.eval(is_gone.fill_null(False)).list.all()
            found["cancelled"] |= is_empty.fill_null(False) & ~found["unpaid"]
    if options.find_suspects and platform.not_a_product:
        found["marked"] = holds_in(platform.not_a_product, line.struct.field)
    if keys := next((keys for keys in platform.item_ids.values() if keys[0] == item_key), None):
        no_id = "" if item_key == "sku" else "0"
        found["item"] = first_filled(*(line.struct.field(key).replace(no_id, None) for key in keys))
    return found


def _quantity(platform: Platform, line: pl.Expr) -> pl.Expr:
    left = pl.coalesce(map(line.struct.field, platform.quantity))
    return pl.when(holds_in(platform.shipped, line.struct.field)).then(pl.lit("1")).otherwise(left)


def zoned(name: str, time: pl.Expr) -> pl.Expr:
    """A time under a name such as `date_created_gmt` says so itself."""
    if not name.casefold().endswith("gmt"):
        return time
    return time.str.replace(r"([T ]\d\d?:\d\d(?::[\d.]+)?)$", "${1}Z")


def holds_in(condition: Condition, field: Callable[[str], pl.Expr | None]) -> pl.Expr:
    """`field` gives None for a column that the file lacks."""
    alternatives = (
        pl.all_horizontal(_passes(field(key), test) for key, test in tests.items())
        for tests in condition
    )
    return pl.any_horizontal(False, *alternatives).fill_null(False)


def _passes(cell: pl.Expr | None, test: Test) -> pl.Expr:
    if cell is None:
        return pl.lit(test is False or isinstance(test, Not))
    if isinstance(test, Not):
        return ~_passes(cell, test.values)
    if isinstance(test, set):  # WordPress stores an order's status with a prefix
        word = cell.str.strip_chars().str.to_lowercase().str.strip_prefix("wc-")
        return word.str.strip_suffix(".0").is_in(test).fill_null(False)
    if test is None:
        return ~is_filled(cell).fill_null(False)
    return marks_cancelled(cell).fill_null(False) == test
