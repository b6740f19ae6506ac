"""What waits for a merchandiser's decision."""

from pydantic import BaseModel, Field

from boughtwith.miner.ranking import Recommender
from boughtwith.service.api.context import Shared, merchandiser_router
from boughtwith.service.api.products import counted
from boughtwith.service.api.routes.browsing import Offset, PageSize
from boughtwith.service.api.schemas.browsing import Counted
from boughtwith.service.recommend.variants import Group
from boughtwith.service.status.held_back import HeldBack, held_back

router = merchandiser_router("/v1/admin/review", "merchandisers")


class VariantGroup(BaseModel):
    parent: str = Field(description="A new id for their product.")
    name: str | None
    baskets: int = Field(description="Those of its items, added up.")
    items: list[Counted]
    accept: list[dict[str, str | None]] = Field(description="The updates that group them.")
    dismiss: list[dict[str, str | bool]] = Field(description="The updates that keep them apart.")


class VariantGroups(BaseModel):
    total: int
    groups: list[VariantGroup] = Field(description="Bestsellers first.")


class Review(BaseModel):
    held_back: HeldBack
    variants: VariantGroups


@router.get("")
def review(context: Shared, offset: Offset = 0, limit: PageSize = 20) -> Review:
    """What is held back, and products that look like variants. The page applies to both."""
    recommender = context.rules.caught_up().recommender
    rows = context.item_rows.of(recommender)
    total, groups = context.variants.page(recommender, rows, offset, limit)
    page = [_described(recommender, group) for group in groups]
    return Review(
        held_back=held_back(recommender, offset=offset, limit=limit),
        variants=VariantGroups(total=total, groups=page),
    )


def _described(recommender: Recommender, group: Group) -> VariantGroup:
    parent, name, ids = group
    items = [counted(recommender, item) for item in ids]
    accept: list[dict[str, str | None]] = [{"item": one, "parent": parent} for one in ids]
    return VariantGroup(
        parent=parent,
        name=name,
        baskets=sum(item.baskets for item in items),
        items=items,
        accept=[{"item": parent, "name": name}, *accept],
        dismiss=[{"item": one, "standalone": True} for one in ids],
    )
