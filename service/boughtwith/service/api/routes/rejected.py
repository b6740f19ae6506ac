"""The events that could not be used, and what to do about each."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from boughtwith.service.api.context import Shared, admin_router
from boughtwith.service.domain import limits
from boughtwith.service.domain.progress import DeadLetter, Reason
from boughtwith.service.mapping.topics import mapped_topics
from boughtwith.service.status.notices import MISSED_REMEDY
from boughtwith.service.store.mapped_topics import read_topic_letters
from boughtwith.service.store.partitions import read_dead_letters

router = admin_router("/v1/admin/dead-letters", "operators")

_REMEDIES: dict[Reason, str] = {
    "unreadable": "Correct the field that is named, and send the event again.",
    "unmappable": "Correct the producer. Or correct the mapping, and run `boughtwith reread`.",
    "too_late": "Send a cart's events sooner, or send a checkout that lists the items.",
    "future_time": "Check the sender's clock and time zone, and send the event again.",
    "empty_checkout": "List the order's items in the checkout, or send the cart's events first.",
    "over_limit": "Keep to the limit named. Check that each cart and order has an id of its own.",
    "missed": MISSED_REMEDY,
}


class Rejected(BaseModel):
    at: datetime
    reason: Reason
    detail: str
    remedy: str
    topic: str | None = Field(description="A mapped topic. Null for our own log.")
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
        str, Query(max_length=limits.SEARCH_LENGTH, description="Part of an id, topic or detail.")
    ] = "",
) -> list[Rejected]:
    """The newest matches among all that are kept. `X-Total-Count` says how many match."""
    kept: dict[str | None, list[tuple[int, DeadLetter]]] = {None: read_dead_letters(context.store)}
    for name in mapped_topics(context.settings):
        kept[name] = read_topic_letters(context.store, name)
    found = [
        (topic, partition, letter)
        for topic, letters in kept.items()
        for partition, letter in letters
        if reason in (None, letter.reason) and _mentions(topic, letter, search.strip().casefold())
    ]
    found.sort(key=lambda one: one[2].at, reverse=True)
    response.headers["X-Total-Count"] = str(len(found))
    return [
        Rejected(
            topic=topic, partition=partition, remedy=_REMEDIES[letter.reason], **asdict(letter)
        )
        for topic, partition, letter in found[:limit]
    ]


def _mentions(topic: str | None, letter: DeadLetter, words: str) -> bool:
    texts = topic, letter.detail, letter.key, letter.cart_id, letter.order_id
    return any(words in (text or "").casefold() for text in texts)
