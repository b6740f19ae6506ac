"""Reading and replacing the stored chunks of baskets."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from boughtwith.service.store.connection import Store
from boughtwith.service.store.partitions import partition_numbers

Place = tuple[int, int]
"""A chunk's partition and entry."""

_SEQUENCES = 2**20

# New chunks go at the stream's end, so a reader that is part-way through misses nothing.
_REPLACE = """#!lua flags=allow-oom
local first_entry = ARGV[1] + 2
if #redis.call('XRANGE', KEYS[1], ARGV[first_entry], ARGV[first_entry]) == 0 then return end
for at = 2, first_entry - 1 do redis.call('XADD', KEYS[1], '*', 'chunk', ARGV[at]) end
for at = first_entry, #ARGV do redis.call('XDEL', KEYS[1], ARGV[at]) end
"""
# Deleted orders are counted as their chunk goes, so neither a kill nor a repeat miscounts them.
_DELETE = """#!lua flags=allow-oom
for at = 1, #ARGV, 2 do
  if redis.call('XDEL', KEYS[1], ARGV[at]) == 1 then
    redis.call('HINCRBY', KEYS[2], 'deleted_orders', ARGV[at + 1])
  end
end
"""
_SIZES = """#!lua flags=no-writes
local entries = redis.call('XRANGE', KEYS[1], '(' .. ARGV[1], '+', 'COUNT', 20)
for _, entry in ipairs(entries) do entry[2] = #entry[2][2] end
return entries
"""


class Chunk(NamedTuple):
    partition: int
    entry: int
    """The stream entry's id as one number."""
    packed: bytes

    @property
    def stored_at(self) -> float:
        return self.entry // _SEQUENCES / 1000


class ChunkRange(NamedTuple):
    """The chunks that a partition had between two entries."""

    partition: int
    after: int
    last: int
    chunks: int


class ChunkStreams:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._read_until: dict[int, int] = {}

    def read_new(self) -> Iterator[Chunk]:
        """Each chunk once, and at least all those that were stored before the call."""
        for partition in partition_numbers(self._store):
            for chunk in self._read(partition, self._read_until.get(partition, 0), "+"):
                self._read_until[partition] = chunk.entry
                yield chunk

    def read(self, chunk_range: ChunkRange) -> Iterator[Chunk]:
        return self._read(chunk_range.partition, chunk_range.after, _stream_id(chunk_range.last))

    def read_after(self, partition: int, entry: int) -> Iterator[Chunk]:
        """For a reader that may want only the first few."""
        return self._read(partition, entry, "+", page=5)

    def read_one(self, place: Place) -> Chunk | None:
        partition, entry = place
        key, stream_id = self._store.keys.partition(partition).baskets, _stream_id(entry)
        found = self._store.call("XRANGE", key, stream_id, stream_id)
        return Chunk(partition, entry, found[0][1][1]) if found else None

    def count(self, partition: int) -> int:
        return int(self._store.call("XLEN", self._store.keys.partition(partition).baskets))

    def entries(self, partition: int) -> set[int]:
        return {entry for entry, _ in self._sizes(partition)}

    def ranges(self, most_bytes: int, fewest: int) -> list[ChunkRange]:
        """All the chunks in ranges of about equal size, without fetching any."""
        listed = {number: list(self._sizes(number)) for number in partition_numbers(self._store)}
        total = sum(size for sizes in listed.values() for _, size in sizes)
        found, share = [], min(most_bytes, total / fewest)
        for partition, sizes in listed.items():
            after = chunks = held = 0
            for entry, size in sizes:
                chunks, held = chunks + 1, held + size
                if held >= share or entry == sizes[-1][0]:
                    found.append(ChunkRange(partition, after, entry, chunks))
                    after, chunks, held = entry, 0, 0
        return found

    def ends(self) -> dict[int, int]:
        """Each partition's newest entry."""
        return {
            partition: _entry(stream_id)
            for partition in partition_numbers(self._store)
            for stream_id, _ in self._store.call(
                "XREVRANGE", self._store.keys.partition(partition).baskets, "+", "-", "COUNT", 1
            )
        }

    def replace(self, partition: int, entries: Sequence[int], packed: Sequence[bytes]) -> None:
        """Like `delete`, it is safe to repeat, and works in a full Redis."""
        key = self._store.keys.partition(partition).baskets
        self._store.run(_REPLACE, [key], len(packed), *packed, *map(_stream_id, entries))

    def delete(self, partition: int, entries: Mapping[int, int]) -> None:
        """`entries` has the number of orders in each."""
        keys = self._store.keys.partition(partition)
        pairs = [part for entry, count in entries.items() for part in (_stream_id(entry), count)]
        self._store.run(_DELETE, [keys.baskets, keys.state], *pairs)

    def deleted_orders(self) -> int:
        states = [self._store.keys.partition(n).state for n in partition_numbers(self._store)]
        return sum(int(self._store.call("HGET", key, "deleted_orders") or 0) for key in states)

    def _read(self, partition: int, after: int, last: str, page: int = 100) -> Iterator[Chunk]:
        key = self._store.keys.partition(partition).baskets
        while True:
            entries = self._store.call("XRANGE", key, f"({_stream_id(after)}", last, "COUNT", page)
            for stream_id, (_, packed) in entries:
                yield Chunk(partition, after := _entry(stream_id), packed)
            if len(entries) < page:
                return

    def _sizes(self, partition: int) -> Iterator[tuple[int, int]]:
        key, after = self._store.keys.partition(partition).baskets, 0
        while sizes := self._store.run(_SIZES, [key], _stream_id(after)):
            for stream_id, size in sizes:
                yield (after := _entry(stream_id)), size


def _entry(stream_id: bytes) -> int:
    milliseconds, sequence = map(int, stream_id.split(b"-"))
    return milliseconds * _SEQUENCES + sequence


def _stream_id(entry: int) -> str:
    return "{}-{}".format(*divmod(entry, _SEQUENCES))
