"""The routes that merchandisers call."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from boughtwith.miner.baskets.item_ids import clean_id
from boughtwith.service.api.bodies import read_body
from boughtwith.service.api.context import Context, Shared, Who, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.api.routes.imports import check_open
from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import Update, as_update
from boughtwith.service.domain.imports import ImportId
from boughtwith.service.ingest.batches import parse_updates
from boughtwith.service.store.catalog import Counts, read_entry, update_catalog

router = merchandiser_router("/v1/admin/catalog", "merchandisers")

_UPDATE = {"$ref": "#/components/schemas/Update"}
_BODY = {
    "application/json": {
        "schema": {"anyOf": [{"type": "array", "items": _UPDATE}, _UPDATE]},
        "example": [{"item": "tea", "hidden": True}],
    }
}


class Updated(BaseModel):
    updated: int = Field(description="The items that changed.")


def name_change(response: Response, change: int | None) -> None:
    if change:
        response.headers["X-Change-Id"] = str(change)


def answered(response: Response, counts: Counts) -> Updated:
    name_change(response, counts.change)
    return Updated(updated=counts.updated)


def check_never_with(context: Context, updates: Sequence[Update]) -> None:
    """It goes by this worker's catalogue, so writers at the same moment can pass the limit."""
    lists = {one["item"]: one["never_with"] or () for one in updates if "never_with" in one}
    if not (named := Counter(chain.from_iterable(lists.values()))):
        return
    owners = context.rules.caught_up().recommender.view.catalog.shunned_by
    for other, count in named.items():
        before = owners.get(other, ())
        after = count + sum(owner not in lists for owner in before)
        if after > max(len(before), most := limits.NEVER_WITH_OWNERS):
            advice = "To keep it from every cart, hide it."
            raise HTTPException(422, f"{most:,} items may name {other} in never_with. {advice}")


class CatalogUpdated(Updated):
    new: int | None = Field(None, description="Of those, the new ones. For imports and dry runs.")


@router.post(
    "",
    responses=problems(404, 409, 413),
    response_model_exclude_none=True,
    openapi_extra={"requestBody": {"required": True, "content": _BODY}},
)
async def update_items(
    request: Request,
    response: Response,
    context: Shared,
    who: Who,
    *,
    overwrite: bool = True,
    import_id: Annotated[ImportId | None, Query()] = None,
    dry_run: bool = False,
) -> CatalogUpdated:
    """Change the given fields of the given items, all or none.

    With `overwrite=false`, only blank fields are set. With `import_id`, undoing that import
    undoes them. With `dry_run`, they are only counted. Otherwise `X-Change-Id` names the change.
    """
    body = await read_body(request.receive, limits.CATALOG_BODY_BYTES)
    updates = await run_in_threadpool(parse_updates, body)
    await run_in_threadpool(check_never_with, context, updates)
    if import_id:
        await run_in_threadpool(check_open, context.store, import_id, who)
    update = partial(update_catalog, overwrite=overwrite, import_id=import_id, dry_run=dry_run)
    updated, new, change = await run_in_threadpool(update, context.store, updates, by=who.name)
    name_change(response, change)
    return CatalogUpdated(updated=updated, new=new if import_id or dry_run else None)


@router.get("/{item:path}", response_model=None, responses={200: {"model": Update}} | problems(404))
def read_item(item: str, context: Shared) -> dict[str, Any]:
    """An item's own fields, without what it inherits, in the form that an update takes."""
    if (entry := read_entry(context.store, item := clean_id(item))) is None:
        raise HTTPException(404, "The catalogue says nothing about this item.")
    return as_update(item, entry)
