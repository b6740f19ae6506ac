"""One pin or "never with" at a time. Ids are in the query, where any character is safe."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import HTTPException, Query
from pydantic import Field

from boughtwith.miner.catalog.entry import Entry, Pin
from boughtwith.service.api.context import Shared, Who, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.api.routes.catalog import Updated
from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import UPDATE, Update
from boughtwith.service.domain.events import Id
from boughtwith.service.recommend.doubts import doubts_about_pin
from boughtwith.service.store.catalog import edit_catalog

router = merchandiser_router("/v1/admin", "merchandisers")

Owner = Annotated[Id, Query(description="The item in the cart.", examples=["tea"])]
Shown = Annotated[Id, Query(description="The item to show with it.", examples=["cup"])]
Other = Annotated[Id, Query(description="Neither is suggested with the other.", examples=["jam"])]
_DATE = "A date or a time. Left out, it stays as it is, and an empty one clears it."


class PinAdded(Updated):
    place: int = Field(description="Among the item's pins, from 1.")
    warnings: list[str]


@router.put("/pins", responses=problems(409, 413), response_model_exclude_none=True)
def add_pin(
    context: Shared,
    who: Who,
    *,
    item: Owner,
    pin: Shown,
    start: Annotated[str | None, Query(alias="from", description=_DATE)] = None,
    until: Annotated[str | None, Query(description=_DATE)] = None,
    place: Annotated[int | None, Query(ge=1, description="By default a new pin is last.")] = None,
    check: Annotated[bool, Query(description="Refuse with 409 instead of warning.")] = False,
) -> PinAdded:
    """Add one pin, or change the dates or the place of one that is there."""
    if pin == item:
        raise HTTPException(422, "An item can't be pinned to itself.")
    given = {"from": start, "until": until}
    dates = {name: date or None for name, date in given.items() if date is not None}
    doubts = doubts_about_pin(context.rules.caught_up().recommender, item, pin)
    answer = PinAdded(updated=0, place=0, warnings=[])

    def added(entries: Mapping[str, Entry]) -> list[Update]:
        pins = entries[item].pins
        others = [_as_update(old) for old in pins if old.item != pin]
        if len(others) >= limits.PINS:
            raise HTTPException(422, f"An item may have {limits.PINS} pins.")
        at, old = next((it for it in enumerate(pins) if it[1].item == pin), (len(pins), None))
        answer.place = min(place or at + 1, len(others) + 1)
        others.insert(answer.place - 1, _as_update(old or Pin(pin)) | dates)
        update = UPDATE.validate_python({"item": item, "pins": others})
        is_meant = bool(dates or place)
        answer.warnings = doubts + (list(_about_dates(old)) if old and not is_meant else [])
        if check and answer.warnings:
            raise HTTPException(409, " ".join(answer.warnings))
        return [update]

    done = edit_catalog(context.store, [item], added, by=who.name)
    return answer.model_copy(update={"updated": done.updated, "change": done.change})


@router.delete("/pins", response_model_exclude_none=True)
def remove_pin(context: Shared, who: Who, item: Owner, pin: Shown) -> Updated:
    """Remove one of the item's own pins, and leave the others."""

    def without(entries: Mapping[str, Entry]) -> list[Update]:
        pins: list[Any] = [_as_update(old) for old in entries[item].pins if old.item != pin]
        return [{"item": item, "pins": pins}]

    return Updated.of(edit_catalog(context.store, [item], without, by=who.name))


@router.put("/never-with", responses=problems(413), response_model_exclude_none=True)
def add_never_with(context: Shared, who: Who, item: Owner, other: Other) -> Updated:
    """Never suggest either of the two for a cart that holds the other."""
    if other == item:
        raise HTTPException(422, "An item is never suggested with itself anyway.")

    def added(entries: Mapping[str, Entry]) -> list[Update]:
        own = entries[item].never_with
        if other in own or item in entries[other].never_with:
            return []
        return [UPDATE.validate_python({"item": item, "never_with": [*own, other]})]

    return Updated.of(edit_catalog(context.store, [item, other], added, by=who.name))


@router.delete("/never-with", response_model_exclude_none=True)
def remove_never_with(context: Shared, who: Who, item: Owner, other: Other) -> Updated:
    """Let the two be suggested together again, whichever of them names the other."""

    def without(entries: Mapping[str, Entry]) -> list[Update]:
        return [
            {"item": one, "never_with": [it for it in entries[one].never_with if it != two]}
            for one, two in ((item, other), (other, item))
        ]

    return Updated.of(edit_catalog(context.store, [item, other], without, by=who.name))


def _as_update(pin: Pin) -> dict[str, Any]:
    return {"item": pin.item, "from": pin.start, "until": pin.end}


def _about_dates(pin: Pin) -> Iterator[str]:
    dates = [
        f"{word} {datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"
        for word, moment in (("from", pin.start), ("until", pin.end))
        if moment is not None
    ]
    if dates:
        yield f"It is already pinned {' '.join(dates)}. Those dates stay unless you change them."
