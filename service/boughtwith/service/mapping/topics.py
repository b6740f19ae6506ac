"""Which topics are mapped."""

from functools import cache
from pathlib import Path

from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.mapping.file import load_mapping
from boughtwith.service.settings import Settings, variable


def mapped_topics(settings: Settings) -> list[str]:
    """Those that the mapping file named when this process first read it."""
    topics = _topics_in(settings.kafka_mapping) if settings.kafka_mapping else []
    if topics and not settings.kafka_brokers:
        raise SettingsError(f"The mapping names topics, so set {variable('kafka_brokers')}.")
    return topics


@cache
def _topics_in(mapping: Path) -> list[str]:
    return list(dict.fromkeys(source.topic for source in load_mapping(mapping) if source.topic))
