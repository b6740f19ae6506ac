"""What the first rows of a file of order lines say of its columns, beyond their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import multimode
from typing import NamedTuple

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import usual_names as usual
from boughtwith.miner.files.columns import Columns, advice, find, find_all, label, listing, plain
from boughtwith.miner.files.customer_ids import clean_customer_id
from boughtwith.miner.files.event_words import are_events, is_other_event
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.values import CLOCK, MIDNIGHT, NO_ORDER_ID, says_cancelled, says_unpaid

Cells = Sequence[list[str]]
"""The first cells of each column."""

_FULL_ENOUGH = 0.75
"""An id column is kept if it has this share of the cells that the fullest of its kind has."""
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b")
_AMOUNT = re.compile(r"\W?-?(\d{1,2}|\d*[.,]\d+)\W?")
_COUNT = re.compile(r"-?\d{1,4}(?=([.,]0+)?$)")
_FEW_WORDS = 12
_NO_SKU = [word for word in NO_ORDER_ID if word != "NA"]

# Parts of a column's name, which count only together with its cells.
_OF_TIME = re.compile(
    "^(data|day|dt|ts|tag|jour|dia|giorno|dag|zeit.*)$"
    "|order|bill|sale|sold|receipt|ticket|trans|txn|purchase|invoice|business|creat|paid|placed"
)
_NO_TIME = re.compile(
    "ship|deliver|due|expir|updat|modif|return|refund|cancel|first|last|prev|next"
    "|product|item|customer|account|user|member"
)
_OF_QUANTITY = re.compile("qty|quant|qte|menge|sold$|vendu|^(count|cnt|amount|stk|anz|uds)$")
_NO_QUANTITY = re.compile(
    "id$|discount|rabat|remise|profit|margin|point|stock|balance|delta|days"
    "|return|retour|refund|cancel|storn|avail|remain|hand|back|unit|price"
)
_OF_STATUS = re.compile("stat(e|us|ut|o)$|estado|stage|zustand")
_NO_STATUS = re.compile("ship|fulfil|deliver|note|comment|subscr|return|refund|categ|group|brand")
_OF_LINE = re.compile("^(order)?(line|item|position|product)")
_SALE = re.compile("complete|paid|done|deliver|shipped|processing|entregad|pagad|bezahlt|livre")


class Judgement(NamedTuple):
    columns: Columns
    fills_down: bool
    spare: dict[str, str]
    """As in `Reading`."""


def judged(columns: Columns, header: list[str], cells: Cells, options: FileOptions) -> Judgement:
    """Complete and correct the columns that names gave, or stop if the cells don't say enough."""
    columns = with_event(columns, cells, options)
    is_log = columns.event is not None and any(map(is_other_event, cells[columns.event]))
    if is_log:  # a view has no order id
        bought = [not is_other_event(kind) for kind in cells[columns.event or 0]]
        cells = [[cell for cell, keep in zip(its, bought, strict=True) if keep] for its in cells]
    columns = _with_order(columns, header, cells, is_log=is_log)
    columns = _with_item(columns, header, cells)
    if not columns.order or columns.item is None:
        raise _unclear(columns, header, cells)

    item, spare = columns.item, {}
    if not options.item_column:
        item, other = _fullest(item, find_all(header, usual.ITEM + usual.NAME), cells, _NO_SKU)
        columns = replace(columns, item=item, name=None if columns.name == item else columns.name)
        if other is not None:
            spare["item"] = advice(item_column=label(header, other))
    fills_down = not is_log and _stands_on_first_rows(columns, cells)
    if not (options.basket_columns or fills_down):
        ids = find_all(header, usual.ORDER + usual.SESSION * is_log)
        order, other = _fullest(columns.order[0], ids, cells, NO_ORDER_ID)
        columns = replace(columns, order=(order,))
        if other is not None:
            spare["order"] = advice(basket_columns=[label(header, other)])
    if not options.item_column:
        orders = zip(*(cells[at] for at in columns.order), strict=True)
        refuse_line_numbers(header[item], zip(orders, cells[item], strict=True), spare.get("item"))
    columns = with_unnamed_roles(columns, header, cells, options)
    stores = tuple(at for at in columns.stores if not _is_of_the_line(at, columns, cells))
    return Judgement(replace(columns, stores=stores), fills_down, spare)


