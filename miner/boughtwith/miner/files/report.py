"""What is added up while files are read: the line that tells the user how, and the items' names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.catalog.entry import Suspicion
from boughtwith.miner.catalog.names import is_non_product
from boughtwith.miner.errors import InputError
from boughtwith.miner.files import non_products
from boughtwith.miner.files.cleaning.purchases import Purchases
from boughtwith.miner.files.cleaning.reused_ids import Reuse
from boughtwith.miner.files.columns import advice, label, plain
from boughtwith.miner.files.layouts.list_cells import LIST_MARKS
from boughtwith.miner.files.reading import NO_SALE, Reading
from boughtwith.miner.files.usual_names import ITEM_LIST
from boughtwith.miner.files.values import CELL_ERROR

_COUNT_DIGITS = 3


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Report:
    def __init__(self, files: Sequence[object]) -> None:
        self._subject = Path(str(files[0])).name if len(files) == 1 else f"{len(files)} files"
        self._layouts: dict[str, None] = {}
        self._lines = self._shared = self._rounded = 0
        self._left_out, self._no_sale = Counter[str](), Counter[tuple[str, str]]()
        self._single_items: str | None = None
        self._names = pl.DataFrame(schema={"item": pl.String, "name": pl.String, "lines": pl.Int64})
        self._signs = non_products.no_signs()
        self.items: set[str] = set()
        self.orders = 0
        self.reuse = Reuse()
        self._lacking = Counter[str]()
        self._spare: dict[str, str] = {}
        self._customer_key: list[str] = []

    def note_layout(self, reading: Reading, numbers_rows: bool) -> None:
        details = [
            detail
            + ", which only numbers the rows" * (numbers_rows and detail.startswith("order ="))
            for detail in reading.details
        ]
        columns = reading.columns
        if columns.time is not None and "time" in reading.lines.collect_schema():
            details.append(f"time = {reading.header[columns.time]}")
        self._layouts[f"{reading.layout} ({', '.join(details)})"] = None
        self._spare |= reading.spare
        if columns.time is not None and columns.ids_name_customers(reading.header):
            self._customer_key = [
                label(reading.header, at) for at in (*columns.order, columns.time)
            ]
        self._single_items = self._single_items or reading.single_items

    def add(self, parts: Sequence[Purchases], baskets: Baskets) -> None:
        """Count some orders, given all their purchases with a part for each file."""
        self.orders += len(baskets.offsets) - 1
        self._lines += len(baskets.items)
        self.items.update(baskets.ids)
        if len(parts) > 1:
            ids = pl.concat(part.groups["order"].unique() for part in parts)
            self._shared += ids.filter(ids.is_duplicated()).n_unique()
        for part in parts:
            self._left_out += part.left_out
            self._lacking += part.lacking
            self._no_sale += part.no_sale
            self._rounded += int(
                part.groups["size"].filter(part.groups["customer_is_rounded"]).sum()
            )
        self._add_names(part.names for part in parts)
        self._add_signs([part.signs for part in parts])

    def __add__(self, other: "Report") -> "Report":
        """Merge in the report on other orders from the same files."""
        self.orders += other.orders
        self._lines += other._lines
        self._shared += other._shared
        self._rounded += other._rounded
        self.items |= other.items
        self.reuse.add(other.reuse)
        self._left_out += other._left_out
        self._lacking += other._lacking
        self._no_sale += other._no_sale
        self._add_names([other._names])
        self._add_signs([other._signs])
        return self

    def _add_signs(self, more: list[pl.DataFrame]) -> None:
        if any(map(len, more)):
            self._signs = non_products.merged([self._signs, *more])

    def _add_names(self, more: Iterable[pl.DataFrame]) -> None:
        uses = pl.concat([self._names, *more], how="vertical_relaxed")
        uses = uses.with_columns(pl.col("name").str.strip_chars()).drop_nulls()
        is_name = ~pl.col("name").str.contains(f"^({CELL_ERROR})?$")
        self._names = uses.filter(is_name).group_by("item", "name").sum()

    def refuse_misreading(self, *, may_be_empty: bool = False) -> None:
        """Once all is read, stop if the result shows that the files mean something else."""
        for role, options in self._spare.items():
            if (lost := self._lacking[role]) > self._lines + self._no_sale.total():
                raise InputError(
                    f"{self._subject} has {counted(lost, 'row')} without an {role} id, "
                    f"which is most of them, but another column is filled; pass {options}"
                )
        if not (self.orders or may_be_empty):
            raise InputError(f"no purchases were found. {self}")
        if self.orders == self._lines > 1 and (lost := self._lacking["order"]) > 1:
            raise InputError(
                f"{self._subject}: no order holds two items, and {counted(lost, 'row')} have no "
                "order id; write it on each row of an order, or remove the rows that are of none"
            )
        self._refuse_reused_ids()
        self._refuse_misread_items()

    def _refuse_reused_ids(self) -> None:
        if not self.reuse.is_common:
            return
        options = advice(reused_ids="split")
        if self._customer_key and len(self._layouts) == 1 and self.reuse.is_by_date:
            options = advice(basket_columns=self._customer_key)
        otherwise = " (`reused_ids` can also join them)"
        if self.reuse.may_be_one:
            otherwise = f", or {advice(reused_ids='join')} if one order's lines can differ in that"
        raise InputError(
            f"{self._subject}: {self.reuse.count:,} of {counted(self.reuse.ids, 'order id')} "
            f"seem to stand for several orders: {self.reuse.example}. Pass {options} to tell "
            f"those apart{otherwise}"
        )

    def _refuse_misread_items(self) -> None:
        """If no basket holds two items, those may be lists or counts of them."""
        if not (column := self._single_items) or not self.orders == self._lines > 1:
            return
        cause = f"{self._subject}: no order holds two items, and cells under {column!r}"
        if lists := [item for item in self.items if not set(item).isdisjoint(LIST_MARKS)]:
            raise InputError(
                f"{cause} such as {min(lists)[:40]!r} may be lists; "
                'pass `layout="baskets"` if they are, or `layout="lines"` if each is one item'
            )
        is_count = (item.isdecimal() and len(item) <= _COUNT_DIGITS for item in self.items)
        if plain(column) in ITEM_LIST and all(is_count):
            raise InputError(
                f"{cause} may only count them; name the product's column with `item_column`, "
                "or set `layout` to lines if they are ids"
            )

    def names(self) -> dict[str, str]:
        """The commonest description of each item that was bought and has one.

        A discount is only ever subtracted, so one that has a price is named without a purchase.
        """
        best = self._names.sort("lines", "name", descending=[True, False])
        pairs = best.unique("item", keep="first").select("item", "name").sort("item")
        priced = non_products.priced(self._signs)
        return {
            item: name
            for item, name in pairs.iter_rows()
            if item in self.items or (item in priced and is_non_product(name))
        }

    def suspects(self, names: Mapping[str, str]) -> dict[str, Suspicion]:
        """The items whose prices or platform say that they are not products."""
        found = non_products.suspects(self._signs, names) if len(self._signs) else {}
        return {item: why for item, why in found.items() if item in self.items}

    def __str__(self) -> str:
        line = (
            f"Read {self._subject} as {' and as '.join(self._layouts)}: "
            f"{counted(self.orders, 'basket')} of {counted(len(self.items), 'item')}"
        )
        if self.orders == self._lines > 1:
            line += ", but none holds two items, so check the columns and the separator"
        if self._shared:
            line += f"; joined {counted(self._shared, 'order')} found in more than one file"
        if self.reuse.count:
            line += f"; {counted(self.reuse.count, 'order')} may be several ({self.reuse.example})"
        if self._rounded:
            line += (
                f"; took {counted(self._rounded, 'line')} for guests', since a spreadsheet has "
                "rounded the customer's id (export that column as text)"
            )
        reasons = [f"{counted(count, 'row')} {reason}" for reason, count in self._left_out.items()]
        for reason in NO_SALE:
            if rows := self._no_sale[reason, "rows"]:
                orders = counted(self._no_sale[reason, "orders"], f"{reason} order")
                reasons.append(f"{orders} of {counted(rows, 'line')}")
        return f"{line}; left out {', '.join(reasons) or 'no rows'}."
