"""The events that could not be used, and what to do about each."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from boughtwith.service.api.context import Shared, admin_router
from boughtwith.service.domain import limits
from boughtwith.service.domain.progress import DeadLetter, Reason
from boughtwith.service.store.partitions import read_dead_letters

router = admin_router("/v1/admin/dead-letters", "operators")

_REMEDIES: dict[Reason, str] = {
    "unreadable": "Correct the field that is named, and send the event again.",
    "too_late": "Send a cart's events sooner, or send a checkout that lists the items.",
    "future_time": "Check the sender's clock and time zone, and send the event again.",
    "empty_checkout": "List the order's items in the checkout, or send the cart's events first.",
    "over_limit": "Check that the sender gives each cart and each order an id of its own.",
    "missed": "Import the orders of that time, and raise the topic's retention.",
}


class Rejected(BaseModel):
    at: datetime
    reason: Reason
    detail: str
    remedy: str
    partition: int
    offset: int | None
    key: str | None = Field(description="The cart's or order's id, if it could be read.")
    cart_id: str | None
    order_id: str | None


@router.get("")
def dead_letters(
    context: Shared,
    response: Response,
    limit: Annotated[int, Query(ge=1, le=limits.DEAD_LETTERS)] = 100,
    reason: Reason | None = None,
    search: Annotated[
        str, Query(max_length=limits.SEARCH_LENGTH, description="Part of an id or of the detail.")
    ] = "",
) -> list[Rejected]:
    """The newest matches among all that are kept. `X-Total-Count` says how many match."""
    found = [
        (partition, letter)
        for partition, letter in read_dead_letters(context.store)
        if reason in (None, letter.reason) and _mentions(letter, search.strip().casefold())
    ]
    response.headers["X-Total-Count"] = str(len(found))
    return [
        Rejected(partition=partition, remedy=_REMEDIES[letter.reason], **asdict(letter))
        for partition, letter in found[:limit]
    ]


def _mentions(letter: DeadLetter, words: str) -> bool:
    texts = letter.detail, letter.key, letter.cart_id, letter.order_id
    return any(words in (text or "").casefold() for text in texts)
