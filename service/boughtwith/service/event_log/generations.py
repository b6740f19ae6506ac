"""One run of offsets over all the logs that a namespace has ever read.

A recreated topic, another topic, or a move between Kafka and the Redis Stream starts a new
generation. Its offsets start above the last one's, so an old offset can't pass for a new one.
"""

import logging
from collections.abc import Callable, Sequence
from functools import cache

from pydantic_core import from_json, to_json

from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.domain.progress import GENERATION_OFFSETS, generation_start
from boughtwith.service.event_log.interface import Batch, Description, Source
from boughtwith.service.store.connection import Store
from boughtwith.service.store.partitions import read_progress

logger = logging.getLogger(__name__)

EndsOf = Callable[[str], dict[int, int]]
"""Asks an earlier log, by its id, for its end offsets."""

# Only a reader begins a generation. Others are told the one that it will begin.
# The stored field for the generation is named `era`.
_GENERATION = """#!lua flags=allow-oom
local id, generation = unpack(redis.call('HMGET', KEYS[1], 'id', 'era'))
generation = tonumber(generation or 0) + (id and id ~= ARGV[1] and 1 or 0)
if not ARGV[2] then
  if id and id ~= ARGV[1] then redis.call('HSET', KEYS[1], 'id:' .. generation - 1, id) end
  redis.call('HSET', KEYS[1], 'id', ARGV[1], 'era', generation)
elseif id == ARGV[1] then
  redis.call('HSET', KEYS[1], 'ends:' .. generation, ARGV[2])
end
return generation
"""


class GenerationLog:
    def __init__(self, source: Source, store: Store, ends_of: EndsOf) -> None:
        self._source, self._store, self._ends_of = source, store, ends_of
        self.fills_redis = source.fills_redis

    def append(self, events: Sequence[tuple[str, bytes]]) -> None:
        self._source.append(events)

    def end_offsets(self) -> dict[int, int]:
        """The offsets are also stored, since a deleted topic can't say how much it held."""
        log_id = self._source.describe().id
        ends = self._source.end_offsets()
        _refuse_if_replaced(self._source, log_id)
        generation: int = self._store.run(
            _GENERATION, [self._store.keys.log_state], log_id, to_json(ends)
        )
        return {partition: generation * GENERATION_OFFSETS + end for partition, end in ends.items()}

    def is_compacted(self) -> bool:
        return self._source.is_compacted()

    def reader(self, claim: Callable[[int], int | None]) -> "GenerationReader":
        return GenerationReader(self._source, self._store, claim, self._ends_of)

    def close(self) -> None:
        self._source.close()


class GenerationReader:
    """Whoever holds partition 0 also holds those that only an earlier log had.

    They give no records, but their loss is reported and their carts time out.
    """

    def __init__(
        self, source: Source, store: Store, claim: Callable[[int], int | None], ends_of: EndsOf
    ) -> None:
        self._source, self._store, self._claim = source, store, claim
        self._ends_of = cache(ends_of)
        self._id = source.describe().id
        self._start = 0
        self._lost: dict[int, int] = {}
        self._vanished: dict[int, int] = {}
        self._reader = source.reader(self._claim_in_source)

    def poll(self) -> list[Batch]:
        batches = self._reader.poll()
        # We check afterwards, since a fetch doesn't say which topic of that name it came from.
        count = _refuse_if_replaced(self._source, self._id).partitions
        router = self._source.router(count)
        batches = [batch._replace(needs_keys=count > 1, router=router) for batch in batches]
        if not any(batch.partition == 0 for batch in batches):
            self._vanished = {}
        batches += [Batch(number, [], at, caught_up=True) for number, at in self._vanished.items()]
        return list(map(self._in_generation, batches))

    def acknowledge(self, partition: int, next_offset: int) -> None:
        if partition not in self._vanished:
            self._reader.acknowledge(partition, next_offset - self._start)

    def close(self) -> None:
        self._reader.close()

    def _claim_in_source(self, partition: int) -> int | None:
        _refuse_if_replaced(self._source, self._id)
        self._start = GENERATION_OFFSETS * self._store.run(
            _GENERATION, [self._store.keys.log_state], self._id
        )
        if partition == 0:
            stored = read_progress(self._store)
            count = self._source.describe().partitions
            self._vanished = {
                number: self._resume_at(number) or 0
                for number, progress in stored.items()
                if number >= count and progress.next_offset is not None
            }
        return self._resume_at(partition)

    def _resume_at(self, partition: int) -> int | None:
        self._lost.pop(partition, None)
        if (stored := self._claim(partition)) is None:
            return None
        if generation_start(stored) == self._start:
            return stored - self._start
        generation, offset = divmod(stored, GENERATION_OFFSETS)
        fields = f"id:{generation}", f"ends:{generation}"
        old_id, noted = self._store.call("HMGET", self._store.keys.log_state, *fields)
        end = self._ends_of(old_id.decode()).get(partition) if old_id else None
        if end == offset:
            logger.info("Partition %d: the log was replaced, with nothing unread", partition)
        else:
            end = end or from_json(noted or "{}").get(str(partition), 0)
            self._lost[partition] = max(0, end - offset)
        return None

    def _in_generation(self, batch: Batch) -> Batch:
        if (lost := self._lost.pop(batch.partition, None)) is not None:
            batch = batch._replace(missed=batch.missed + lost, replaced=True)
        return batch._replace(next_offset=self._start + batch.next_offset)


def _refuse_if_replaced(source: Source, log_id: str) -> Description:
    if (description := source.describe()).id != log_id:
        raise UnavailableError("The Kafka topic has just been recreated")
    return description
