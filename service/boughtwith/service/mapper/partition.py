"""One partition's records, turned into what is passed on. The same record always gives the same."""

from dataclasses import dataclass, field

from pydantic_core import to_json

from boughtwith.service.consumer.parsing import OVERSIZED, TOO_LARGE
from boughtwith.service.consumer.partition import PLAUSIBLE_SINCE, describe_loss
from boughtwith.service.consumer.rerouting import rerouted_id
from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import Update
from boughtwith.service.domain.customers import CustomerKey, digested
from boughtwith.service.domain.errors import OverLimitError
from boughtwith.service.domain.events import MICROSECOND, Event, is_whole, key_of
from boughtwith.service.domain.order_parts import Part, cancelled
from boughtwith.service.domain.orders import CLOCKS_AGREE_SECONDS
from boughtwith.service.domain.progress import DeadLetter, MappedProgress, Reason, Truncation
from boughtwith.service.event_log.interface import Batch, Oversized, Record
from boughtwith.service.ingest.batches import to_record
from boughtwith.service.mapping.translator import Translator

_REREAD_SECONDS = 0.001
"""Each reading of a topic dates its orders' versions this much later, and so replaces the last."""


@dataclass(slots=True)
class Output:
    records: list[tuple[str, bytes]] = field(default_factory=list)
    updates: dict[str, list[tuple[float, int, Update]]] = field(default_factory=dict)
    """By table, and each with its record's time and offset."""
    truncations: dict[str, Truncation] = field(default_factory=dict)
    """Each table's last."""
    parts: list[Part] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)


class MappedPartition:
    def __init__(
        self,
        topic: str,
        topic_id: str,
        progress: MappedProgress,
        rereads: int,
        key: CustomerKey | None,
    ) -> None:
        self.progress, self.output = progress, Output()
        self._topic, self._key, self._later = topic, key, rereads * _REREAD_SECONDS
        self._is_replaced = progress.topic_id not in ("", topic_id)
        if self._is_replaced:
            progress.next_offset = None
        progress.topic_id = topic_id

    def take(self, record: Record, translator: Translator, now: float) -> None:
        """If the registry is away, this raises and changes nothing."""
        if type(record) is Oversized:
            self.reject(now, "over_limit", OVERSIZED, record.offset)
            return
        progress, output = self.progress, self.output
        time = _time_after(progress.clock, record.timestamp / 1000)
        mapped = translator.translate(self._topic, record.key, record.value, time, record.headers)
        progress.clock = time
        letters = len(output.dead_letters)
        for event in mapped.events:
            try:
                if logged := to_record(self._repeatable(event), 1, self._key):
                    output.records.append(logged)
            except OverLimitError:
                self.reject(now, "over_limit", TOO_LARGE, record.offset)
        for update in mapped.updates:
            output.updates.setdefault(mapped.table, []).append((time, record.offset, update))
        if mapped.emptied:
            # A row of the same millisecond on another partition is taken for the reload's.
            before = min(time, record.timestamp / 1000) - MICROSECOND
            output.truncations[mapped.table] = Truncation(before, record.offset, mapped.emptied)
        for part in mapped.parts:
            output.parts.append(part._replace(version=part.version + self._later))
        for fault in mapped.faults:
            self.reject(now, "unmappable", fault, record.offset)
        if mapped.events or mapped.updates or mapped.parts or mapped.emptied:
            progress.mapped += 1
        elif len(output.dead_letters) == letters:
            progress.passed_over += 1

    def add_joined(self, event: Event, now: float) -> None:
        """An order that was put together from its lines. Its customer is digested already."""
        if len(value := to_json(self._repeatable(event))) > limits.EVENT_BYTES:
            self.reject(now, "over_limit", TOO_LARGE)
            # Its first lines may have been passed on, and must not stand for the whole order.
            value = to_json(self._repeatable(cancelled(event["order_id"], event["updated_at"])))
        self.output.records.append((key_of(event), value))

    def reject(self, now: float, reason: Reason, detail: str, offset: int | None = None) -> None:
        self.progress.rejected += 1
        self.output.dead_letters.append(DeadLetter(now, reason, detail, offset))

    def finish(self, batch: Batch, now: float) -> list[DeadLetter]:
        """Move past the batch, whose output has been passed on."""
        progress, letters = self.progress, self.output.dead_letters
        if progress.next_offset is None:  # What expired before we first came is no loss.
            batch = batch._replace(missed=0, replaced=self._is_replaced)
        if batch.missed or batch.replaced:
            progress.missed += max(batch.missed, 1)
            letters.append(DeadLetter(now, "missed", describe_loss(batch), progress.next_offset))
        progress.next_offset, self.output = batch.next_offset, Output()
        return letters[-limits.DEAD_LETTERS :]

    def _repeatable(self, event: Event) -> Event:
        if event.get("cart_id") and not is_whole(event):
            # Its id exposes a repeat, and says that other partitions are read at another pace.
            return {**event, "id": rerouted_id(digested(event, self._key))}
        if self._later and is_whole(event):
            version = "updated_at" if event["type"] == "checkout" else "time"
            return {**event, version: (event.get(version) or event["time"]) + self._later}
        return event


def _time_after(previous: float, stamped: float) -> float:
    """Records keep their order within a millisecond, but don't follow another's fast clock."""
    if stamped < PLAUSIBLE_SINCE or previous - CLOCKS_AGREE_SECONDS < stamped <= previous:
        return max(previous, PLAUSIBLE_SINCE) + MICROSECOND
    return stamped
