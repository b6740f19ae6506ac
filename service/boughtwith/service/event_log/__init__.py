"""The event log: Kafka, or else a Redis Stream. Nothing outside this package knows which."""

from contextlib import closing, suppress
from functools import partial

from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.event_log.generations import GenerationLog
from boughtwith.service.event_log.interface import EventLog
from boughtwith.service.event_log.redis_stream import STREAM_ID, StreamLog
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store


def open_log(settings: Settings, store: Store) -> EventLog:
    ends_of = partial(_ends_of, settings, store)
    if not settings.logs_to_kafka:
        return GenerationLog(StreamLog(store), store, ends_of)
    from boughtwith.service.event_log.kafka.log import KafkaLog  # Slow to import.

    return GenerationLog(KafkaLog(settings, store), store, ends_of)


def _ends_of(settings: Settings, store: Store, log_id: str) -> dict[int, int]:
    """Those of a log that is no longer in use. Empty if it is gone, or out of reach."""
    if log_id == STREAM_ID:
        return {0: 0} | StreamLog(store).end_offsets()
    if settings.kafka_brokers:
        from boughtwith.service.event_log.kafka.topic import Topic

        name = log_id.partition(":")[0]
        with closing(Topic(settings, name)) as topic, suppress(UnavailableError):
            # Without topic ids, a recreated topic would pass for the old one.
            if topic.describe().id == log_id != f"{name}:None":
                return topic.end_offsets()
    return {}
