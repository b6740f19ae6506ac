"""The list of imports, and which of them are undone or final."""

import time
from collections.abc import Set
from typing import get_args

from boughtwith.service.domain import imports, limits
from boughtwith.service.domain.imports import LIVE, Description, Import, Kind, Standing
from boughtwith.service.store.connection import Store

_NEXT_ID = """#!lua
local id = math.max(ARGV[1], (redis.call('HGET', KEYS[1], 'newest') or 0) + 1)
redis.call('HSET', KEYS[1], 'newest', id)
return id
"""
# One script decides between undoing an import and making it final, so only one of them happens.
_BEGIN_UNDO = """#!lua flags=allow-oom
local is_final = tonumber(ARGV[1]) <= tonumber(redis.call('HGET', KEYS[1], ARGV[2]) or 0)
if not is_final then redis.call('SADD', KEYS[2], ARGV[1]) end
return redis.call('SISMEMBER', KEYS[2], ARGV[1])
"""
_RAISE = """#!lua flags=allow-oom
if tonumber(ARGV[2]) > tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or 0) then
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
end
"""


def next_import_id(store: Store) -> int:
    return int(store.run(_NEXT_ID, [store.keys.import_marks], int(time.time())))


def note_import(store: Store, note: imports.Note) -> None:
    """Both the API and the consumer store each note, in any order and any number of times."""
    keys = store.keys
    if note.description:
        store.run(_RAISE, [keys.import_marks], "newest", note.id)
        store.call_when_full("HSET", keys.imports, note.id, note.description.model_dump_json())
    if note.step == "done":
        store.call_when_full("SADD", keys.done_imports, note.id)
    elif note.step == "undone":
        store.call_when_full("SADD", keys.undone_imports, note.id)


def begin_undo(store: Store, found: Import) -> bool:
    """From here on its orders don't count. False if it has become final."""
    keys = [store.keys.import_marks, store.keys.undone_imports]
    return bool(store.run(_BEGIN_UNDO, keys, found.id, found.kind))


def read_imports(store: Store) -> list[Import]:
    """Newest first."""
    keys, now = store.keys, time.time()
    described = _descriptions(store)
    done, undone = _members(store, keys.done_imports), _members(store, keys.undone_imports)
    finals = {
        kind: max(_final_until(store, kind), _due(described, done, undone, kind, now))
        for kind in get_args(Kind)
    }
    found = []
    for number in sorted(described, reverse=True):
        state, can_undo = "done" if number in done else "incomplete", True
        if number in undone:
            can_undo = bool(store.call("EXISTS", keys.imported(number)))
            state = "undoing" if can_undo else "undone"
        elif number <= finals[described[number].kind]:
            can_undo = False
        fields = {"id": number, "state": state, "can_undo": can_undo}
        found.append(Import.model_validate(dict(described[number]) | fields))
    return found


def read_standing(store: Store) -> Standing:
    # In this order, or an import that was undone at its last moment could pass for a final one.
    final_until = _final_until(store, "orders")
    return Standing(_members(store, store.keys.undone_imports), final_until)


def import_activity(store: Store) -> tuple[bytes | None, int]:
    """It differs once an import has begun or been undone."""
    keys = store.keys
    return store.call("HGET", keys.import_marks, "newest"), store.call("SCARD", keys.undone_imports)


def settle_imports(store: Store) -> None:
    """Make final those that are past a limit, and drop what was kept for undoing them."""
    keys, described = store.keys, _descriptions(store)
    done, undone = _members(store, keys.done_imports), _members(store, keys.undone_imports)
    for kind in get_args(Kind):
        if (due := _due(described, done, undone, kind, time.time())) > _final_until(store, kind):
            store.run(_RAISE, [keys.import_marks], kind, due)
    for later, found in enumerate(read_imports(store)):
        if not found.can_undo:
            store.call_when_full("UNLINK", keys.imported(found.id))
            if later >= limits.LISTED_IMPORTS:
                store.call_when_full("SREM", keys.done_imports, found.id)
                store.call_when_full("HDEL", keys.imports, found.id)


def _due(
    described: dict[int, Description], done: Set[int], undone: Set[int], kind: Kind, now: float
) -> int:
    """An incomplete import may have sent nothing, so its size counts against no earlier one."""
    its = {n: it for n, it in described.items() if it.kind == kind and n not in undone}
    return imports.final_until({n: it.entries * (n in done) for n, it in its.items()}, now)


def _descriptions(store: Store) -> dict[int, Description]:
    stored = store.scan_hash(store.keys.imports)
    return {int(number): Description.model_validate_json(text) for number, text in stored}


def _final_until(store: Store, kind: Kind) -> int:
    return int(store.call("HGET", store.keys.import_marks, kind) or LIVE)


def _members(store: Store, key: str) -> frozenset[int]:
    return frozenset(map(int, store.call("SMEMBERS", key)))
