"""Each partition's progress, carts and dead letters, written together with its baskets."""

import secrets
from itertools import chain

from pydantic import TypeAdapter

from boughtwith.service.domain import limits
from boughtwith.service.domain.progress import Changes, DeadLetter, Progress, generation_start
from boughtwith.service.store.connection import Store

_PROGRESS = TypeAdapter(Progress)
_DEAD_LETTER = TypeAdapter(DeadLetter)

_CLAIM = """#!lua flags=allow-oom
redis.call('HSET', KEYS[1], 'owner', ARGV[1], 'writes', 0)
return redis.call('HGET', KEYS[1], 'progress')
"""

# Writes are numbered. A repeat after a lost reply does nothing, and a Redis that has come back
# without an earlier write refuses the later ones.
_WRITE = """
local state, carts, baskets, dead_letters, forgotten, sales = unpack(KEYS)
local owner, writes = unpack(redis.call('HMGET', state, 'owner', 'writes'))
if owner == ARGV[1] and writes == ARGV[2] then return end
if owner ~= ARGV[1] or tonumber(writes) + 1 ~= tonumber(ARGV[2]) then
  return redis.error_reply('FENCED partition')
end
-- A key of another type must fail before the first write, since an error undoes none.
redis.call('HLEN', carts)
redis.call('LLEN', dead_letters)
redis.call('SCARD', forgotten)
redis.call('XLEN', sales)
local at = 11
local function send(command, key, count)
  for first = at, at + count - 1, 2000 do
    redis.call(command, key, unpack(ARGV, first, math.min(first + 1999, at + count - 1)))
  end
  at = at + count
end
if ARGV[4] ~= '' then redis.call('XADD', baskets, '*', 'chunk', ARGV[4]) end
if ARGV[10] ~= '' then redis.call('XADD', sales, '*', 'chunk', ARGV[10]) end
send('HSET', carts, ARGV[6])
send('HDEL', carts, ARGV[7])
send('LPUSH', dead_letters, ARGV[8])
send('SADD', forgotten, ARGV[9])
redis.call('LTRIM', dead_letters, 0, ARGV[5] - 1)
redis.call('HSET', state, 'writes', ARGV[2], 'progress', ARGV[3])
"""


class OwnedPartition:
    """Making one takes the partition over: the previous owner's writes are refused from then on."""

    def __init__(self, store: Store, number: int, *, when_full: bool = False) -> None:
        self._script = ("#!lua flags=allow-oom" if when_full else "#!lua") + _WRITE
        self._store, self._keys = store, store.keys.partition(number)
        self._token = secrets.token_hex(16)
        self._writes = 0
        store.call_when_full("SADD", store.keys.partitions, number)
        self.claimed_progress = _parse_progress(store.run(_CLAIM, [self._keys.state], self._token))

    def read_carts(self) -> dict[str, bytes]:
        return {name.decode(): cart for name, cart in self._store.scan_hash(self._keys.carts)}

    def write(self, progress: Progress, changes: Changes) -> None:
        """The write is atomic. After a failure, repeat it with the same arguments."""
        self._store.run(
            self._script,
            self._keys,
            self._token,
            self._writes + 1,
            _PROGRESS.dump_json(progress),
            changes.chunk or b"",
            limits.DEAD_LETTERS,
            2 * len(changes.carts),
            len(changes.finished_carts),
            len(changes.dead_letters),
            len(changes.forgotten),
            changes.sales or b"",
            *chain.from_iterable(changes.carts.items()),
            *changes.finished_carts,
            *map(_DEAD_LETTER.dump_json, changes.dead_letters),
            *changes.forgotten,
        )
        self._writes += 1


def partition_numbers(store: Store) -> list[int]:
    return sorted(map(int, store.call("SMEMBERS", store.keys.partitions)))


def read_progress(store: Store) -> dict[int, Progress]:
    return {
        number: _parse_progress(store.call("HGET", store.keys.partition(number).state, "progress"))
        for number in partition_numbers(store)
    }


def carts_among(store: Store, partition: int, ids: list[bytes]) -> list[bytes]:
    """Those that the partition holds. Of a closed cart it has only a time."""
    stored = store.call("HMGET", store.keys.partition(partition).carts, *ids) if ids else []
    return [name for name, cart in zip(ids, stored, strict=True) if cart and cart.startswith(b"[")]


def unread(progress: dict[int, Progress], end_offsets: dict[int, int]) -> int:
    """How many offsets before the given ends have not been stored yet.

    Those of a log that has since been replaced never will be, and don't count.
    """
    stored = {number: partition.next_offset or 0 for number, partition in progress.items()}
    current = generation_start(max(stored.values(), default=0))
    return sum(
        max(0, end - max(stored.get(number, 0), generation_start(end)))
        for number, end in end_offsets.items()
        if end >= current
    )


def read_dead_letters(store: Store) -> list[tuple[int, DeadLetter]]:
    """Newest first, each with its partition."""
    letters = [
        (number, _DEAD_LETTER.validate_json(stored))
        for number in partition_numbers(store)
        for stored in store.call("LRANGE", store.keys.partition(number).dead_letters, 0, -1)
    ]
    return sorted(letters, key=lambda pair: pair[1].at, reverse=True)


def _parse_progress(stored: bytes | None) -> Progress:
    return _PROGRESS.validate_json(stored) if stored else Progress()
