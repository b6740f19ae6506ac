"""Parses a request's body into records for the event log, or into catalogue updates."""

import codecs
import io
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import UPDATE, Update, describe_update
from boughtwith.service.domain.customers import CustomerKey, customer_of, digested
from boughtwith.service.domain.errors import InvalidInputError, OverLimitError
from boughtwith.service.domain.events import EVENT, Event, describe_event, is_whole, key_of
from boughtwith.service.domain.faults import describe, first_fault, plainly
from boughtwith.service.ingest.webhooks.common import ALSO, NOTES, Draft
from boughtwith.service.mapping.translator import Mapped
from boughtwith.service.settings import ItemId

T = TypeVar("T")
Translate = Callable[[Any, ItemId], Draft | None]
_IMPORTED = ("checkout", "order_cancelled")


def parse_records(body: bytes, key: CustomerKey | None = None) -> list[tuple[str, bytes]]:
    """The body holds one event, an array, or one event a line."""
    body = body.removeprefix(codecs.BOM_UTF8).strip()
    validate: Callable[[Any], Event] = partial(EVENT.validator.validate_python, context=key)
    try:
        entries = _as_list(from_json(body))
    except ValueError as error:
        if not (body.startswith(b"{") and body.partition(b"\n")[0].rstrip().endswith(b"}")):
            raise InvalidInputError(f"The body is not JSON or NDJSON: {plainly(error)}.") from None
        entries = list(islice(filter(bytes.strip, io.BytesIO(body)), limits.BATCH_EVENTS + 1))
        validate = partial(EVENT.validator.validate_json, context=key)
        for number, line in enumerate(entries, 1):
            _check_size(line.rstrip(), limits.EVENT_BYTES, "Event", number)
    _check_count(entries)
    try:
        events = _validate(entries, validate, describe_event, "Event", "No event was taken.")
        records = (to_record(event, number, key) for number, event in enumerate(events, 1))
        return list(filter(None, records))
    except InvalidInputError as error:
        error.entries = len(entries)
        raise


def parse_imported(body: bytes) -> list[Event]:
    """Checkouts and cancellations, one a line, as an import sends them."""
    lines = list(islice(filter(bytes.strip, io.BytesIO(body)), limits.PREVIEW_ORDERS + 1))
    if len(lines) > limits.PREVIEW_ORDERS:
        raise OverLimitError(f"A request may hold {limits.PREVIEW_ORDERS:,} events.")
    events = _validate(lines, EVENT.validate_json, describe_event, "Event", "None was compared.")
    if not (events and all(it["type"] in _IMPORTED and is_whole(it) for it in events)):
        raise InvalidInputError("Each event needs an order_id, a time and a checkout's items.")
    return events


class Delivery(NamedTuple):
    """What a webhook's body came to."""

    payloads: list[list[tuple[str, bytes]]]
    """The records of each payload that is used."""
    updates: list[Update]
    faults: list[str]
    """A cause for each unreadable payload. None repeats its input."""


def parse_webhook(
    body: bytes, translate: Translate, item_id: ItemId, key: CustomerKey | None = None
) -> Delivery:
    def read(payload: Any) -> Mapped:
        if not (draft := translate(payload, item_id)):
            return Mapped([], [], [], [])
        drafts = draft, *draft.get(ALSO, ())
        events = [EVENT.validate_python(one, context=key) for one in drafts]
        return Mapped(events, draft.get(NOTES, []), [], [])

    return parse_delivery(body, read, key)


def parse_delivery(body: bytes, read: Callable[[Any], Mapped], key: CustomerKey | None) -> Delivery:
    """The body holds one payload or an array of them."""
    try:
        document = from_json(body)
    except ValueError as error:
        return Delivery([], [], [f"the body is not JSON: {plainly(error)}"])
    if isinstance(document, dict) and isinstance(document.get("batch"), list):
        document = document["batch"]  # The envelope of Segment's own batch API.
    _check_count(payloads := _as_list(document))
    delivery = Delivery([], [], [])
    for number, payload in enumerate(payloads, 1):
        try:
            mapped = read(payload)
            if its := [one for event in mapped.events if (one := to_record(event, number, key))]:
                delivery.payloads.append(its)
            delivery.updates.extend(mapped.updates)
            delivery.faults.extend(mapped.faults[:1])
        except ValidationError as error:
            delivery.faults.append(describe(first_fault(error)))
        except OverLimitError as error:
            delivery.faults.append(str(error))
    return delivery


def parse_updates(body: bytes) -> list[Update]:
    try:
        entries = _as_list(from_json(body.removeprefix(codecs.BOM_UTF8)))
    except ValueError as error:
        raise InvalidInputError(f"The body is not JSON: {plainly(error)}.") from None
    if len(entries) > (most := limits.CATALOG_UPDATES):
        raise OverLimitError(f"A request may hold {most:,} entries, not {len(entries):,}.")
    # Without this limit, each of a million unknown fields would make an error.
    for number, entry in enumerate(entries, 1):
        _check_size(to_json(entry), limits.CATALOG_UPDATE_BYTES, "Entry", number)
    return _validate(
        entries, UPDATE.validate_python, describe_update, "Entry", "Nothing was changed."
    )


def _as_list(document: Any) -> list[Any]:
    return document if isinstance(document, list) else [document]


def to_record(event: Event, number: int, key: CustomerKey | None) -> tuple[str, bytes] | None:
    event = digested(event, key)
    if event["type"] == "customer_forgotten" and not customer_of(event):
        return None  # Customers are off, or it names a guest.
    # The event is written afresh, so that unknown fields, such as customer details, are not logged.
    _check_size(value := to_json(event), limits.EVENT_BYTES, "Event", number)
    return key_of(event), value


def _check_size(entry: bytes, most: int, noun: str, number: int) -> None:
    if len(entry) > most:
        raise OverLimitError(f"{noun} {number} has over {most:,} bytes.")


def _check_count(events: Sequence[Any]) -> None:
    if len(events) > limits.BATCH_EVENTS:
        error = OverLimitError(f"A request may hold {limits.BATCH_EVENTS:,} events.")
        error.entries = len(events)
        raise error


def _validate(
    entries: Sequence[Any],
    validate: Callable[[Any], T],
    explain: Callable[[ValidationError], str],
    noun: str,
    outcome: str,
) -> list[T]:
    valid: list[T] = []
    try:
        valid.extend(map(validate, entries))
    except ValidationError as error:
        place = f"{noun} {len(valid) + 1} of {len(entries)}"
        raise InvalidInputError(f"{place}: {explain(error)}. {outcome}") from None
    return valid
