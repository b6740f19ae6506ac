"""The routes that add and remove one pin. Ids are in the query, where any character is safe."""

from typing import Annotated

from fastapi import HTTPException, Query

from boughtwith.miner.catalog.entry import Pin
from boughtwith.service.api.context import Shared, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.api.routes.catalog import Updated
from boughtwith.service.domain import limits
from boughtwith.service.domain.events import Id
from boughtwith.service.store.catalog import change_pins

router = merchandiser_router("/v1/admin/pins", "merchandisers")

Owner = Annotated[Id, Query(description="The item in the cart.", examples=["tea"])]
Shown = Annotated[Id, Query(description="The item to show first with it.", examples=["cup"])]


@router.put("", responses=problems(413))
def add_pin(context: Shared, item: Owner, pin: Shown) -> Updated:
    """Add one pin after the item's others. If it is there already, it loses its dates."""
    if pin == item:
        raise HTTPException(422, "An item can't be pinned to itself.")

    def added(pins: tuple[Pin, ...]) -> list[Pin]:
        kept = [Pin(pin) if old.item == pin else old for old in pins]
        if len(new := list(dict.fromkeys([*kept, Pin(pin)]))) > limits.PINS:
            raise HTTPException(422, f"An item may have {limits.PINS} pins.")
        return new

    return Updated(updated=change_pins(context.store, item, added))


@router.delete("")
def remove_pin(context: Shared, item: Owner, pin: Shown) -> Updated:
    """Remove one of the item's own pins, and leave the others."""

    def without(pins: tuple[Pin, ...]) -> list[Pin]:
        return [old for old in pins if old.item != pin]

    return Updated(updated=change_pins(context.store, item, without))
