"""One pin or "never with" at a time. Ids are in the query, where any character is safe."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import HTTPException, Query, Response

from boughtwith.miner.catalog.entry import Entry, Period, Pin
from boughtwith.miner.catalog.state import in_words
from boughtwith.service.api.context import Shared, Who, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.api.routes.catalog import Updated, answered, check_never_with
from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import UPDATE, Update
from boughtwith.service.domain.fields import Id
from boughtwith.service.recommend.doubts import doubts_about_pin
from boughtwith.service.store.catalog import edit_catalog

router = merchandiser_router("/v1/admin", "merchandisers")

Owner = Annotated[Id, Query(description="The item in the cart.", examples=["tea"])]
Shown = Annotated[Id, Query(description="The item to show with it.", examples=["cup"])]
Other = Annotated[Id, Query(description="Neither is suggested with the other.", examples=["jam"])]
_DATE = "A date or a time. Left out, it stays as it is, and an empty one clears it."


@router.put("/pins", responses=problems(409, 413))
def add_pin(
    response: Response,
    context: Shared,
    who: Who,
    *,
    item: Owner,
    pin: Shown,
    start: Annotated[str | None, Query(alias="from", description=_DATE)] = None,
    until: Annotated[str | None, Query(description=_DATE)] = None,
    place: Annotated[int | None, Query(ge=1, description="By default a new pin is last.")] = None,
    check: Annotated[bool, Query(description="Answer 409 if it looks like a mistake.")] = False,
) -> Updated:
    """Add one pin, or change its dates or its place. `X-Pin-Place` gives that place, from 1."""
    if pin == item:
        raise HTTPException(422, "An item can't be pinned to itself.")
    given = {"from": start, "until": until}
    dates = {name: date or None for name, date in given.items() if date is not None}
    doubts = doubts_about_pin(context.rules.caught_up().recommender, item, pin) if check else []

    def added(entries: Mapping[str, Entry]) -> list[Update]:
        pins = list(entries[item].pins)
        at = next((index for index, one in enumerate(pins) if one.item == pin), len(pins))
        old = pins.pop(at) if pins[at:] else Pin(pin)
        if len(pins) >= limits.PINS:
            raise HTTPException(422, f"An item may have {limits.PINS} pins.")
        kept = [] if dates or place else _about_dates(old)
        if check and (doubts or kept):
            raise HTTPException(409, " ".join(doubts + kept))
        at = min(place - 1, len(pins)) if place else at
        response.headers["X-Pin-Place"] = str(at + 1)
        wanted = list(map(_as_update, pins))
        wanted.insert(at, _as_update(old) | dates)
        return [UPDATE.validate_python({"item": item, "pins": wanted})]

    return answered(response, edit_catalog(context.store, [item], added, by=who.name))


@router.delete("/pins")
def remove_pin(response: Response, context: Shared, who: Who, item: Owner, pin: Shown) -> Updated:
    """Remove one of the item's own pins, and leave the others."""

    def without(entries: Mapping[str, Entry]) -> list[Update]:
        pins: list[Any] = [_as_update(old) for old in entries[item].pins if old.item != pin]
        return [{"item": item, "pins": pins}]

    return answered(response, edit_catalog(context.store, [item], without, by=who.name))


@router.put("/never-with", responses=problems(413))
def add_never_with(
    response: Response, context: Shared, who: Who, item: Owner, other: Other
) -> Updated:
    """Never suggest either of the two for a cart that holds the other."""
    if other == item:
        raise HTTPException(422, "An item is never suggested with itself anyway.")
    check_never_with(context, [{"item": item, "never_with": [other]}])

    def added(entries: Mapping[str, Entry]) -> list[Update]:
        own = entries[item].never_with
        if other in own or item in entries[other].never_with:
            return []
        return [UPDATE.validate_python({"item": item, "never_with": [*own, other]})]

    return answered(response, edit_catalog(context.store, [item, other], added, by=who.name))


@router.delete("/never-with")
def remove_never_with(
    response: Response, context: Shared, who: Who, item: Owner, other: Other
) -> Updated:
    """Let the two be suggested together again, whichever of them names the other."""

    def without(entries: Mapping[str, Entry]) -> list[Update]:
        return [
            {"item": one, "never_with": [it for it in entries[one].never_with if it != two]}
            for one, two in ((item, other), (other, item))
        ]

    return answered(response, edit_catalog(context.store, [item, other], without, by=who.name))


def _as_update(pin: Pin) -> dict[str, Any]:
    return {"item": pin.item, "from": pin.start, "until": pin.end}


def _about_dates(pin: Pin) -> list[str]:
    dates = in_words(Period(pin.start, pin.end))
    if not dates:
        return []
    return [f"It is already pinned {dates}. Those dates stay unless you change them."]
