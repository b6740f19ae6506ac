"""Customers' histories, and the index that keeps them in step with the stored chunks.

All of it follows from the chunks, so it can be deleted and made again.
"""

import secrets
import struct
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from boughtwith.service.store.chunks import Place
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease

Purchase = tuple[float, str, Sequence[str]]
"""An order's time, id and items. A history is a JSON array of these, newest first."""

_FIELDS_AT_ONCE = 2_000
_HEAD, _CUSTOMER, _PLACE = struct.Struct("<IQ"), struct.Struct("<Q"), struct.Struct("<HQ")

_ERASE = """#!lua flags=allow-oom
redis.call('SADD', KEYS[1], unpack(ARGV))
redis.call('HDEL', KEYS[2], unpack(ARGV))
redis.call('HDEL', KEYS[3], unpack(ARGV))
"""
_DROP = "#!lua flags=allow-oom\nredis.call('UNLINK', unpack(KEYS))"
_BEGIN = """
if redis.call('HGET', KEYS[1], 'fingerprint') ~= ARGV[1] then redis.call('UNLINK', unpack(KEYS)) end
redis.call('HSET', KEYS[1], 'fingerprint', ARGV[1], 'write', ARGV[2])
"""
# Each write names the one before it, so a Redis that has come back without that one refuses.
_WRITE = """
local state, histories, orders, chunks, shortened, erased = unpack(KEYS)
local hashes = {histories, orders, chunks, shortened}
if redis.call('HGET', state, 'write') ~= ARGV[1] then
  return redis.error_reply('FENCED histories')
end
-- A key of another type must fail before the first write, since an error undoes none.
for _, key in ipairs(hashes) do redis.call('HLEN', key) end
redis.call('SCARD', erased)
local at = 7
for number, key in ipairs(hashes) do
  for _ = 1, ARGV[2 + number] do
    local field, value = ARGV[at], ARGV[at + 1]
    if value == '' or (key == histories and redis.call('SISMEMBER', erased, field) == 1) then
      redis.call('HDEL', key, field)
    else
      redis.call('HSET', key, field, value)
    end
    at = at + 2
  end
end
redis.call('HSET', state, 'write', ARGV[2])
"""


@dataclass(slots=True)
class Indexed:
    """What the index knows of an order id."""

    places: set[Place]
    """The chunks that hold its rows."""
    customers: set[int]
    """Those whose history may hold it."""
    digest: int = 0
    """Of its purchases, as the histories last took them. 0 if it has none."""


class HistoryCounts(NamedTuple):
    known: int
    forgotten: int
    fingerprint: str
    """That of the secret under which the histories are kept, or empty."""


def read_histories(store: Store, customers: Sequence[int]) -> list[bytes | None]:
    return _read_fields(store, store.keys.customers.histories, customers)


def purchases_in(history: bytes | None) -> list[Purchase]:
    return from_json(history, cache_strings=False) if history else []  # The cache doubles the time.


def history_of(purchases: Sequence[Purchase]) -> bytes:
    return to_json(purchases) if purchases else b""


def count_histories(store: Store) -> HistoryCounts:
    keys = store.keys.customers
    fingerprint = store.call("HGET", keys.state, "fingerprint") or b""
    known, forgotten = store.call("HLEN", keys.histories), store.call("SCARD", store.keys.erased)
    return HistoryCounts(known, forgotten, fingerprint.decode())


def erase_histories(store: Store, customers: Sequence[int]) -> None:
    """No write that is under way, or comes later, can bring them back."""
    keys = [store.keys.erased, store.keys.customers.histories, store.keys.customers.shortened]
    for start in range(0, len(customers), _FIELDS_AT_ONCE):
        store.run(_ERASE, keys, *customers[start : start + _FIELDS_AT_ONCE])


def drop_histories(store: Store) -> None:
    store.run(_DROP, store.keys.customers)


class OwnedHistories:
    """Making one takes them over, and deletes what was kept under another secret."""

    def __init__(self, store: Store, lease: Lease, fingerprint: str) -> None:
        self._store, self._lease, self._keys = store, lease, store.keys.customers
        self._last_write = secrets.token_hex(8)
        lease.run(_BEGIN, self._keys, fingerprint, self._last_write, when_full=True)

    def indexed_chunks(self) -> list[Place]:
        fields = (field.split(b":") for field in self._store.call("HKEYS", self._keys.chunks))
        return [(int(partition), int(entry)) for partition, entry in fields]

    def undone_imports(self) -> int:
        """How many of them the histories are known to be rid of."""
        return int(self._store.call("HGET", self._keys.state, "undone") or 0)

    def note_undone_imports(self, count: int) -> None:
        self._store.call_when_full("HSET", self._keys.state, "undone", count)

    def orders_in(self, place: Place) -> list[str]:
        """The order ids that a chunk held, even once it is gone."""
        stored = self._store.call("HGET", self._keys.chunks, _field(place))
        return from_json(zlib.decompress(stored)) if stored else []

    def look_up(self, orders: Sequence[str]) -> dict[str, Indexed]:
        stored = _read_fields(self._store, self._keys.orders, orders)
        return dict(zip(orders, map(_unpacked, stored), strict=True))

    def shortened(self) -> frozenset[int]:
        return frozenset(int(it) for it, _ in self._store.scan_hash(self._keys.shortened))

    def write(
        self,
        histories: Mapping[int, bytes],
        orders: Mapping[str, Indexed],
        chunks: Mapping[Place, Collection[str]],
        shortened: Mapping[int, bool],
        *,
        when_full: bool,
    ) -> None:
        """The write is atomic. Whatever is empty or false is deleted."""
        hashes: list[Iterable[tuple[Any, bytes]]] = [
            histories.items(),
            ((order, _packed(it) if it.places else b"") for order, it in orders.items()),
            ((_field(at), zlib.compress(to_json(it)) if it else b"") for at, it in chunks.items()),
            ((customer, b"1" if it else b"") for customer, it in shortened.items()),
        ]
        write = secrets.token_hex(8)
        self._lease.run(
            _WRITE,
            [*self._keys, self._store.keys.erased],
            *(self._last_write, write, len(histories), len(orders), len(chunks), len(shortened)),
            *chain.from_iterable(chain.from_iterable(hashes)),
            when_full=when_full,
        )
        self._last_write = write


def _read_fields(store: Store, key: str, fields: Sequence[Any]) -> list[bytes | None]:
    values: list[bytes | None] = []
    for start in range(0, len(fields), _FIELDS_AT_ONCE):
        values += store.call("HMGET", key, *fields[start : start + _FIELDS_AT_ONCE])
    return values


def _field(place: Place) -> str:
    return "{}:{}".format(*place)


def _packed(indexed: Indexed) -> bytes:
    places = [_PLACE.pack(*place) for place in indexed.places]
    head = _HEAD.pack(len(places), indexed.digest)
    return b"".join([head, *places, *map(_CUSTOMER.pack, indexed.customers)])


def _unpacked(stored: bytes | None) -> Indexed:
    if not stored:
        return Indexed(set(), set())
    count, digest = _HEAD.unpack_from(stored)
    end = _HEAD.size + _PLACE.size * count
    customers = {customer for (customer,) in _CUSTOMER.iter_unpack(stored[end:])}
    return Indexed(set(_PLACE.iter_unpack(stored[_HEAD.size : end])), customers, digest)
