"""The log's records as events."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from pydantic import ValidationError
from pydantic_core import SchemaValidator, core_schema

from boughtwith.service.domain import limits
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.domain.events import LOGGED_EVENT, describe_event
from boughtwith.service.domain.progress import Reason
from boughtwith.service.event_log.interface import Record
from boughtwith.service.mapping.formats.framing import Headers, why_not_json

TOO_LARGE = f"an event may have {limits.EVENT_BYTES} bytes"
OVERSIZED = (
    f"its Kafka batch unpacks to over {limits.KAFKA_BATCH_BYTES >> 20} MiB. "
    "Lower the producer's batch.size, and send it again"
)
_AT_ONCE = 250
"""Enough to share the cost of a call, and few enough to stay in the processor's cache."""
_FROM_JSON = core_schema.json_schema(LOGGED_EVENT.core_schema)
_EVENT = SchemaValidator(_FROM_JSON)
_EVENTS = SchemaValidator(
    core_schema.list_schema(
        core_schema.with_default_schema(_FROM_JSON, default=None, on_error="default")
    )
)


def events_in(records: Sequence[Record], key: CustomerKey | None) -> Iterator[Any]:
    """Each record's event, or None for one that has none."""

    def from_record(start: int) -> Any:
        some, most = records[start : start + _AT_ONCE], limits.EVENT_BYTES
        values = [it if (it := record.value) and len(it) <= most else None for record in some]
        return _EVENTS.validate_python(values, context=key)

    return chain.from_iterable(map(from_record, range(0, len(records), _AT_ONCE)))


def fault_of(value: bytes, headers: Headers, key: CustomerKey | None) -> tuple[Reason, str]:
    """Why a record's value gave no event."""
    if len(value) > limits.EVENT_BYTES:
        return "over_limit", TOO_LARGE
    try:
        _EVENT.validate_python(value, context=key)
    except ValidationError as error:
        return "unreadable", why_not_json(value, headers) or describe_event(error)
    raise AssertionError("the value is an event")