def _is_of_the_line(store: int, columns: Columns, cells: Cells) -> bool:
    """As a warehouse is: it varies where the id and the time of day, or the customer, do not."""
    facts = (
        [list(map(clean_customer_id, cells[columns.buyer]))] if columns.buyer is not None else []
    )
    if columns.time is not None:
        facts.append([_if_it_has_clock(cell) for cell in cells[columns.time]])
    rows = defaultdict[tuple[str, ...], list[int]](list)
    for row, place in enumerate(cells[store]):
        if place:
            rows[tuple(cells[at][row] for at in columns.order)].append(row)
    is_one_sale = [
        any(fact[its[0]] and len({fact[row] for row in its}) == 1 for fact in facts)
        for its in rows.values()
        if len({cells[store][row] for row in its}) > 1
    ]
    return sum(is_one_sale) > 1 and all(is_one_sale)


def _if_it_has_clock(time: str) -> str | None:
    return time if re.search(CLOCK, time) and not re.search(MIDNIGHT, time) else None


def with_event(columns: Columns, cells: Cells, options: FileOptions) -> Columns:
    """Any column of views and purchases says what a row is, whatever it is called."""
    for at, its in enumerate(() if options.event_column else cells):
        kinds = list(set(its))
        if (
            at not in (columns.item, columns.name)
            and len(kinds) <= _FEW_WORDS
            and are_events(kinds)
        ):
            return replace(columns, event=at)
    return columns


def _with_order(columns: Columns, header: list[str], cells: Cells, *, is_log: bool) -> Columns:
    if columns.order:
        return columns
    if (is_log or columns.event in find_all(header, usual.EVENT)) and (
        sessions := find_all(header, usual.SESSION)
    ):
        return replace(columns, order=(sessions[0],))
    at = find(header, ["id"])
    if at is not None and len(set(cells[at])) < len(cells[at]):  # else it numbers the lines
        return replace(columns, order=(at,))
    return columns


def _with_item(columns: Columns, header: list[str], cells: Cells) -> Columns:
    if columns.item is not None:
        return columns
    item, name = find(header, usual.ITEM_LIST), find(header, usual.BARE_NAME)
    if item is None and name is not None and _varies_in_orders(cells, columns.order, name):
        item = name
    return replace(columns, item=item)


def _varies_in_orders(cells: Cells, order: Sequence[int], at: int) -> bool:
    """As an item does, and a customer's name does not."""
    lines = [line for line in zip(*(cells[one] for one in (*order, at)), strict=True) if line[-1]]
    orders = len({line[:-1] for line in lines})
    return bool(order) and len(set(lines)) - orders > (len(lines) - orders) / 2


def _fullest(
    chosen: int, alike: list[int], cells: Cells, missing: list[str]
) -> tuple[int, int | None]:
    """The first column of a kind that is well filled, and the next such one."""
    filled = {at: sum(cell not in missing for cell in cells[at]) for at in (chosen, *alike)}
    full = [at for at, count in filled.items() if count >= _FULL_ENOUGH * max(filled.values())]
    return full[0], full[1] if len(full) > 1 else None


def _stands_on_first_rows(columns: Columns, cells: Cells) -> bool:
    """Whether no id repeats, and the rows without one say nothing new of an order."""
    ids = [
        "|".join(key) * all(key) for key in zip(*(cells[at] for at in columns.order), strict=True)
    ]
    items = cells[columns.item or 0]
    later = [at for at, order in enumerate(ids) if not order and items[at]]
    if not later or later == [len(ids) - 1]:  # the last row may be a total
        return False
    if not any(ids[: later[0]]):
        return False
    if len(set(ids) - {""}) < sum(map(bool, ids)):
        return False
    for fact in {columns.time, columns.customer}.difference([None]):
        said = [(order, cell) for order, cell in zip(ids, cells[fact or 0], strict=True) if cell]
        if any(not order and cell != before for (_, before), (order, cell) in pairwise(said)):
            return False
    return True


def with_unnamed_roles(
    columns: Columns, header: list[str], cells: Cells, options: FileOptions
) -> Columns:
    """Columns of unusual names that would otherwise let returns and cancelled orders count."""
    for at in sorted(set(range(len(header))) - columns.used):
        values, name = set(cells[at]) - {""}, plain(header[at])
        if values and all(map(_DATE.match, values)):
            is_time = _OF_TIME.search(name) and not _NO_TIME.search(name)
            if is_time and columns.time is None and not options.time_column:
                columns = replace(columns, time=at)
        elif not options.status_column and _are_statuses(name, values):
            if _OF_LINE.match(name):
                columns = replace(columns, line_status=at)
            elif columns.status is None:
                columns = replace(columns, status=at)
            elif "pay" not in name:  # another payment may follow a cancelled one
                columns = replace(columns, other_statuses=(*columns.other_statuses, at))
        elif columns.quantity is None and not options.quantity_column:
            columns = replace(columns, quantity=at if _are_quantities(name, cells[at]) else None)
    return columns


