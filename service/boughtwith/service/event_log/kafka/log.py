"""The event log as a Kafka topic."""

import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.event_log.interface import Description, Reader, Router
from boughtwith.service.event_log.kafka.batches import Delivery, send_batches
from boughtwith.service.event_log.kafka.clients import (
    Producer,
    SharedClient,
    connect,
    reply_ms,
)
from boughtwith.service.event_log.kafka.reader import KafkaReader
from boughtwith.service.event_log.kafka.routing import Routing
from boughtwith.service.event_log.kafka.topic import OwnTopic
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store

APPEND_SECONDS = 10
"""The time for which a quota throttles the producer does not count."""
UNSENT_BYTES = 4 * limits.BODY_BYTES


class KafkaLog:
    fills_redis = False

    def __init__(self, settings: Settings, store: Store) -> None:
        self._routing = Routing(settings, store)
        self._settings = settings
        self._topic = OwnTopic(settings, store)
        self._producer = SharedClient(settings, self._open_producer)
        self._unsent_bytes = 0
        self._unsent_lock = threading.Lock()

    def append(self, events: Sequence[tuple[str, bytes]]) -> None:
        size = sum(len(value) for _, value in events)
        with self._room_for(size), self._producer.use() as producer:
            delivery = send_batches(producer, self._topic.name, self._routed(events))
            _wait_for(delivery, producer, self._settings.stretched(APPEND_SECONDS))

    def describe(self) -> Description:
        return self._topic.describe()

    def router(self, partitions: int) -> Router | None:
        return self._routing.partition_of if self._routing.is_narrower(partitions) else None

    def end_offsets(self) -> dict[int, int]:
        oldest = self._topic.oldest_offsets()
        ends = self._topic.end_offsets()
        return {partition: end for partition, end in ends.items() if end > oldest.get(partition, 0)}

    def is_compacted(self) -> bool:
        return bool(self._topic.is_compacted())

    def reader(self, claim: Callable[[int], int | None]) -> Reader:
        return KafkaReader(self._settings, self._topic, claim, self._settings.namespace)

    def close(self) -> None:
        self._producer.close()
        self._topic.close()

    def _may_be_compacted(self) -> bool:
        with suppress(UnavailableError):
            return self._topic.is_compacted() is not False
        return True

    def _routed(self, events: Sequence[tuple[str, bytes]]) -> dict[int, list[tuple[bytes, bytes]]]:
        distinct = self._may_be_compacted()
        by_partition: dict[int, list[tuple[bytes, bytes]]] = defaultdict(list)
        partition_of = cache(self._routing.partition_of)  # A cart's events often come together.
        for text, value in events:
            partition = partition_of(key := text.encode())
            if distinct:  # Compaction keeps only the last record with each key.
                key += f" {secrets.token_hex(8)}".encode()
            by_partition[partition].append((key, value))
        return by_partition

    def _open_producer(self) -> Any:
        self._routing.agree(self.describe().partitions)
        return connect(
            Producer,
            self._settings,
            acks="all",
            enable_idempotence=True,
            allow_auto_create_topics=False,
            max_block_ms=reply_ms(self._settings),
            batch_size=256 * 1024,
            compression_type="lz4",
            metrics_enabled=False,
        )

    @contextmanager
    def _room_for(self, size: int) -> Iterator[None]:
        """Bound the producer's buffer, which the library does not."""
        with self._unsent_lock:
            if self._unsent_bytes and self._unsent_bytes + size > UNSENT_BYTES:
                raise UnavailableError("Kafka is taking events more slowly than they arrive")
            self._unsent_bytes += size
        try:
            yield
        finally:
            with self._unsent_lock:
                self._unsent_bytes -= size


def _wait_for(delivery: Delivery, producer: Any, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not delivery.wait(0.1):
        if producer.is_throttled():
            deadline = time.monotonic() + seconds
        elif time.monotonic() > deadline:
            raise TimeoutError(f"Timeout after {seconds:g} s without a confirmation")
