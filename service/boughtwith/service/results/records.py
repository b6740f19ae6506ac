"""What must be counted or kept for a test's results.

A test is a period with one hold-out share, which may be 0. A shopper is what gets assigned to a
group: a customer where one is known, and otherwise a cart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple


class Visits(NamedTuple):
    """The carts, and the shoppers, that one group saw for the first time on one day (UTC)."""

    day: date
    held_out: bool
    carts: int
    shoppers: int


class Bought(NamedTuple):
    """An order's line for a product that its cart had been suggested."""

    item: str
    revenue: float | None


class JoinedOrder(NamedTuple):
    """An order of a counted cart, as it stands now. A cancelled one is left out."""

    day: date
    held_out: bool
    shopper: str | int
    total: float | None
    currency: str | None
    bought: Sequence[Bought] = ()


@dataclass(frozen=True)
class Records:
    holdout: float
    started: datetime
    ended: datetime | None = None
    visits: Sequence[Visits] = ()
    orders: Sequence[JoinedOrder] = ()
    shown: Mapping[str, int] = field(default_factory=dict)
    """The number of carts to which each product was suggested."""
    unjoined: int = 0
    """Checkouts of the test's period whose cart was not recorded, or that name none."""
    dropped: int = 0
    """Records of answers that were given up under overload."""
    crossed: int = 0
    """Orders whose cart was also answered as one of the other group."""
