"""The shape of the results."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

State = Literal[
    "no_data", "no_holdout", "no_totals", "not_proven", "proven_gain", "proven_loss", "unreliable"
]


class Money(BaseModel):
    amount: float
    currency: str | None = Field(description="Null for orders that name none.")


class Interval(BaseModel):
    """A change against held-out carts: 0.1 is a tenth more. Valid however often you look."""

    estimate: float | None = Field(default=None, description="Null without a held-out order.")
    low: float | None = None
    high: float | None = Field(default=None, description="Null while there is no upper bound.")


class Uplift(BaseModel):
    revenue_per_cart: Interval
    conversion: Interval
    order_value: Interval
    caps: list[Money] = Field(description="The most that one shopper counts for, in both groups.")
    capped: int = Field(description="Shoppers who spent more than that.")


class Verdict(BaseModel):
    state: State
    headline: str
    detail: str
    days_left: int | None = Field(
        default=None, description="Until proof, if the estimate and the traffic hold."
    )


class Caution(BaseModel):
    code: Literal["uneven_groups", "few_joined", "dropped", "crossed_groups", "missing_totals"]
    message: str


class Group(BaseModel):
    carts: int
    shoppers: int = Field(description="As carts, but all those of a known customer count once.")
    orders: int
    revenue: list[Money] = Field(description="For each currency, with no cap.")


class Sales(BaseModel):
    carts: int = Field(description="In both groups.")
    orders: int = Field(description="Of those carts.")
    suggestions_bought: int
    attributed_revenue: list[Money] = Field(
        description="What those sold for, with enormous orders scaled down. It is not uplift."
    )


class Day(Sales):
    day: date = Field(description="In UTC.")


class ProductResult(BaseModel):
    item: str
    name: str | None = None
    shown: int = Field(description="Carts to which it was suggested.")
    bought: int = Field(description="Orders of those carts that hold it.")
    attributed_revenue: list[Money]


class Result(BaseModel):
    """Of one test, which is a period with one hold-out share."""

    holdout: float
    started: datetime
    ended: datetime | None
    verdict: Verdict
    warnings: list[Caution]
    notes: list[str] = Field(description="How to read the figures.")
    uplift: Uplift | None = Field(description="Null without a hold-out.")
    shown: Group
    held_out: Group
    totals: Sales
    days: list[Day] = Field(description="Those with a cart or an order, oldest first.")
    best_products: list[ProductResult]
    worst_products: list[ProductResult]
    unjoined: int = Field(description="Checkouts whose cart was not recorded.")
    dropped: int = Field(description="Records of answers that were given up under overload.")
    switched_carts: int = Field(
        description="Carts whose shopper signed in or out after their first request."
    )
    switched_orders: int = Field(description="Of those carts.")


class Results(Result):
    """The running test, and those before it."""

    earlier: list[Result] = Field(description="Newest first.")
    synthetic: bool = Field(default=False, description="They come from the demo's shoppers.")
