"""What must be counted or kept for a test's results.

A test is a period with one hold-out share, which may be 0. A shopper is what gets assigned to a
group: a customer where one is known, and otherwise a cart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

import polars as pl


class Visits(NamedTuple):
    """The carts, and the shoppers, that one group saw for the first time on one day (UTC)."""

    day: date
    held_out: bool
    carts: int
    shoppers: int


ORDERS = pl.Schema(
    {
        "number": pl.UInt32(),
        "day": pl.Date(),
        "held_out": pl.Boolean(),
        "shopper": pl.Int64(),
        "total": pl.Float64(),
        "currency": pl.String(),
    }
)
"""The orders of counted carts, as they stand now. A cancelled one is left out."""
BOUGHT = pl.Schema({"number": pl.UInt32(), "item": pl.String(), "revenue": pl.Float64()})
"""Their lines for products that their carts had been suggested."""
SHOWN = pl.Schema({"item": pl.String(), "shown": pl.Int64()})
"""The number of carts to which each product was suggested."""


@dataclass(frozen=True)
class Records:
    holdout: float
    started: datetime
    ended: datetime | None = None
    visits: Sequence[Visits] = ()
    orders: pl.DataFrame = field(default_factory=ORDERS.to_frame)
    bought: pl.DataFrame = field(default_factory=BOUGHT.to_frame)
    shown: pl.DataFrame = field(default_factory=SHOWN.to_frame)
    unjoined: int = 0
    """Checkouts of the test's period whose cart was not recorded, or that name none."""
    dropped: int = 0
    """Records of answers that were given up under overload."""
    switched_carts: int = 0
    """Those that later asked for another shopper than at first, as after signing in."""
    switched_orders: int = 0
