"""What is kept out of suggestions without anyone having hidden it, and how to overrule that."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from boughtwith.miner.catalog.entry import DOUBTS, Doubt
from boughtwith.miner.catalog.view import NOT_SHOWN
from boughtwith.miner.ranking import Recommender

IN_STATUS = 20


class Held(BaseModel):
    item: str
    name: str | None
    baskets: int = Field(description="Mined baskets that hold it.")
    cause: Literal["not_a_product", "stopped_selling"]
    why: Doubt | None = Field(description="What shows that it is not a product.")
    detail: str = Field(description="The same in words.")
    overrule: dict[str, str | bool] = Field(description="The catalogue update that releases it.")


class HeldBack(BaseModel):
    total: int = 0
    items: list[Held] = Field(
        default_factory=list, description="What is not a product first, and then by sales."
    )


def held_back(
    recommender: Recommender,
    *,
    among: Iterable[str] = (),
    offset: int = 0,
    limit: int = IN_STATUS,
) -> HeldBack:
    """With `among`, only those ids are looked at, whether or not they have been mined yet."""
    catalog, codes = recommender.view.catalog, recommender.view.vocabulary.codes
    counts = recommender.table.totals.item_counts

    def baskets(item: str) -> int:
        return int(counts[codes[item]]) if item in codes else 0

    asked, stopped = set(among), recommender.stopped
    candidates = asked or _candidates(recommender)
    doubts = {item: doubt for item in candidates if (doubt := catalog.why_not_a_product(item))}
    ordered = sorted(doubts, key=lambda item: (-baskets(item), item))
    # A large shop has tens of thousands of these, and the status lists them every few seconds.
    idle = np.fromiter(
        map(stopped.get, asked & stopped.keys()) if asked else stopped.values(), np.int64
    )
    total, end = len(ordered) + len(idle), offset + limit
    idle = idle[np.lexsort((recommender.text_ranks[idle], -counts[idle]))][:end]
    ordered += [recommender.view.vocabulary.ids[code] for code in idle.tolist()]
    page = [
        _held(item, catalog.name_of(item), baskets(item), doubts.get(item))
        for item in ordered[offset:end]
    ]
    return HeldBack(total=total, items=page)


def _candidates(recommender: Recommender) -> set[str]:
    """A family is listed once, as its product."""
    view, totals = recommender.view, recommender.table.totals
    mined = np.flatnonzero((view.groups == NOT_SHOWN["not_a_product"]) & (totals.item_counts > 0))
    items = {*view.catalog.doubted, *(totals.ids[code] for code in mined.tolist())}
    products = set(map(view.catalog.product_of, items))
    apart = (
        item for item in items if not view.catalog.why_not_a_product(view.catalog.product_of(item))
    )
    return {*products, *apart}


def _held(item: str, name: str | None, baskets: int, doubt: Doubt | None) -> Held:
    return Held(
        item=item,
        name=name,
        baskets=baskets,
        cause="not_a_product" if doubt else "stopped_selling",
        why=doubt,
        detail=DOUBTS[doubt] if doubt else "It has stopped selling.",
        overrule={"item": item, "is_product" if doubt else "available": True},
    )
