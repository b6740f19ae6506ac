"""What a user can say about a file when its own form does not settle it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Layout = Literal["lines", "baskets", "onehot"]
DateOrder = Literal["dmy", "mdy", "ymd"]
ReusedIds = Literal["split", "join"]

NO_COLUMN = "none"
"""Given in place of a column that a file may lack, it has the file read without one."""


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """Whatever is left unset is taken from the file. Columns go by name, or by number from 1."""

    layout: Layout | None = None
    basket_columns: Sequence[str] = ()
    item_column: str | None = None
    time_column: str | None = None
    quantity_column: str | None = None
    status_column: str | None = None
    customer_column: str | None = None
    event_column: str | None = None
    purchase_events: Sequence[str] = ()
    """The values of the event column that are purchases."""
    reused_ids: ReusedIds | None = None
    """What to do with an order id that is used on several days, in several stores or files."""
    attribute_columns: Sequence[str] = ()
    """Further facts of each order, such as its country, for `Orders.attributes`."""
    sheets: Sequence[str] = ()
    separator: str | None = None
    encoding: str = "utf-8"
    date_order: DateOrder | None = None
    time_zone: str = "UTC"
    find_suspects: bool = False
    """Also read the lines' prices and what a platform says of them, for `Orders.suspects`."""