def _are_statuses(name: str, values: set[str]) -> bool:
    """A `state` may be a region, and the first cancelled order may come late in the file."""
    if len(values) > _FEW_WORDS or _NO_STATUS.search(name):
        return False
    words = pl.lit(pl.Series(list(values), dtype=pl.String))
    is_status = says_cancelled(words)
    if _OF_STATUS.search(name):
        if any(_SALE.match(plain(value)) for value in values):
            return True
        is_status |= says_unpaid(words)
    return bool(pl.select(is_status.any()).item())


def _are_quantities(name: str, cells: list[str]) -> bool:
    """Whole numbers, mostly above zero, with a return among them or under a telling name."""
    counts = [int(match[0]) for match in map(_COUNT.match, cells) if match]
    if len(counts) < sum(map(bool, cells)) or _NO_QUANTITY.search(name):
        return False
    if sum(count > 0 for count in counts) <= len(counts) / 2:
        return False
    is_named = _OF_QUANTITY.search(name) is not None
    if min(counts) < 0:
        return is_named or 1 in map(abs, counts)
    return is_named and 1 in multimode(counts) and counts.count(0) <= len(counts) / 5


def likely_columns(
    header: list[str], cells: Cells, order: tuple[int, ...] = (), item: int | None = None
) -> str | None:
    """The options to suggest, if one column alone behaves as order ids do, and one as items do."""
    options: dict[str, str | list[str]] = {}
    if not order:
        keys = [at for at, its in enumerate(cells) if at != item and _are_grouped_ids(its)]
        if len(keys) != 1:
            return None
        order = (keys[0],)
    options["basket_columns"] = [label(header, at) for at in order]
    if item is None:
        items = [
            at
            for at, its in enumerate(cells)
            if at not in order
            and _varies_in_orders(cells, order, at)
            and len(set(its)) < len(its)
            and not all(_AMOUNT.fullmatch(cell) or _DATE.match(cell) for cell in its if cell)
        ]
        if len(items) != 1:
            return None
        options["item_column"] = label(header, items[0])
    return advice(**options)


def _are_grouped_ids(cells: list[str]) -> bool:
    runs = [cell for cell, _ in groupby(cells)]
    is_id = all(re.search(r"\d", cell) and not _DATE.match(cell) for cell in runs)
    return is_id and 1 < len(runs) == len(set(runs)) < len(cells)


def _unclear(columns: Columns, header: list[str], cells: Cells) -> InputError:
    among = f"among {listing(header)}" if any(header) else "without a header"
    likely = likely_columns(header, cells, columns.order, columns.item)
    if columns.order:
        cure = f"pass {likely}" if likely else "name it with `item_column`"
        return InputError(f"can't tell the item's column {among}; {cure}")
    cure = "name it with `basket_columns`" + " and the item's with `item_column`" * (
        columns.item is None
    )
    if columns.time is not None and (customers := find_all(header, usual.CUSTOMER)):
        key = [label(header, at) for at in (customers[0], columns.time)]
        options = advice(basket_columns=key)
        if len({cell.partition(":")[2] for cell in cells[columns.time]}) > 1:  # times of day
            options = advice(basket_columns=key[:1], reused_ids="split")
        cure = f"if an order is one customer's purchases at one time, pass {options}"
    elif likely:
        cure = f"pass {likely}"
    return InputError(f"can't tell the order's column {among}; {cure}")


def refuse_line_numbers(
    name: str, lines: Iterable[tuple[object, object]], instead: str | None = None
) -> None:
    """Stop if a column such as `Item #` runs 1, 2, … or 10, 20, … within each order."""
    if not plain(name.rpartition(".")[2]).startswith("item"):
        return
    orders = defaultdict[str, set[str]](set)
    for order, item in lines:
        if str(item).isdecimal():
            orders[str(order)].add(str(item).lstrip("0") or "0")
        elif item and item != name:
            return
    if len(orders) < 2 or all(len(items) == 1 for items in orders.values()):
        return
    for first, step in ((1, 1), (0, 1), (10, 10)):
        counting = sum(
            items == {str(first + step * at) for at in range(len(items))}
            for items in orders.values()
        )
        if counting >= 0.9 * len(orders):  # a deleted line leaves a gap
            cure = "name the product's column with `item_column`, even if it is this one"
            raise InputError(
                f"{name!r} seems to number the lines of each order; "
                + (f"pass {instead}, or else {cure}" if instead else cure)
            )
