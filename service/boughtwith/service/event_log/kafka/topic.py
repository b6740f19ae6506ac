"""A topic's id and offsets. Our own is also created when missing, and checked for compaction."""

import logging
import time
from contextlib import suppress
from typing import Any

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType

from boughtwith.service.domain.errors import PermanentError, SettingsError, UnavailableError
from boughtwith.service.event_log.interface import Description
from boughtwith.service.event_log.kafka.clients import SharedClient, connect, reply_ms
from boughtwith.service.event_log.kafka.upgrade import refuse_to_switch_topic
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store

logger = logging.getLogger(__name__)

NEW_TOPIC_PARTITIONS = 4
POLICY_SECONDS = 5
"""How soon a change of the topic's clean-up policy is noticed."""
_POLICY = "cleanup.policy"


class MissingTopicError(UnavailableError):
    """The topic may yet be created, though not by us."""


class Topic:
    """Anyone's topic, which we only read.

    It has its own connection, so that a question never queues behind a reader's waiting fetch.
    """

    def __init__(self, settings: Settings, name: str) -> None:
        self.name, self._settings = name, settings
        self._admin = SharedClient(settings, self._open_admin)

    def describe(self) -> Description:
        with self._admin.use() as admin:
            return self._describe(admin)

    def oldest_offsets(self) -> dict[int, int]:
        return self._offsets(OffsetSpec.EARLIEST, IsolationLevel.READ_UNCOMMITTED)

    def end_offsets(self) -> dict[int, int]:
        """The high watermarks."""
        return self._offsets(OffsetSpec.LATEST, IsolationLevel.READ_UNCOMMITTED)

    def readable_offsets(self) -> dict[int, int]:
        """Where the first open transaction starts, or else the end."""
        return self._offsets(OffsetSpec.LATEST, IsolationLevel.READ_COMMITTED)

    def is_compacted(self) -> bool | None:
        """Only in our own topic is compaction a loss."""
        return False

    def close(self) -> None:
        self._admin.close()

    def _open_admin(self) -> Any:
        return connect(KafkaAdminClient, self._settings)

    def _create(self, admin: Any) -> None:
        raise MissingTopicError(f"The Kafka topic {self.name} does not exist")

    def _offsets(self, spec: Any, isolation: Any) -> dict[int, int]:
        with self._admin.use() as admin:
            numbers = range(self._describe(admin).partitions)
            wanted = {TopicPartition(self.name, number): spec for number in numbers}
            found = admin.list_partition_offsets(wanted, isolation)
        return {partition.partition: answer.offset for partition, answer in found.items()}

    def _describe(self, admin: Any) -> Description:
        [topic] = admin.describe_topics([self.name])
        if topic["error_code"] == errors.UnknownTopicOrPartitionError.errno:
            self._create(admin)
            [topic] = admin.describe_topics([self.name])
        if topic["error_code"]:
            raise errors.for_code(topic["error_code"])(f"topic {self.name}")
        return Description(f"{self.name}:{topic.get('topic_id')}", len(topic["partitions"]))


class OwnTopic(Topic):
    def __init__(self, settings: Settings, store: Store) -> None:
        super().__init__(settings, settings.kafka_topic)
        self._store = store
        self._may_be_used = False
        self._is_compacted: bool | None = False
        self._ask_policy_at = 0.0

    def is_compacted(self) -> bool | None:
        """None if the broker won't say."""
        if time.monotonic() >= self._ask_policy_at:
            policy = self._read_policy()
            is_compacted = None if policy is None else "compact" in policy
            if is_compacted and not self._is_compacted:
                logger.error("The Kafka topic %s is compacted. Set %s=delete.", self.name, _POLICY)
            elif is_compacted is None and self._is_compacted is not None:
                message = "Kafka allows no DescribeConfigs. Check yourself that %s has %s=delete."
                logger.warning(message, self.name, _POLICY)
            self._is_compacted = is_compacted
            self._ask_policy_at = time.monotonic() + POLICY_SECONDS
        return self._is_compacted

    def _open_admin(self) -> Any:
        if not self._may_be_used:  # We check once, so that reconnecting needs no Redis.
            try:
                refuse_to_switch_topic(self._settings, self._store)
            except SettingsError as error:
                raise PermanentError(str(error)) from None
            self._may_be_used = True
        return super()._open_admin()

    def _read_policy(self) -> str | None:
        wanted = ConfigResource(ConfigResourceType.TOPIC, self.name, {_POLICY: None})
        with self._admin.use() as admin:
            self._describe(admin)
            try:
                found = admin.describe_configs([wanted], config_filter="all")
            except errors.IncompatibleBrokerVersion:  # Not all that speak Kafka have this call.
                return None
        policy: str | None = found["topic"][self.name].get(_POLICY, {}).get("value")
        return policy

    def _create(self, admin: Any) -> None:
        new = {"num_partitions": NEW_TOPIC_PARTITIONS, "configs": {_POLICY: "delete"}}
        with suppress(errors.TopicAlreadyExistsError):  # another copy was first
            admin.create_topics({self.name: new})
        admin.wait_for_topics([self.name], reply_ms(self._settings))
