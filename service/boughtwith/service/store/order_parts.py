"""The rows of recent orders, kept so that a change to one row can be told as the whole order."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from pydantic_core import from_json, to_json

from boughtwith.service.domain import limits
from boughtwith.service.domain.customers import CustomerKey, digested
from boughtwith.service.domain.order_parts import Assembly, Joined, Order, Part
from boughtwith.service.store.connection import Store

_CLASSES = ("placed", "waiting")
"""Each has its own limit, so that one table's snapshot can't push out the other's."""
_TURN_MS = 3_000
_WAIT_SECONDS = 0.005
_SLICE = 2_000
_LET_GO_AT_ONCE = 200
_PREFIX = 5
"""Marks that start alike share a field, since a field costs several times what a mark does."""

_COMMIT = """#!lua
local state, orders, places, placed, waiting, buyers, bought, marks = unpack(KEYS)
if (redis.call('HGET', state, 'revision') or '0') ~= ARGV[1] then return 0 end
local plan = cjson.decode(ARGV[2])
local function put(key, values)
  for name, value in pairs(values) do
    if value == '' then redis.call('HDEL', key, name) else redis.call('HSET', key, name, value) end
  end
end
local function rank(key, scores)
  for name, at in pairs(scores) do
    if at == '' then redis.call('ZREM', key, name) else redis.call('ZADD', key, at, name) end
  end
end
for order, buyer in pairs(plan.buyers) do
  local earlier = redis.call('HGET', buyers, order)
  if earlier then redis.call('ZREM', bought, earlier .. order) end
  if buyer ~= '' then redis.call('ZADD', bought, 0, buyer .. order) end
end
put(buyers, plan.buyers)
put(orders, plan.orders)
put(places, plan.places)
put(state, plan.state)
put(marks, plan.marks)
rank(placed, plan.placed)
rank(waiting, plan.waiting)
return redis.call('HINCRBY', state, 'revision', 1)
"""

# The new revision makes a join that is under way start again, and see who is forgotten.
_ERASE = """#!lua flags=allow-oom
local state, _, _, _, _, buyers, bought = unpack(KEYS)
if redis.call('EXISTS', state) == 0 then return end
for _, buyer in ipairs(ARGV) do
  local entries = redis.call('ZRANGEBYLEX', bought, '[' .. buyer, '(' .. buyer .. '\\255')
  for _, entry in ipairs(entries) do
    redis.call('HDEL', buyers, entry:sub(#buyer + 1))
    redis.call('ZREM', bought, entry)
  end
end
redis.call('HINCRBY', state, 'revision', 1)
"""


def join(store: Store, parts: Sequence[Part], key: CustomerKey | None) -> Joined:
    """Store the parts, and give an event for each of their orders, as the log holds it.

    It is safe to repeat, and for several processes at once.
    """
    if not parts:
        return Joined()
    parts = [part._replace(fields=dict(digested(part.fields, key))) for part in parts]
    buyers = [part.fields.pop("customer_digest", "") for part in parts]
    with _turn(store):
        while (joined := _Write(store).join(parts, buyers)) is None:
            pass
    return joined


def keep_within_limit(store: Store) -> int:
    """Let go of the oldest orders' rows, and say how many orders that was.

    Call it once the joined events are safe, since a repeat can't give those of such an order.
    """
    count = 0
    if _Write(store).is_over_limit():
        with _turn(store):
            while dropped := _Write(store).let_go_of_oldest():
                count += dropped
    return count


@contextmanager
def _turn(store: Store) -> Iterator[None]:
    """Without turns, a stream of small batches could make a large one start again for ever."""
    while not store.call("SET", turn := store.keys.order_parts.turn, 1, "NX", "PX", _TURN_MS):
        time.sleep(_WAIT_SECONDS)
    yield
    store.call("DEL", turn)


def erase_buyers(store: Store, customers: Sequence[int]) -> None:
    for start in range(0, len(customers), _SLICE):
        digests = (f"{customer:016x}" for customer in customers[start : start + _SLICE])
        store.run(_ERASE, store.keys.order_parts, *digests)


