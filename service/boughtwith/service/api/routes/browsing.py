"""The routes that search the products and page through the rules, from this worker's memory."""

from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import Query
from starlette.concurrency import run_in_threadpool

from boughtwith.miner.ranking import Recommender
from boughtwith.miner.ranking.neighbours import neighbours_of
from boughtwith.miner.ranking.pages import Listed, Sort, page_of_rules
from boughtwith.service.api.context import Context, Shared, merchandiser_router
from boughtwith.service.api.products import counted, named, product
from boughtwith.service.api.schemas.browsing import (
    Edge,
    ListedRule,
    Neighbours,
    Products,
    Rules,
)
from boughtwith.service.domain import limits
from boughtwith.service.domain.fields import Id
from boughtwith.service.recommend.item_rows import Only
from boughtwith.service.recommend.search import matching_codes, search_page
from boughtwith.service.status.held_back import HeldBack, held_back

router = merchandiser_router("/v1/admin", "merchandisers")

Words = Annotated[
    str,
    Query(
        max_length=limits.SEARCH_LENGTH,
        description="Plain words, all of which an item's name or id must hold. Case, accents and "
        "plurals don't matter.",
    ),
]
Offset = Annotated[int, Query(ge=0)]
PageSize = Annotated[int, Query(ge=1, le=limits.PAGE_ROWS)]


@router.get("/products")
def products(
    context: Shared,
    q: Words = "",
    only: Annotated[Only | None, Query(description="Those with this control set.")] = None,
    offset: Offset = 0,
    limit: PageSize = 20,
) -> Products:
    """Search what is sold or in the catalogue. An exact id comes first, then bestsellers."""
    recommender = context.rules.caught_up().recommender
    total, items = search_page(context.item_rows.of(recommender), q, only, offset, limit)
    return Products(total=total, products=[product(recommender, item) for item in items])


@router.get("/held-back")
def held_back_items(
    context: Shared,
    item: Annotated[
        list[Id] | None, Query(max_length=limits.PAGE_ROWS, description="Only among these ids.")
    ] = None,
    offset: Offset = 0,
    limit: PageSize = 20,
) -> HeldBack:
    """What is never suggested because it is not a product, or has stopped selling."""
    recommender = context.rules.caught_up().recommender
    return held_back(recommender, among=item or (), offset=offset, limit=limit)


@router.get("/rules")
async def rules(
    context: Shared,
    q: Words = "",
    item: Annotated[Id | None, Query(description="Only rules with this id on a side.")] = None,
    sort: Sort = "lift",
    descending: bool = True,
    offset: Offset = 0,
    limit: PageSize = 50,
) -> Rules:
    """A page of the live rules. With `q`, those that mention an item that the search finds."""
    async with context.paging:
        return await run_in_threadpool(_rules, context, q, item, sort, descending, offset, limit)


@router.get("/neighbours")
def neighbours(
    context: Shared, item: Id, limit: Annotated[int, Query(ge=1, le=limits.NEIGHBOURS)] = 12
) -> Neighbours:
    """The items most closely tied to one, and the ties among them, as a graph.

    Ties that chance could explain are left out, so a rare or unknown item stands alone.
    """
    served = context.rules.live()
    recommender = served.recommender
    item = _as_mined(recommender, item)
    others, ties = neighbours_of(recommender, item, limit)
    return Neighbours(
        version=served.version,
        nodes=[counted(recommender, one) for one in [item, *others]],
        edges=[Edge(source=t.antecedent[0], target=t.consequent, **_figures(t)) for t in ties],
    )


def _rules(
    context: Context,
    words: str,
    item: str | None,
    sort: Sort,
    descending: bool,
    offset: int,
    limit: int,
) -> Rules:
    info, recommender = context.rules.live()
    if info is None:
        return Rules(version=None, total=0, rules=[])
    mentioning: list[Iterable[int]] = []
    if words.strip():
        mentioning.append(matching_codes(context.item_rows.of(recommender), words))
    if item:
        mentioning.append(recommender.known([_as_mined(recommender, item)]))
    total, page = page_of_rules(
        recommender.table,
        offset,
        limit,
        sort=sort,
        descending=descending,
        min_confidence=info.min_confidence,
        mentioning=mentioning,
    )
    listed = [
        ListedRule(
            antecedent=[named(recommender, one) for one in rule.antecedent],
            consequent=named(recommender, rule.consequent),
            **_figures(rule),
        )
        for rule in page
    ]
    return Rules(version=info.version, total=total, rules=listed)


def _as_mined(recommender: Recommender, item: str) -> str:
    """A variant is in the rules itself until the next re-mine, and then as its product."""
    return item if recommender.sold([item]) else recommender.view.catalog.product_of(item)


def _figures(rule: Listed) -> dict[str, Any]:
    return {
        "count": rule.together_count,
        "support": rule.support,
        "confidence": rule.confidence,
        "lift": rule.lift,
    }
