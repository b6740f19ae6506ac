"""The shapes of the answers about products, rules and neighbours."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from boughtwith.miner.catalog.entry import Reason
from boughtwith.miner.catalog.state import Cause
from boughtwith.service.api.schemas.carts import Answer, Details


class Named(BaseModel):
    item: str
    name: str | None = Field(description="Null unless the catalogue has one.")
    why_not_shown: Reason | None = Field(description="Also covers what its family decides.")


class Counted(Named):
    baskets: int = Field(description="Orders that hold it. A variant's go to its product.")


class Times(BaseModel):
    start: datetime | None = Field(alias="from")
    until: datetime | None = Field(description="The first moment at which it no longer holds.")


class Pinned(Times, Named):
    active: bool = Field(description="False before or after the pin's dates.")


class NeverWith(Named):
    """The product on the other side. `owner` has `other` in its `never_with`."""

    owner: str
    other: str


class State(BaseModel):
    cause: Cause
    item: str = Field(description="Whose field decides: its own, a parent's or a variant's.")
    name: str | None = Field(description="That item's.")
    detail: str
    remedy: dict[str, str | bool] | None = Field(description="The update that lifts the cause.")


class Product(Counted):
    product: str = Field(description="What it is mined as: itself, unless it is a variant.")
    hidden: bool = Field(description="Whether its own field is set, whatever its dates.")
    hidden_dates: Times | None
    ignored: bool
    ignored_dates: Times | None
    available: bool = Field(description="False if it is sold out.")
    boost: float | None = Field(description="Its own, without its category's or margin's.")
    margin: float | None
    state: State
    pins: list[Pinned] = Field(description="Its own pins: what is shown first with it.")
    never_with: list[NeverWith] = Field(description="Its whole family's, from either side.")


class Placement(Named):
    place: int = Field(description="From 1, in the answer for a cart of this product alone.")
    source: Literal["pin", "rule"]
    lift: float | None


class Placements(BaseModel):
    total: int
    complete: bool = Field(description="False if only the likeliest products were looked at.")
    products: list[Placement] = Field(description="Pins first, then by orders in common.")


class ProductPage(Product):
    category: str | None
    details: Details
    variants: list[Named] = Field(description="Of its product.")
    answer: Answer = Field(description="For a cart of it alone.")
    suggested_with: Placements


class Products(BaseModel):
    total: int = Field(description="How many match, on all pages.")
    products: list[Product]


class Figures(BaseModel):
    count: int = Field(description="Baskets with both sides.")
    support: float = Field(description="Their share of all baskets.")
    confidence: float = Field(description="Their share of the baskets with the antecedent.")
    lift: float = Field(description="How many times as often as if the sides were unrelated.")


class ListedRule(Figures):
    antecedent: list[Named]
    consequent: Named


class Rules(BaseModel):
    version: str | None = Field(description="Pages fit together while this stays the same.")
    total: int = Field(description="How many match, on all pages.")
    rules: list[ListedRule]


class Edge(Figures):
    """The rule `source` ⇒ `target`. The other way, only the confidence differs."""

    source: str = Field(description="The one that comes first in `nodes`.")
    target: str


class Neighbours(BaseModel):
    version: str | None
    nodes: list[Counted] = Field(description="The item, then its neighbours, strongest first.")
    edges: list[Edge] = Field(description="One for each linked pair, the item's own first.")
