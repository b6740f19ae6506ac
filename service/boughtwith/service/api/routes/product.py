"""Everything about one product, in one call."""

import time
from typing import Annotated

from fastapi import HTTPException, Query

from boughtwith.miner.ranking import Request
from boughtwith.service.api.context import Shared, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.api.products import named, product
from boughtwith.service.api.render import render
from boughtwith.service.api.routes.browsing import Offset, PageSize
from boughtwith.service.api.schemas.browsing import Placement, Placements, ProductPage
from boughtwith.service.api.schemas.carts import Answer, Details
from boughtwith.service.domain import limits
from boughtwith.service.domain.fields import Id
from boughtwith.service.recommend.doubts import is_known
from boughtwith.service.recommend.placements import placements

router = merchandiser_router("/v1/admin/product", "merchandisers")

Shown = Annotated[
    int,
    Query(ge=1, le=limits.PAGE_SUGGESTIONS, description="How many suggestions the shop shows."),
]


@router.get("", responses=problems(404), response_model_exclude_unset=True)
def product_page(
    context: Shared, item: Id, limit: Shown = 10, offset: Offset = 0, rows: PageSize = 50
) -> ProductPage:
    """Its state, what is suggested with it, and `rows` of the products that show it."""
    served, now = context.rules.caught_up(), time.time()
    recommender, catalog = served.recommender, served.recommender.view.catalog
    if not is_known(recommender, item):
        raise HTTPException(404, "No product with this id has been sold or uploaded.")
    answer = served.answer(Request([item], limit, now=now))
    found, complete = placements(recommender, item, limit, now)
    page = [
        Placement(
            **dict(named(recommender, other)),
            place=place,
            source="pin" if lift is None else "rule",
            lift=lift,
        )
        for other, place, lift in found[offset : offset + rows]
    ]
    return ProductPage(
        **dict(product(recommender, item)),
        category=catalog.category_of(item),
        details=Details.model_validate(catalog.details_of(item)),
        variants=[named(recommender, variant) for variant in catalog.family_of(item)[1:]],
        answer=Answer.model_validate_json(render(served, answer, exact=True)),
        suggested_with=Placements(total=len(found), complete=complete, products=page),
    )
