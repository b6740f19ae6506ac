"""The tests, the answers and checkouts that wait to be joined, the joiner's state, and results.

A test is known by the millisecond at which it began.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from boughtwith.service.domain import limits
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.partitions import partition_numbers

REPORT_SECONDS = 5
"""A worker says this often which share it holds out."""
_SILENT_SECONDS = 4 * REPORT_SECONDS
_PAGE = 20

_BEGIN_TEST = """
local state, tests = unpack(KEYS)
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local test, share, heard = unpack(redis.call('HMGET', state, 'test', 'share', 'heard'))
local function begin(new_share)
  test, share = math.max(now, (test or 0) + 1), new_share
  redis.call('HSET', state, 'test', test, 'share', share)
  redis.call('HSET', tests, test, share)
end
"""
# In a rolling restart, the old workers go on with their own test. Only a new worker begins one,
# or an old one that has outlived all those of the running test.
_REPORT = f"""#!lua flags=allow-oom{_BEGIN_TEST}
local its_share, its_test, dropped, silence = unpack(ARGV)
if share ~= its_share and (its_test == '0' or now - (heard or 0) > tonumber(silence)) then
  begin(its_share)
end
if share == its_share then
  its_test = test
  if now - (heard or 0) > 1000 then redis.call('HSET', state, 'heard', now) end
end
if dropped ~= '0' then
  redis.call('HINCRBY', state, 'dropped', dropped)
  redis.call('HINCRBY', state, 'dropped:' .. string.format('%d', its_test), dropped)