class _Write:
    """Reads some orders, and stores their changes unless another process came between."""

    def __init__(self, store: Store) -> None:
        self._store, self._keys = store, store.keys.order_parts
        names = "revision", "horizon", *_CLASSES
        revision, horizon, *counts = store.call("HMGET", self._keys.state, *names)
        self._revision: bytes = revision or b"0"
        self._rows = {name: int(count or 0) for name, count in zip(_CLASSES, counts, strict=True)}
        self._assembly = Assembly(horizon=float(horizon or 0))
        self._read_orders: dict[str, tuple[str, int]] = {}
        """The class and size that each had."""
        self._marks: dict[str, str] = {}

    def is_over_limit(self) -> bool:
        return max(self._rows.values()) > limits.JOINED_ROWS

    def join(self, parts: Sequence[Part], buyers: Sequence[str]) -> Joined | None:
        assembly = self._assembly
        self._read_places(part.row for part in parts)
        named = (part.order for part in parts if part.order)
        self._read(chain(named, *assembly.places.values()))
        if assembly.horizon:
            found = self._read_marks(marks := [mark for part in parts for mark in part.marks()])
            assembly.marks = {it for it in marks if it[_PREFIX:] in found.get(it[:_PREFIX], "")}
        if self._is_stale():  # What was read may not fit together.
            return None
        joined = assembly.take(parts)
        bought = self._remembered(
            {
                part.order: buyer
                for part, buyer in zip(parts, buyers, strict=True)
                if buyer and part.order in assembly.orders and part.order
                if assembly.orders[part.order].rows.get(part.row, (0,))[0] == part.version
            }
        )
        ids = [event["order_id"] for event in joined.events]
        known = {order: text.decode() for order, text in self._get(self._keys.buyers, ids)} | bought
        for number, event in enumerate(joined.events):
            if event["type"] == "checkout" and (buyer := known.get(event["order_id"])):
                joined.events[number] = {**event, "customer_digest": buyer}
        return joined if self._commit(bought) else None

    def let_go_of_oldest(self) -> int:
        """Says how many orders went. None do while the rows are within their limit."""
        assembly, dropped = self._assembly, list[str]()
        for name in _CLASSES:
            if (excess := self._rows[name] - limits.JOINED_ROWS) <= 0:
                continue
            found = self._store.call("ZRANGE", getattr(self._keys, name), 0, _LET_GO_AT_ONCE - 1)
            self._read(oldest := [order_id.decode() for order_id in found])
            if self._is_stale():
                return 0
            for order_id in oldest:
                if excess > 0:
                    excess -= len(assembly.orders[order_id].rows)
                    dropped.append(order_id)
        self._let_go(dropped)
        return len(dropped) if dropped and self._commit({}) else 0

    def _let_go(self, order_ids: Sequence[str]) -> None:
        orders, places = self._assembly.orders, self._assembly.places
        self._read_places(row for order_id in order_ids for row in orders[order_id].rows)
        marks = [mark for order_id in order_ids for mark in orders[order_id].marks(order_id)]
        self._marks = self._read_marks(marks)
        for mark in marks:
            self._marks[mark[:_PREFIX]] = self._marks.get(mark[:_PREFIX], "") + mark[_PREFIX:]
        for order_id in order_ids:
            self._assembly.horizon = max(self._assembly.horizon, orders[order_id].version)
            for row in orders.pop(order_id).rows:
                places[row] = [other for other in places[row] if other != order_id]

    def _read_marks(self, marks: Iterable[str]) -> dict[str, str]:
        prefixes = list({mark[:_PREFIX] for mark in marks})
        return {prefix: text.decode() for prefix, text in self._get(self._keys.marks, prefixes)}

    def _is_stale(self) -> bool:
        return (self._store.call("HGET", self._keys.state, "revision") or b"0") != self._revision

    def _remembered(self, buyers: dict[str, str]) -> dict[str, str]:
        """Without the customers who have been forgotten."""
        if not buyers:
            return {}
        digests = [int(buyer, 16) for buyer in buyers.values()]
        erased = self._store.call("SMISMEMBER", self._store.keys.erased, *digests)
        pairs = zip(buyers.items(), erased, strict=True)
        return {order: "" if is_erased else buyer for (order, buyer), is_erased in pairs}

    def _get(self, key: str, names: Sequence[str]) -> Iterable[tuple[str, bytes]]:
        for start in range(0, len(names), _SLICE):
            some = names[start : start + _SLICE]
            pairs = zip(some, self._store.call("HMGET", key, *some), strict=True)
            yield from ((name, value) for name, value in pairs if value)

    def _read_places(self, rows: Iterable[str]) -> None:
        places = self._assembly.places
        new = list(set(rows) - places.keys())
        places.update((row, []) for row in new)
        places.update((row, from_json(text)) for row, text in self._get(self._keys.places, new))

    def _read(self, order_ids: Iterable[str]) -> None:
        new = list(set(order_ids) - self._read_orders.keys())
        for order_id, text in self._get(self._keys.orders, new):
            rows, *rest = from_json(text)
            order = Order({name: tuple(row) for name, row in rows.items()}, *rest)
            self._assembly.orders[order_id] = order
            self._read_orders[order_id] = _class_of(order), len(rows)

    def _commit(self, buyers: dict[str, str]) -> bool:
        assembly, rows = self._assembly, self._rows
        plan: dict[str, dict[str, str]] = {name: {} for name in ("orders", *_CLASSES)}
        for order_id, (name, size) in self._read_orders.items():
            rows[name] -= size
            plan[name][order_id] = ""
            if order_id not in assembly.orders:
                plan["orders"][order_id] = buyers[order_id] = ""
        for order_id, order in assembly.orders.items():
            rows[name := _class_of(order)] += len(order.rows)
            plan[name][order_id] = repr(order.time or order.version)
            stored = order.rows, order.changes, order.time, order.since
            plan["orders"][order_id] = to_json(stored).decode()
        plan["places"] = {
            row: to_json(orders).decode() if orders else ""
            for row, orders in assembly.places.items()
        }
        plan["state"] = {"horizon": repr(assembly.horizon)} | {k: str(v) for k, v in rows.items()}
        arguments = self._revision, to_json(plan | {"buyers": buyers, "marks": self._marks})
        return bool(self._store.run(_COMMIT, self._keys, *arguments))


def _class_of(order: Order) -> str:
    return "waiting" if order.time is None else "placed"
