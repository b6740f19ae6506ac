"""The event log as a Redis Stream with one partition.

An entry holds the events of one append, and its id is the offset after its last event.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import FencedError, UnavailableError
from boughtwith.service.event_log.interface import Batch, Description, Record
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease

STREAM_ID = "stream"
_PARTITION = 0
_WAIT_MS = 500
_BATCH_EVENTS = 10_000

_APPEND = """#!lua
if tonumber(redis.call('HGET', KEYS[2], 'bytes') or 0) > tonumber(ARGV[4]) then return end
redis.call('XLEN', KEYS[1]) -- A key of another type must fail before anything is counted.
redis.call('HINCRBY', KEYS[2], 'bytes', #ARGV[3])
redis.call('HINCRBY', KEYS[2], 'end', ARGV[1])
local id = redis.call('HGET', KEYS[2], 'end') .. '-0'
return redis.call('XADD', KEYS[1], id, 'at', ARGV[2], 'events', ARGV[3])
"""
_TRIM = """#!lua flags=allow-oom
for _, entry in ipairs(redis.call('XRANGE', KEYS[1], '-', ARGV[1] .. '-0')) do
  redis.call('HINCRBY', KEYS[2], 'bytes', -#entry[2][4])
end
redis.call('XTRIM', KEYS[1], 'MINID', ARGV[1] .. '-1')
redis.call('HSET', KEYS[2], 'start', ARGV[1])
"""


class StreamLog:
    fills_redis = True

    def __init__(self, store: Store) -> None:
        self._store = store

    def append(self, events: Sequence[tuple[str, bytes]]) -> None:
        if not events:
            return
        keys = [self._store.keys.log_entries, self._store.keys.log_state]
        lines = b"\n".join([value for _, value in events])
        now_ms = int(time.time() * 1000)
        if not self._store.run(_APPEND, keys, len(events), now_ms, lines, limits.BACKLOG_BYTES):
            raise UnavailableError("The event log is full until the consumer catches up.")

    def describe(self) -> Description:
        return Description(STREAM_ID, partitions=1)

    def end_offsets(self) -> dict[int, int]:
        end = self._store.call("HGET", self._store.keys.log_state, "end")
        return {_PARTITION: int(end)} if end else {}

    def router(self, partitions: int) -> None:
        return None

    def is_compacted(self) -> bool:
        return False

    def reader(self, claim: Callable[[int], int | None]) -> "StreamReader":
        return StreamReader(self._store, claim)

    def close(self) -> None:
        """The connection belongs to the store."""


class StreamReader:
    """Reads while it holds the lease. Other copies stand by."""

    def __init__(self, store: Store, claim: Callable[[int], int | None]) -> None:
        self._store, self._claim = store, claim
        self._lease: Lease | None = None
        self._offset = 0

    def poll(self) -> list[Batch]:
        if self._lease is None:
            self._lease = Lease.take(self._store, self._store.keys.log_lease)
            if self._lease is None:
                time.sleep(_WAIT_MS / 1000)
                return []
            start = self._store.call("HGET", self._store.keys.log_state, "start")
            claimed = self._claim(_PARTITION)
            self._offset = int(start or 0) if claimed is None else claimed
        self._lease.check()
        key = self._store.keys.log_entries
        reply = self._store.call(
            "XREAD", "COUNT", 1, "BLOCK", _WAIT_MS, "STREAMS", key, f"{self._offset}-0"
        )
        if not reply:
            return [Batch(_PARTITION, [], self._offset, caught_up=True)]
        # Ids are offsets, so a range of ids bounds the batch however large its entries are.
        first_id = (entries := reply[0][1])[0][0]
        entries += self._store.call("XRANGE", key, b"(" + first_id, self._offset + _BATCH_EVENTS)
        records: list[Record] = []
        start = self._offset
        for entry_id, (_, at, _, lines) in entries:
            values = lines.split(b"\n")
            self._offset, sent_at = int(entry_id.partition(b"-")[0]), int(at)
            numbered = enumerate(values, self._offset - len(values))
            records += [Record(offset, sent_at, value) for offset, value in numbered]
        missed = self._offset - start - len(records)
        return [Batch(_PARTITION, records, self._offset, caught_up=False, missed=missed)]

    def acknowledge(self, partition: int, next_offset: int) -> None:
        keys = [self._store.keys.log_entries, self._store.keys.log_state]
        with suppress(UnavailableError, FencedError):
            self._store.run(_TRIM, keys, next_offset)

    def close(self) -> None:
        if self._lease:
            self._lease.release()
