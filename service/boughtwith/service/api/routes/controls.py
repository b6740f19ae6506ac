"""The controls that hold for the whole shop, or for a category."""

from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from boughtwith.miner.catalog.entry import SHOP, category_key
from boughtwith.miner.ranking.boosts import category_boosts
from boughtwith.service.api.bodies import json_body, read_body
from boughtwith.service.api.context import Shared, Who, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.api.routes.catalog import Updated, answered
from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import Boost, MarginBoost
from boughtwith.service.domain.fields import Id
from boughtwith.service.store.catalog import update_catalog

router = merchandiser_router("/v1/admin/controls", "merchandisers")


class ControlsUpdate(BaseModel):
    """Only the fields and categories that are given change, and null clears one."""

    model_config = ConfigDict(extra="forbid")

    exclude_cart_categories: bool | None = Field(
        None, description="Suggest nothing but pins from the categories of a cart's own items."
    )
    margin_boost: MarginBoost | None = Field(
        None, description="A product's boost is its margin over the median one, to this power."
    )
    category_boosts: dict[Id, Boost | None] = Field({}, max_length=limits.CATALOG_UPDATES)


class Controls(BaseModel):
    exclude_cart_categories: bool
    margin_boost: float
    category_boosts: dict[str, float]
    categories: list[str] = Field(description="Every category that an item has.")
    boosts_apply: bool = Field(description="False with `PICK=lift`.")
    has_margins: bool


@router.get("")
def read_controls(context: Shared) -> Controls:
    """The shop's and its categories' controls."""
    view = context.rules.caught_up().recommender.view
    catalog = view.catalog
    return Controls(
        exclude_cart_categories=catalog.shop.exclude_cart_categories,
        margin_boost=catalog.shop.margin_boost,
        category_boosts=category_boosts(view),
        categories=sorted({entry.category for entry in catalog.entries.values() if entry.category}),
        boosts_apply=context.settings.pick == "evidence",
        has_margins=bool(catalog.margins),
    )


@router.post("", responses=problems(413), openapi_extra=json_body(ControlsUpdate))
async def update_controls(
    request: Request, response: Response, context: Shared, who: Who
) -> Updated:
    """Change some of them, as one change."""
    body = await read_body(request.receive, limits.CART_BODY_BYTES, limits.CART_BRACKETS)
    given = ControlsUpdate.model_validate_json(body)
    shop = given.model_dump(exclude_unset=True, exclude={"category_boosts"})
    updates: list[Any] = [{"item": SHOP, **shop}]
    updates += [
        {"item": category_key(name), "boost": boost}
        for name, boost in given.category_boosts.items()
    ]
    done = await run_in_threadpool(update_catalog, context.store, updates, by=who.name)
    return answered(response, done)
