"""Which column holds what, by the names that shops and data sets usually give them."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import usual_names as usual
from boughtwith.miner.files.customer_ids import clean_customer_id, looks_like_id
from boughtwith.miner.files.options import NO_COLUMN, FileOptions

_OTHER_QUANTITY = re.compile(
    "refunded|return|retour|cancel|storn|stock|hand|avail|back|remain|unit|uom|einheit"
)
"""Such a column does not count purchases: `Qty Returned`, `Quantity per Unit`."""


@lru_cache(maxsize=2**14)
def plain(name: str) -> str:
    """
    >>> plain(" Order ID "), plain("order_id"), plain("Order #"), plain("Quantité")
    ('orderid', 'orderid', 'order', 'quantite')
    """
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def find(header: Sequence[str], names: Sequence[str]) -> int | None:
    """The position of the most preferred of `names` in the header."""
    spelt = [plain(cell) for cell in header]
    name = next((name for name in names if name in spelt), None)
    if name and spelt.count(name) > 1:
        raise InputError(
            f"two columns are called {header[spelt.index(name)]!r}; "
            "rename one, or give the right one's number as an option"
        )
    return None if name is None else spelt.index(name)


def find_all(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """The positions of all of `names` in the header, the most preferred first."""
    spelt = [plain(cell) for cell in header]
    found = (at for at, name in enumerate(spelt) if name in names)
    return sorted(found, key=lambda at: names.index(spelt[at]))


def label(header: Sequence[str], at: int) -> str:
    """How an option can name a column."""
    name = header[at]
    is_usable = name and name != NO_COLUMN and header.count(name) == 1
    return name if is_usable else str(at + 1)


def advice(**options: str | list[str]) -> str:
    """Options as an error suggests them. The command line makes a whole command of each such.

    >>> print(advice(basket_columns=["member", "day"], item_column="what"))
    `basket_columns=["member", "day"], item_column="what"`
    """
    given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in options.items())
    return "`" + ", ".join(given).replace("`", r"\u0060") + "`"


def named(header: Sequence[str], name: str, option: str) -> int:
    """The position of the column that the user gave to `option`."""
    if header.count(name) == 1:
        return header.index(name)
    if (position := find(header, [plain(name)])) is not None:
        return position
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    raise InputError(f"{option} {name!r} is not among the columns: {listing(header)}")


def listing(header: Sequence[str]) -> str:
    shown = 12
    return ", ".join(repr(cell[:40]) for cell in header[:shown]) + ", …" * (len(header) > shown)


@dataclass(frozen=True)
class Columns:
    """Positions in a header. A role that no column has is None or empty."""

    order: tuple[int, ...] = ()
    item: int | None = None
    name: int | None = None
    time: int | None = None
    quantity: int | None = None
    price: int | None = None
    status: int | None = None
    """This column holds a word such as "cancelled"."""
    cancelled: int | None = None
    """This column holds a yes or a time if the order was cancelled."""
    customer: int | None = None
    attributes: tuple[int, ...] = ()
    line_status: int | None = None
    """This column says that a line was cancelled, and not its whole order."""
    other_statuses: tuple[int, ...] = ()
    """Beside `status`, these may call an order cancelled."""
    reversal: int | None = None
    """This column holds a yes if the line is a return."""
    event: int | None = None
    """This column may say what kind of event a row is."""
    stores: tuple[int, ...] = ()
    """These say where the order was made, as a shop and a till do."""
    buyer: int | None = None
    """These ids, names or addresses of customers only show whether an order id is reused."""
    or_name: bool = False
    """A line without a SKU goes by its name, as it does in webhooks."""

    @property
    def facts(self) -> set[int]:
        """The positions of what is said of an order as a whole."""
        facts = *self.order, self.time, self.status, self.cancelled, self.customer, *self.attributes
        return {at for at in (*facts, self.event, *self.stores) if at is not None}

    @property
    def used(self) -> set[int]:
        of_line = self.item, self.name, self.quantity, self.price, self.line_status, self.reversal
        others = *of_line, *self.other_statuses, self.buyer
        return self.facts | {at for at in others if at is not None}

    def may_number_rows(self, header: Sequence[str]) -> bool:
        return len(self.order) == 1 and plain(header[self.order[0]]) in usual.ROW_ID

    def ids_name_customers(self, header: Sequence[str]) -> bool:
        return any(at == self.customer or plain(header[at]) in usual.CUSTOMER for at in self.order)

    def describe(self, header: Sequence[str]) -> list[str]:
        roles = {
            "order": self.order,
            "item": (self.item,),
            "or else": (self.name if self.or_name else None,),
            "quantity": (self.quantity,),
            "status": (self.status, *self.other_statuses, self.cancelled, self.line_status),
            "returns": (self.reversal,),
            "customer": (self.customer,),
        }
        return [
            f"{role} = {' + '.join(header[at] or f'column {at + 1}' for at in positions)}"
            for role, maybe in roles.items()
            if (positions := [at for at in maybe if at is not None])
        ]


def attributes_in(header: Sequence[str], options: FileOptions) -> tuple[int, ...]:
    return tuple(named(header, name, "the column") for name in options.attribute_columns)


def customer_in(
    header: Sequence[str], options: FileOptions, sample: Callable[[int], Iterable[object]]
) -> int | None:
    """The column of customers' ids. A wrong one would mix people up, so any doubt gives none.

    A column called just `customer` may as well hold names, so a `sample` of its cells decides.
    """
    if (given := options.customer_column) is not None:
        return None if given == NO_COLUMN else named(header, given, "`customer_column`")
    spelt = [plain(cell) for cell in header]
    name = next((name for name in [*usual.CUSTOMER_ID, "customer"] if name in spelt), None)
    if name is None or spelt.count(name) > 1:
        return None
    if name == "customer":
        cells = set(map(str, sample(spelt.index(name)))) - {header[spelt.index(name)]}
        ids = set(filter(None, map(clean_customer_id, cells)))
        if ids <= {"1"} or not all(map(looks_like_id, ids)):  # 0 and 1 are no and yes
            return None
    return spelt.index(name)


def assign(header: Sequence[str], options: FileOptions) -> Columns:
    """Give each role the column that the user named, or else the one usually so called."""

    def choose(given: str | None, option: str, names: list[str]) -> int | None:
        if given is None:
            return find(header, names)
        return None if given == NO_COLUMN else named(header, given, option)

    def first(names: list[str]) -> int | None:
        """These only give a hint, so two columns of one name don't stop the reading."""
        return next(iter(find_all(header, names)), None)

    order = [named(header, name, "`basket_columns`") for name in options.basket_columns]
    if not order and (found := find(header, usual.ORDER)) is not None:
        order = [found]
    item = choose(options.item_column, "`item_column`", usual.ITEM + usual.NAME)
    names = (at for at in sorted(find_all(header, usual.NAME)) if at != item)
    status = choose(options.status_column, "`status_column`", usual.STATUS)
    cancelled = None if options.status_column else find(header, usual.CANCELLED)
    if status is not None and re.search("cancel|storn", plain(header[status])):
        status, cancelled = None, status
    quantity = choose(options.quantity_column, "`quantity_column`", usual.QUANTITY)
    if quantity is None and options.quantity_column is None:
        quantity = _only_quantity(header)
    event = first(usual.EVENT + usual.MAYBE_EVENT)
    if options.event_column:
        event = choose(options.event_column, "`event_column`", [])
    return Columns(
        order=tuple(order),
        item=item,
        name=next(names, None),
        time=choose(options.time_column, "`time_column`", usual.TIME),
        quantity=quantity,
        price=first(usual.PRICE) if options.find_suspects else None,
        status=status,
        cancelled=cancelled,
        attributes=attributes_in(header, options),
        line_status=None if options.status_column else first(usual.LINE_STATUS),
        reversal=None if options.status_column else first(usual.REVERSAL),
        event=None if event == item else event,
        stores=tuple(at for at in find_all(header, usual.STORE) if at != item),
        # Where the order's key names a household, it may well have several members.
        buyer=min(find_all(header, usual.BUYER), key=lambda at: at not in order, default=None),
    )


def _only_quantity(header: Sequence[str]) -> int | None:
    found = [
        at
        for at, name in enumerate(map(plain, header))
        if name.startswith(usual.QUANTITY_STARTS) and not _OTHER_QUANTITY.search(name)
    ]
    if len(found) > 1:
        choices = " or ".join(advice(quantity_column=label(header, at)) for at in found[:3])
        raise InputError(f"several columns may hold the quantity that was bought; pass {choices}")
    return found[0] if found else None
