"""What every format and layout is turned into: a lazy frame of order lines, still as text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import Columns
from boughtwith.miner.files.values import (
    NO_ORDER_ID,
    is_filled,
    marks_cancelled,
    says_cancelled,
    says_unpaid,
)

ATTRIBUTES = pl.col(r"^attribute \d+$")
"""The columns for `FileOptions.attribute_columns`, in their order."""
NO_SALE = ("cancelled", "unpaid")
"""Boolean columns that leave out a whole order."""


@dataclass(frozen=True)
class Reading:
    lines: pl.LazyFrame
    """`row` and `item`, and any of `order`, `time`, `quantity`, `name`, `NO_SALE`, `ATTRIBUTES`.

    If the file has them, also `customer`, `store`, `buyer`, `updated` (when the order last
    changed) and `event`, or `skipped` for a row that is known to be no purchase.
    A platform's `unique_id` is a number, which tells apart orders that share a name.
    With `find_suspects`, also `price`, and `marked` if a platform says that it is no product.
    Without `order`, each row of the file is an order, and its lines follow one another.
    `written_time` stands for a `time` that is only checked.
    """
    layout: str
    details: list[str]
    """The layout and details are shown to the user."""
    header: Sequence[str] = ()
    columns: Columns = field(default_factory=Columns)
    row_is_order: bool = True
    faults: Mapping[str, str] = field(default_factory=dict)
    """Boolean columns of `lines` that stop the reading, each with what to say of the row."""
    single_items: str | None = None
    """The name of a column whose cells are each taken for one item, though nothing said so."""
    may_number_rows: bool = False
    """The order's column has a name such as `id` or `index`, which a row's number also has."""
    fills_down: bool = False
    """An order's id stands only on its first row."""
    needs_whole_file: bool = False
    """A row's meaning depends on rows anywhere in the file, so it can't be read in slices."""
    spare: Mapping[str, str] = field(default_factory=dict)
    """For `order` and `item`, what to suggest if most rows turn out to lack one."""
    digest: str = ""
    """What the ids that are made up for this file's rows begin with."""
    non_numeric: frozenset[str] = frozenset()
    """Where `lines` are part of a file: which of `order` and `item` are not all numbers in it."""

    @property
    def platform_skus(self) -> bool:
        """Whether the items are the SKUs of a platform whose webhooks could use other ids."""
        return self.columns.or_name

    def without_times(self) -> "Reading":
        """Its times can't fail the reading, and only show whether order ids are reused."""
        lines = self.lines.rename({"time": "written_time"}, strict=False)
        return replace(self, lines=lines.drop("updated", strict=False))

    def without(self, *columns: str) -> "Reading":
        return replace(self, lines=self.lines.drop(columns, strict=False))

    def batches(self, lines: pl.LazyFrame, size: int) -> Iterator[pl.DataFrame]:
        """Collect a query on `lines` in batches, up to the first faulty row."""
        is_empty = True
        for batch in lines.collect_batches(chunk_size=size):
            for fault, message in self.faults.items():
                if batch[fault].any():
                    row = batch.filter(fault)["row"][0]
                    raise InputError(f"row {row} {message}", row=row)
            is_empty = False
            yield batch
        if is_empty:
            raise InputError("there are no rows under the header")


def roles(columns: Columns, cell: Callable[[int], pl.Expr]) -> dict[str, pl.Expr]:
    """The columns of `Reading.lines` that `columns` has a position for."""
    positions = {
        "item": columns.item,
        "name": columns.name,
        "time": columns.time,
        "quantity": columns.quantity,
        "price": columns.price,
        "customer": columns.customer,
        "event": columns.event,
    }
    found = {role: cell(at) for role, at in positions.items() if at is not None}
    found |= {f"attribute {number}": cell(at) for number, at in enumerate(columns.attributes)}
    if columns.order:
        found["order"] = _joined([cell(at) for at in columns.order])
    if columns.stores:
        parts = [cell(at).str.strip_chars().replace("", None) for at in columns.stores]
        found["store"] = pl.concat_str(parts, separator="/", ignore_nulls=True)
    if columns.order and columns.buyer not in (None, *columns.order):
        found["buyer"] = cell(columns.buyer or 0)
    for at, says in ((columns.line_status, says_cancelled), (columns.reversal, marks_cancelled)):
        if at is not None:
            found["skipped"] = says(cell(at)).fill_null(False) | found.get("skipped", False)
    if columns.or_name:
        found["item"] = first_filled(found["item"], found["name"])
    if columns.status is not None:
        add_no_sale(found, cell(columns.status), is_status=True)
    if columns.cancelled is not None:
        add_no_sale(found, cell(columns.cancelled), is_status=False)
    for at in columns.other_statuses:
        found["cancelled"] |= says_cancelled(cell(at)).fill_null(False)
    return found


def add_no_sale(found: dict[str, pl.Expr], cell: pl.Expr, *, is_status: bool) -> None:
    """Add to `NO_SALE` what a cell says: a status word, or else a yes or a time of cancelling."""
    flags = {"cancelled": marks_cancelled(cell)}
    if is_status:
        flags = {"cancelled": says_cancelled(cell), "unpaid": says_unpaid(cell)}
    for role, flag in flags.items():
        found[role] = flag.fill_null(False) | found.get(role, False)


def first_filled(*cells: pl.Expr) -> pl.Expr:
    return pl.coalesce(pl.when(is_filled(cell)).then(cell) for cell in cells)


def _joined(parts: list[pl.Expr]) -> pl.Expr:
    """One id from several cells. It is null if any of them is empty."""
    if len(parts) == 1:
        return parts[0]
    filled = (part.str.strip_chars().replace(NO_ORDER_ID, None) for part in parts)
    escaped = [part.str.replace_many(["\\", "|"], [r"\\", r"\|"]) for part in filled]
    return pl.concat_str(escaped, separator="|")
