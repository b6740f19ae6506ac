"""The shapes of the answers about products, rules and neighbours."""

from pydantic import BaseModel, Field

from boughtwith.miner.catalog.entry import Reason


class Named(BaseModel):
    item: str
    name: str | None = Field(description="Null unless the catalogue has one.")


class Counted(Named):
    baskets: int = Field(description="Mined baskets that hold it. A variant's go to its product.")


class Pinned(Named):
    active: bool = Field(description="False before or after the pin's dates.")


class Product(Counted):
    product: str = Field(description="What it is mined as: itself, unless it is a variant.")
    hidden: bool = Field(description="Its own field, like `available`.")
    available: bool = Field(description="False if it is sold out.")
    why_not_shown: Reason | None = Field(description="Also covers what its family decides.")
    pins: list[Pinned] = Field(description="Its own pins: what is shown first with it.")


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
