"""The shapes of a cart and of its answer."""

import time
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from boughtwith.miner.ranking import EmptyReason, Options, Pick, Request
from boughtwith.miner.ranking.request import DEFAULTS, Fallback
from boughtwith.service.domain import limits
from boughtwith.service.domain.fields import AskedCustomer, AskedId, KeyOrBlank

_OPTIONS = frozenset(Options._fields)
_ROUNDED = "Without a token, it is rounded to one significant digit."

Items = Annotated[list[AskedId], Field(max_length=limits.BASKET_ITEMS, fail_fast=True)]
Limit = Annotated[int, Field(ge=1, le=limits.SUGGESTIONS)]


class Cart(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        cache_strings=False,  # Looking an id up there takes longer than making it.
        json_schema_extra={"examples": [{"items": ["tea", "cup"]}]},
    )

    items: Items = Field(description="What is in the cart. Unknown items are ignored.")
    limit: Limit = 10
    exclude: Items = Field(default_factory=list, description="Items never to suggest.")
    categories: Items = Field(default_factory=list, description="Suggest only from these.")
    exclude_categories: Items = Field(default_factory=list)
    exclude_cart_categories: bool | None = Field(
        None, description="Leave out the cart's own categories. Null follows the shop's setting."
    )
    max_per_category: Limit | None = None
    min_lift: float = Field(0, ge=0, le=1e12, description=_ROUNDED)
    min_confidence: float = Field(0, ge=0, le=1, description=_ROUNDED)
    significant: bool = Field(False, description="Use only rules that stand out from chance.")
    order: Pick = Field("lift", description="`evidence` puts the likeliest first.")
    fallback: Fallback = Field(
        "none",
        description="Fills a short list: `popular` with bestsellers, and `category` with what is "
        "bought with products of the cart's categories.",
    )
    customer_id: AskedCustomer | None = Field(
        None,
        description="Also weigh what this customer buys. It needs the read or admin token, or "
        "`customer_signature`. Blank means a guest.",
    )
    customer_signature: str | None = Field(
        None, description="The id's HMAC-SHA256 in hex, under the customer secret."
    )
    cart_id: KeyOrBlank | None = Field(
        None,
        description="Ties the answer to this cart's checkout, and decides its hold-out group. "
        "Blank means none.",
    )
    details: bool = Field(False, description="Also describe the cart's own items.")

    def as_request(self) -> Request:
        options = DEFAULTS
        if given := self.model_fields_set & _OPTIONS:
            options = Options(**{name: getattr(self, name) for name in given})
        return Request(self.items, self.limit, self.exclude, options, time.time())


class CartQuery(Cart):
    items: Items = Field(default_factory=list, alias="item", description="What is in the cart.")


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    carts: list[Cart] = Field(max_length=limits.BATCH_CARTS)


class Details(BaseModel):
    """Each field but `item` is given only if the catalogue has it."""

    item: str
    name: str | None = None
    price: float | None = None
    currency: str | None = None
    image: str | None = None
    url: str | None = None
    variant: str | None = Field(
        None, description="For a parent, the one to add to the cart, whose details these are."
    )


class Suggestion(Details):
    """The figures are those of the rule `because` ⇒ `item`, and null for other sources.

    With the read or admin token they have four significant digits.
    """

    lift: float | None = Field(
        description="Without a token it has two significant digits, and 100 means 100 or more."
    )
    confidence: float | None = Field(description="Null without a token.")
    support: float | None = Field(description="Null without a token.")
    because: list[str]
    source: Literal["pin", "rule", "history", "popular", "category"]


class Answer(BaseModel):
    recommendations: list[Suggestion] = Field(
        description="Pins, then rules, then the customer's own items, then the fallback."
    )
    version: str | None
    reason: EmptyReason | None = Field(description="Why the list is empty, if it is.")
    items: list[Details] | None = Field(
        None, description="With `details`: the cart's items that are catalogued and may be shown."
    )


class Answers(BaseModel):
    answers: list[Answer] = Field(description="One for each cart, in their order.")
