"""How the mapped topics are getting on."""

from functools import cache
from pathlib import Path

from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.mapping.file import load_mapping
from boughtwith.service.settings import Settings, variable
from boughtwith.service.status.models import TopicStatus
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_topics import read_topic

COUNTS = ("mapped", "passed_over", "rejected", "missed", "unjoined")


def mapped_topics(settings: Settings) -> list[str]:
    """Those that the mapping file named when this process first read it."""
    topics = _topics_in(settings.kafka_mapping) if settings.kafka_mapping else []
    if topics and not settings.kafka_brokers:
        raise SettingsError(f"The mapping names topics, so set {variable('kafka_brokers')}.")
    return topics


def topic_status(store: Store, name: str) -> TopicStatus:
    stored = read_topic(store, name)
    partitions = stored.progress.values()
    return TopicStatus(
        topic=name,
        state="paused" if stored.problem else "reading" if stored.ends else "stopped",
        cause=stored.problem,
        partitions=len(stored.ends.offsets) if stored.ends else None,
        lag=stored.unread(stored.ends) if stored.ends else None,
        **{count: sum(getattr(one, count) for one in partitions) for count in COUNTS},
    )


@cache
def _topics_in(mapping: Path) -> list[str]:
    return list(dict.fromkeys(source.topic for source in load_mapping(mapping) if source.topic))
