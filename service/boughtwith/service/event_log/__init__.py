"""The event log: Kafka, or else a Redis Stream. Nothing outside this package knows which."""

from boughtwith.service.event_log.generations import GenerationLog
from boughtwith.service.event_log.interface import EventLog
from boughtwith.service.event_log.redis_stream import StreamLog
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store


def open_log(settings: Settings, store: Store) -> EventLog:
    if not settings.logs_to_kafka:
        return GenerationLog(StreamLog(store), store)
    from boughtwith.service.event_log.kafka.log import KafkaLog  # Slow to import.

    return GenerationLog(KafkaLog(settings, store), store)
