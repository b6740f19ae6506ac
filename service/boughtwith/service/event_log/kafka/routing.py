"""Which partition a cart's events go to. Adding partitions to the topic doesn't change it."""

import struct

from boughtwith.service.domain.errors import PermanentError
from boughtwith.service.settings import Settings, variable
from boughtwith.service.store.connection import Store

# A topic that was recreated may have fewer partitions than were agreed on.
_AGREE = """#!lua flags=allow-oom
local wanted = tonumber(ARGV[2]) or redis.call('HGET', KEYS[1], ARGV[1]) or ARGV[4]
local agreed = math.min(wanted, ARGV[3])
redis.call('HSET', KEYS[1], ARGV[1], agreed)
return agreed
"""


class Routing:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._width = 0

    def agree(self, partitions: int) -> None:
        """Settle how many of the topic's partitions to use: as many as the first role found."""
        topic, chosen = self._settings.kafka_topic, self._settings.kafka_routed_partitions
        if chosen and chosen > partitions:
            raise PermanentError(
                f"{variable('kafka_routed_partitions')} is {chosen}, "
                f"but the Kafka topic {topic} has {partitions} partitions"
            )
        if 0 < self._width <= partitions:
            return  # Reconnecting to Kafka must not need Redis.
        self._settle(chosen, partitions)

    def is_narrower(self, partitions: int) -> bool:
        """For a reader, which follows the senders to added partitions without a restart."""
        self.agree(partitions)
        if self._width < partitions:
            self._settle(None, partitions)
        return self._width < partitions

    def _settle(self, chosen: int | None, partitions: int) -> None:
        keys, field = [self._store.keys.log_state], f"routed:{self._settings.kafka_topic}"
        known = self._width or partitions  # Redis may have lost it.
        self._width = self._store.run(_AGREE, keys, field, chosen or "", partitions, known)

    def partition_of(self, key: bytes) -> int:
        """As Kafka's default partitioner has it, so that plain producers agree until a resize."""
        return (murmur2(key) & 0x7FFFFFFF) % self._width


def murmur2(data: bytes) -> int:
    """kafka-python's own goes byte by byte, and takes longer than validating the event."""
    factor, mask = 0x5BD1E995, 0xFFFFFFFF
    words, rest = divmod(len(data), 4)
    hashed = 0x9747B28C ^ len(data)
    for word in struct.unpack_from(f"<{words}I", data):
        mixed = word * factor & mask
        hashed = (hashed * factor ^ (mixed ^ mixed >> 24) * factor) & mask
    if rest:
        hashed = (hashed ^ int.from_bytes(data[-rest:], "little")) * factor & mask
    hashed = (hashed ^ hashed >> 13) * factor & mask
    return hashed ^ hashed >> 15
