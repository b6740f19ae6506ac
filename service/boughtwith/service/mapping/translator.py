"""Applies a mapping's sources to a Kafka record, or to a webhook's payload."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from pydantic import ValidationError

from boughtwith.service.domain.catalog_updates import UPDATE, Update, describe_update
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.domain.events import EVENT, Event, describe_event
from boughtwith.service.domain.order_parts import HEADER, LINE, LONE_LINE, Part
from boughtwith.service.mapping import debezium, tables
from boughtwith.service.mapping.debezium import Change
from boughtwith.service.mapping.file import load_mapping
from boughtwith.service.mapping.formats.decoder import Decoder, UnreadableError
from boughtwith.service.mapping.formats.framing import Headers
from boughtwith.service.mapping.sources import CATALOG, KEY, Source
from boughtwith.service.settings import Settings

_TRUNCATED = "a table was truncated, which removes no orders. To remove them, use DELETE"
_AS_LINES = 'If each record is one line of an order, map type = "checkout", order_id and item'
_DECIMALS = ". If it is a decimal column, set Debezium's decimal.handling.mode=string"


class Mapped(NamedTuple):
    """All are empty for a record that no source takes."""

    events: list[Event]
    updates: list[Update]
    faults: list[str]
    """Why a source that took the record could not use it. None repeats its content."""
    parts: list[Part]
    """Rows of orders, which have yet to be joined."""
    emptied: dict[str, Any] | None = None
    """The table was truncated, which gives these fields to every item that it had."""
    table: str = ""
    """The one that the updates or the truncation are from."""


def apply(
    sources: Sequence[Source], record: Any, time: float | None, customer_key: CustomerKey | None
) -> Mapped:
    """What the sources make of a decoded record."""
    mapped = Mapped([], [], [], [])
    for source in sources:
        try:
            if (draft := source.draft(record, time)) is None:
                continue
            if source.type == CATALOG:
                mapped.updates.append(UPDATE.validate_python(draft))
            else:
                mapped.events.append(EVENT.validator.validate_python(draft, context=customer_key))
        except ValueError as error:
            mapped.faults.append(_fault(source, error))
    return mapped


def _fault(source: Source, error: ValueError) -> str:
    describe = describe_update if source.type == CATALOG else describe_event
    cause = describe(error) if isinstance(error, ValidationError) else error
    is_no_list = isinstance(error, ValidationError) and error.errors()[0]["type"] == "list_type"
    hint = f". {_AS_LINES}" if is_no_list and source.topic and source.type == "checkout" else ""
    return f"source {source.number}: {cause}{hint}"


class Translator:
    def __init__(
        self, sources: Sequence[Source], decoder: Decoder, customer_key: CustomerKey | None = None
    ) -> None:
        self.topics = list(dict.fromkeys(source.topic for source in sources if source.topic))
        self._sources = {
            topic: [source for source in sources if source.topic == topic] for topic in self.topics
        }
        self._keyed = {source.topic for source in sources if source.reads_key}
        self._tables = {source.topic for source in sources if source.has_rows}
        self._roles = {source.number: tables.role_of(source, sources) for source in sources}
        self._joined = {
            source.topic
            for source in sources
            if self._roles[source.number] in (LINE, LONE_LINE, HEADER)
        }
        self._listing = {it.number for it in sources if tables.lists_products(it, sources)}
        self._telling_deletes: set[str] = set()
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
        is_joined, is_table = topic in self._joined, topic in self._tables
        try:
            record = None if value is None else self._decoder.value(value, headers)
            is_marked = is_table or debezium.is_marked(record, headers)
            reads_key = is_marked or is_joined or record is None or topic in self._keyed
            decoded_key = self._decoder.key(key, headers) if reads_key else None
        except UnreadableError as error:
            return Mapped([], [], [] if value is None else [str(error)], [])
        if reads_key:
            # A line's key is its table's primary key if it is made of the line's own fields.
            is_row = is_table or (is_joined and _is_primary_key(decoded_key, record))
            change = debezium.row_change(decoded_key, record, headers, is_row)
            decoded_key = debezium.unwrapped(decoded_key)
            if change:
                mapped = self._changed(topic, change, decoded_key, time)
                is_catalog = mapped.updates or mapped.emptied
                return mapped._replace(table=change.table) if is_catalog else mapped
        if (record := debezium.unwrapped(record)) is None:
            return Mapped([], [], [], [])
        if topic in self._keyed and type(record) is dict:
            record.setdefault(KEY, decoded_key)
        if is_joined and type(record) is dict:
            return self._changed(topic, Change(debezium.EVENT, record, {}), None, time)
        return apply(self._sources[topic], record, time if time > 0 else None, self._customer_key)

    def _changed(self, topic: str, change: Change, key: Any, time: float) -> Mapped:
        if change.op == debezium.TRUNCATE:
            return self._truncated(topic)
        if change.envelope or "__deleted" in change.row:
            self._telling_deletes.add(topic)
        mapped, others = Mapped([], [], [], []), []
        for source in self._sources[topic]:
            try:
                if change.op == debezium.EVENT and not source.takes(change.row):
                    continue
                if (role := self._roles[source.number]) is not None:
                    parts = tables.parts_of(source, role, change, key, time, self._customer_key)
                    mapped.parts.extend(parts)
                elif source.type == CATALOG:
                    drafts = tables.updates_of(source, source.number in self._listing, change, key)
                    mapped.updates.extend(map(UPDATE.validate_python, drafts))
                elif source.adds_to_orders and change.op != debezium.EVENT:
                    # A cart takes no line after its checkout, and tables come in any order.
                    raise ValueError(f"cart_id: an order's rows are no cart. {_AS_LINES}")
                elif tables.wants(source, change):
                    others.append(source)
            except ValueError as error:
                fault = _fault(source, error)
                mapped.faults.append(fault + _DECIMALS * ("valid number" in fault))
        if others:
            rest = apply(others, {KEY: key} | change.record(), time, self._customer_key)
            mapped.events.extend(rest.events)
            mapped.faults.extend(rest.faults)
        if change.op == debezium.TOMBSTONE and topic in self._telling_deletes:
            # The delete before it has said all that there is to say.
            return Mapped(
                [], mapped.updates, [], [it._replace(if_unknown=None) for it in mapped.parts]
            )
        return mapped

    def _truncated(self, topic: str) -> Mapped:
        """The catalogue follows its tables. Orders stay, since their tables get archived."""
        emptied: dict[str, Any] = {}
        faults = []
        for source in self._sources[topic]:
            if source.type == CATALOG:
                emptied |= tables.without_row(source, source.number in self._listing)
            else:
                faults = [_TRUNCATED]
        return Mapped([], [], faults, [], emptied)

    def close(self) -> None:
        self._decoder.close()


def _is_primary_key(key: Any, row: Any) -> bool:
    return type(key) is dict and (row is None or (type(row) is dict and key.keys() <= row.keys()))
