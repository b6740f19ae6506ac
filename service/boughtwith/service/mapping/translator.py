"""Applies a mapping's sources to a Kafka record, or to a webhook's payload."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from pydantic import ValidationError

from boughtwith.service.domain.catalog_updates import UPDATE, Update, describe_update
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.domain.events import EVENT, Event, describe_event
from boughtwith.service.mapping.file import load_mapping
from boughtwith.service.mapping.formats.decoder import Decoder, Headers, UnreadableError
from boughtwith.service.mapping.sources import CATALOG, KEY, Source
from boughtwith.service.settings import Settings


class Mapped(NamedTuple):
    """All are empty for a record that no source takes."""

    events: list[Event]
    updates: list[Update]
    faults: list[str]
    """Why a source that took the record could not use it. None repeats its content."""


def apply(
    sources: Sequence[Source], record: Any, time: float | None, customer_key: CustomerKey | None
) -> Mapped:
    """What the sources make of a decoded record."""
    mapped = Mapped([], [], [])
    for source in sources:
        try:
            if (draft := source.draft(record, time)) is None:
                continue
            if source.type == CATALOG:
                mapped.updates.append(UPDATE.validate_python(draft))
            else:
                mapped.events.append(EVENT.validator.validate_python(draft, context=customer_key))
        except ValueError as error:
            describe = describe_update if source.type == CATALOG else describe_event
            cause = describe(error) if isinstance(error, ValidationError) else error
            mapped.faults.append(f"source {source.number}: {cause}")
    return mapped


class Translator:
    def __init__(
        self, sources: Sequence[Source], decoder: Decoder, customer_key: CustomerKey | None = None
    ) -> None:
        self.topics = list(dict.fromkeys(source.topic for source in sources if source.topic))
        self._sources = {
            topic: [source for source in sources if source.topic == topic] for topic in self.topics
        }
        self._keyed = {source.topic for source in sources if source.reads_key}
        self._decoder = decoder
        self._customer_key = customer_key

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        path = settings.kafka_mapping
        sources = load_mapping(path, settings.kafka_topic) if path else []
        return cls(sources, Decoder.from_settings(settings), settings.customer_key())

    def translate(
        self, topic: str, key: bytes | None, value: bytes | None, time: float, headers: Headers = ()
    ) -> Mapped:
        """`time` is the record's timestamp in seconds, so that a replay gives the same events.

        Raises UnavailableError if the record may be sound, but its schema can't be had.
        """
        if value is None:
            return Mapped([], [], [])
        try:
            record = self._decoder.value(value, headers)
            if topic in self._keyed and type(record) is dict:
                record.setdefault(KEY, self._decoder.key(key, headers))
        except UnreadableError as error:
            return Mapped([], [], [str(error)])
        return apply(self._sources[topic], record, time if time > 0 else None, self._customer_key)

    def close(self) -> None:
        self._decoder.close()