end
return tonumber(its_test)
"""
_RENEW_TEST = f"{_BEGIN_TEST}if test == ARGV[1] then begin(share) end"
# The batch's own size must not decide, since held-out carts' records are smaller.
_ADD = """#!lua
local state, answers, recording = unpack(KEYS)
if tonumber(redis.call('HGET', state, 'waiting') or 0) >= tonumber(ARGV[3]) then return 0 end
redis.call('XADD', answers, '*', ARGV[1], ARGV[2])
redis.call('HINCRBY', state, 'waiting', #ARGV[2])
redis.call('SET', recording, 1, 'EX', ARGV[4])
return 1
"""
_SAVE = """
local state, tests, answers, draft, saved = unpack(KEYS)
if redis.call('LLEN', draft) ~= tonumber(ARGV[1]) then return redis.error_reply('FENCED draft') end
redis.call('UNLINK', saved)
redis.call('RENAME', draft, saved)
redis.call('XTRIM', answers, 'MINID', ARGV[2])
local waiting = 0
for _, entry in ipairs(redis.call('XRANGE', answers, '-', '+')) do
  waiting = waiting + #entry[2][2]
end
redis.call('HSET', state, 'waiting', waiting)
for at = 3, #ARGV do
  redis.call('HDEL', tests, ARGV[at])
  redis.call('HDEL', state, 'dropped:' .. ARGV[at])
end
"""
_PUBLISH = """
local state, results = unpack(KEYS)
redis.call('HSET', state, 'evicted', ARGV[2])
for at = 3, #ARGV, 2 do redis.call('HSET', results, ARGV[at], ARGV[at + 1]) end
local tests = redis.call('HKEYS', results)
table.sort(tests)
for at = 1, #tests - ARGV[1] do redis.call('HDEL', results, tests[at]) end
"""


class Test(NamedTuple):
    started: int
    ended: int | None
    holdout: float
    dropped: int


class RecordCounts(NamedTuple):
    dropped: int
    evicted: int
    waiting_bytes: int


def report_share(store: Store, holdout: float, test: int, dropped: int) -> int:
    """Gives the test that the worker's answers belong to. A new worker's `test` is 0."""
    keys = [store.keys.proof.state, store.keys.proof.tests]
    return int(store.run(_REPORT, keys, float(holdout), test, dropped, _SILENT_SECONDS * 1000))


def add_answers(store: Store, test: int, batch: bytes) -> bool:
    """Says whether there was room."""
    keys = store.keys.proof.state, store.keys.proof.answers, store.keys.proof.recording
    lasts = limits.ENDED_TEST_DAYS * 86_400
    return bool(store.run(_ADD, keys, test, batch, limits.WAITING_ANSWER_BYTES, lasts))


def is_recording(store: Store) -> bool:
    """Whether any cart has been recorded of late."""
    return bool(store.call("EXISTS", store.keys.proof.recording))


def mark_synthetic(store: Store) -> None:
    store.call("HSET", store.keys.proof.state, "synthetic", 1)


def is_synthetic(store: Store) -> bool:
    """Whether these are the demo's data."""
    return bool(store.call("HEXISTS", store.keys.proof.state, "synthetic"))


def read_tests(store: Store) -> list[Test]:
    """Those whose results may still change, oldest first."""
    shares = {int(test): float(share) for test, share in store.scan_hash(store.keys.proof.tests)}
    state, starts = dict(store.scan_hash(store.keys.proof.state)), sorted(shares)
    return [
        Test(start, end, shares[start], int(state.get(b"dropped:%d" % start, 0)))
        for start, end in zip(starts, [*starts[1:], None], strict=False)
    ]


def read_results(store: Store) -> dict[int, bytes]:
    """Of the tests that have a cart, as JSON."""
    return {int(test): result for test, result in store.scan_hash(store.keys.proof.results)}


def count_records(store: Store) -> RecordCounts:
    counts = store.call("HMGET", store.keys.proof.state, "dropped", "evicted", "waiting")
    return RecordCounts(*(int(count or 0) for count in counts))


class OwnedProof:
    """What is read stays in its stream until a saved state covers it, so a kill loses nothing."""

    def __init__(self, store: Store, lease: Lease) -> None:
        self._store, self._lease, self._keys = store, lease, store.keys.proof
        self._unread: dict[str, str] = {}
        """For each stream, the lowest id that has not been read."""
        self._behind: set[str] = set()
        self.unsaved_bytes = 0

    @property
    def is_caught_up(self) -> bool:
        return not self._behind

    def saved(self) -> Iterator[bytes]:
        for number in range(self._store.call("LLEN", self._keys.saved)):
            yield self._store.call("LINDEX", self._keys.saved, number)

    def new_answers(self) -> list[tuple[int, bytes]]:
        """Some batches, each with its test."""
        return [(int(test), batch) for test, batch in self._read(self._keys.answers)]

    def new_sales(self) -> list[bytes]:
        return [chunk for key in self._sales_streams() for _, chunk in self._read(key)]

    def drop_sales(self, older_than_seconds: float) -> None:
        oldest = int((time.time() - older_than_seconds) * 1000)
        for key in self._sales_streams():
            self._store.call_when_full("XTRIM", key, "MINID", oldest)

    def renew_test(self, test: int) -> None:
        """End it, and begin another with the same share."""
        self._lease.run(_RENEW_TEST, [self._keys.state, self._keys.tests], test, when_full=True)

    def publish(self, results: Mapping[int, str], evicted: int) -> None:
        keys, pairs = [self._keys.state, self._keys.results], chain.from_iterable(results.items())
        self._lease.run(_PUBLISH, keys, limits.KEPT_TESTS, evicted, *pairs, when_full=True)

    def save(self, pieces: Iterable[bytes], finished: Collection[int]) -> None:
        """In pieces, so that no write holds Redis up. They replace the last state at one stroke."""
        keys, count = self._keys, 0
        self._lease.call("UNLINK", keys.draft, when_full=True)
        for piece in pieces:
            self._lease.call("RPUSH", keys.draft, piece, when_full=True)
            count += 1
        self._lease.run(
            _SAVE,
            [keys.state, keys.tests, keys.answers, keys.draft, keys.saved],
            *(count, self._unread.get(keys.answers, "0"), *finished),
            when_full=True,
        )
        for key in self._sales_streams():
            self._store.call_when_full("XTRIM", key, "MINID", self._unread.get(key, "0"))
        self.unsaved_bytes = 0

    def _sales_streams(self) -> list[str]:
        return [self._store.keys.partition(n).sales for n in partition_numbers(self._store)]

    def _read(self, key: str) -> list[list[bytes]]:
        entries = self._store.call("XRANGE", key, self._unread.get(key, "0"), "+", "COUNT", _PAGE)
        for stream_id, (_, value) in entries:
            milliseconds, sequence = map(int, stream_id.split(b"-"))
            self._unread[key] = f"{milliseconds}-{sequence + 1}"
            self.unsaved_bytes += len(value)
        (self._behind.add if len(entries) == _PAGE else self._behind.discard)(key)
        return [fields for _, fields in entries]
