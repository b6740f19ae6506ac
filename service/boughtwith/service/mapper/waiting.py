"""Lets a re-mine cover what the mapped topics held when it was asked for."""

import time
from contextlib import closing

from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.event_log.kafka.topic import MissingTopicError, Topic
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_topics import Ends, read_topic

_PATIENCE_SECONDS = 30
"""How long a topic may stay paused, or without a mapper."""
_COMMIT_SECONDS = 1
"""Kafka confirms a transaction a moment before its records can be read."""


class Backlog:
    def __init__(self, settings: Settings, store: Store, topics: list[str]) -> None:
        self._store, self._working_at = store, time.monotonic()
        self._ends = {name: ends for name in topics if (ends := _ends_of(settings, name))}

    def is_mapped(self) -> bool:
        for name, ends in self._ends.items():
            stored = read_topic(self._store, name)
            if not stored.unread(ends):
                continue
            if stored.ends and not stored.problem:
                self._working_at = time.monotonic()
            elif time.monotonic() - self._working_at > _PATIENCE_SECONDS:
                cause = (stored.problem or "no mapper is running").rstrip(".")
                raise UnavailableError(
                    f"The topic {name} is not being read: {cause}. "
                    "Without `wait`, a re-mine covers what has been read."
                )
            return False
        return True


def _ends_of(settings: Settings, name: str) -> Ends | None:
    """Nothing waits for a transaction that stays open, or for an empty partition."""
    with closing(Topic(settings, name)) as topic:
        try:
            topic_id, ends = topic.describe().id, topic.end_offsets()
        except MissingTopicError:
            return None
        readable, oldest = topic.readable_offsets(), topic.oldest_offsets()
        if any(readable.get(number, 0) < end for number, end in ends.items()):
            time.sleep(_COMMIT_SECONDS)
            readable = topic.readable_offsets()
    return Ends(topic_id, {n: end for n, end in readable.items() if end > oldest.get(n, 0)})
