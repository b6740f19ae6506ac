"""How far each mapped topic has been read, its dead letters, and what holds it up."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from boughtwith.service.domain import limits
from boughtwith.service.domain.progress import DeadLetter, MappedProgress
from boughtwith.service.store.connection import Store

_NOTE_MS = 30_000
"""A mapper renews its notes every second, or after each attempt to reach Kafka."""

_CLAIM = """#!lua flags=allow-oom
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return {redis.call('HGET', KEYS[2], ARGV[1]) or '{}', redis.call('GET', KEYS[3]) or '0'}
"""
# The owner's token changes with each write, so a Redis that has lost one refuses the next.
_WRITE = """#!lua flags=allow-oom
local owners, progress, dead_letters = unpack(KEYS)
if redis.call('HGET', owners, ARGV[1]) ~= ARGV[2] then return redis.error_reply('FENCED topic') end
if #ARGV > 5 then
  redis.call('LPUSH', dead_letters, unpack(ARGV, 6))
  redis.call('LTRIM', dead_letters, 0, ARGV[5] - 1)
end
redis.call('HSET', progress, ARGV[1], ARGV[4])
redis.call('HSET', owners, ARGV[1], ARGV[3])
"""
_REREAD = """#!lua flags=allow-oom
redis.call('DEL', KEYS[2], KEYS[3], KEYS[4], KEYS[5])
redis.call('INCR', KEYS[1])
"""


class Ends(NamedTuple):
    topic_id: str
    offsets: dict[int, int]


_ENDS, _PROGRESS = TypeAdapter(Ends), TypeAdapter(MappedProgress)
_LETTER = TypeAdapter(tuple[int, DeadLetter])


class StoredTopic(NamedTuple):
    progress: dict[int, MappedProgress]
    ends: Ends | None
    """None if no mapper has reached the topic lately."""
    problem: str | None

    def unread(self, ends: Ends) -> int:
        read = {
            number: progress.next_offset or 0
            for number, progress in self.progress.items()
            if progress.topic_id == ends.topic_id
        }
        return sum(max(0, end - read.get(number, 0)) for number, end in ends.offsets.items())


class OwnedOffsets:
    """Making one takes the partition over: the previous owner's writes are refused from then on."""

    def __init__(self, store: Store, topic: str, number: int) -> None:
        self._store, self._keys, self._number = store, store.keys.topic(topic), number
        self._token = secrets.token_hex(16)
        keys = [self._keys.owners, self._keys.progress, self._keys.rereads]
        progress, rereads = store.run(_CLAIM, keys, number, self._token)
        self.progress, self.rereads = _PROGRESS.validate_json(progress), int(rereads)

    def write(self, progress: MappedProgress, letters: Sequence[DeadLetter]) -> None:
        """The write is atomic. After a failure, claim the partition again."""
        token, self._token = self._token, secrets.token_hex(16)
        self._store.run(
            _WRITE,
            [self._keys.owners, self._keys.progress, self._keys.dead_letters],
            self._number,
            token,
            self._token,
            _PROGRESS.dump_json(progress),
            limits.DEAD_LETTERS,
            *(_LETTER.dump_json((self._number, letter)) for letter in letters),
        )


def reread(store: Store, topic: str) -> None:
    """Every mapper loses its place, and starts from the topic's oldest record."""
    keys = store.keys.topic(topic)
    cleared = keys.owners, keys.progress, keys.dead_letters, keys.truncations
    store.run(_REREAD, [keys.rereads, *cleared])


def note_ends(store: Store, topic: str, topic_id: str, offsets: dict[int, int]) -> None:
    ends = _ENDS.dump_json(Ends(topic_id, offsets))
    store.call_when_full("SET", store.keys.topic(topic).ends, ends, "PX", _NOTE_MS)


def note_problem(store: Store, topic: str, cause: str | None) -> None:
    key = store.keys.topic(topic).problem
    if cause:
        store.call_when_full("SET", key, cause, "PX", _NOTE_MS)
    else:
        store.call("DEL", key)


def read_topic(store: Store, topic: str) -> StoredTopic:
    keys = store.keys.topic(topic)
    ends, problem = store.call("GET", keys.ends), store.call("GET", keys.problem)
    return StoredTopic(
        {int(n): _PROGRESS.validate_json(stored) for n, stored in store.scan_hash(keys.progress)},
        _ENDS.validate_json(ends) if ends else None,
        problem.decode() if problem else None,
    )


def read_topic_letters(store: Store, topic: str) -> list[tuple[int, DeadLetter]]:
    """Newest first, each with its partition."""
    stored = store.call("LRANGE", store.keys.topic(topic).dead_letters, 0, -1)
    return list(map(_LETTER.validate_json, stored))
