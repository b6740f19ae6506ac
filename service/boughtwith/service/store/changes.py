"""The list of changes: who made each and when, found by item or import, and kept within limits.

One sorted set indexes them. A member is a topic, such as an item, followed by a change's id.
"""

from collections.abc import Iterator, Mapping, Sequence
from heapq import merge
from itertools import islice

from pydantic_core import from_json, to_json

from boughtwith.service.domain import limits
from boughtwith.service.domain.changes import Change, Steps, effective
from boughtwith.service.store.catalog_writes import Write, as_steps
from boughtwith.service.store.connection import Store

_DIGITS = 16
LAST_ID = 10 ** (_DIGITS - 1)
_READ_AT_ONCE = 200
_SEARCHED_ITEMS = 2_000
"""An import also records the items that it left as they were, so looking for others may be long."""
_NEXT_ID = "#!lua flags=allow-oom\nreturn redis.call('HINCRBY', KEYS[1], 'newest', 1)"


def add_change(write: Write, change: Change, steps: Mapping[str, Steps]) -> Change:
    """Make it part of the write. Its id follows the write's reads, so an item's are in order."""
    keys = write.store.keys
    number = write.store.run(_NEXT_ID, [keys.change_counts])
    change = change.model_copy(update={"id": number, "items": len(steps)})
    write.put(keys.change_list, [(str(number), change)])
    write.put(keys.change(number), steps.items())
    write.indexed += _members(change, list(steps))
    write.counted[_share(change)] = change.items
    return change


def add_undo(write: Write, number: int, undo: Change, steps: Mapping[str, Steps]) -> Change | None:
    """As `add_change`, and marks the other as undone. None if it already is, or is not kept."""
    if not (undone := _watched(write, number)) or undone.undone_by:
        return None
    undo = add_change(write, undo.model_copy(update={"undoes": number}), steps)
    marked = undone.model_copy(update={"undone_by": undo.id})
    write.put(write.store.keys.change_list, [(str(number), marked)])
    return undo


def note_change(store: Store, change: Change) -> Change:
    """List something that has no steps of its own, such as a re-mine."""
    change = add_change(write := Write(store), change, {})
    write.commit(when_full=True)
    trim(store, change)
    return change


def trim(store: Store, newest: Change) -> None:
    """Drop the oldest of this author and kind, so that a feed never pushes out another's."""
    keys, share = store.keys, _share(newest)
    span = f"[{share}", f"({_member(share, newest.id)}"
    while (older := store.call("ZLEXCOUNT", keys.change_index, *span)) and (
        older >= limits.KEPT_CHANGES
        or int(store.call("HGET", keys.change_counts, share) or 0) > limits.KEPT_CHANGED_ITEMS
    ):
        for member in store.call("ZRANGEBYLEX", keys.change_index, *span, "LIMIT", 0, 1):
            _drop(Write(store), member)


def _drop(write: Write, member: bytes) -> None:
    keys = write.store.keys
    write.unindexed.append(member.decode())
    if change := _watched(write, int(member[-_DIGITS:])):
        items = changed_items(write.store, change)
        write.put(keys.change_list, [(str(change.id), None)])
        write.put(keys.change(change.id), dict.fromkeys(items).items())
        write.unindexed += _members(change, items)
        write.counted[_share(change)] = -change.items
    write.commit(when_full=True)


def read_change(store: Store, number: int) -> Change | None:
    return _watched(Write(store), number)


def change_of_import(store: Store, import_id: int) -> int | None:
    return next(_numbers(store, _topic("import", import_id), 0, LAST_ID), None)


def read_changes(
    store: Store,
    *,
    after: int = 0,
    before: int = LAST_ID,
    item: str | None = None,
    imports: Sequence[int] = (),
) -> Iterator[Change]:
    """Newest first. An `item` is also looked for in the records of these `imports`."""
    topics = [_topic("all")]
    if item is not None:
        having = [n for n in imports if _steps_of(store, store.keys.imported(n), item)]
        topics = [_topic("item", item), *(_topic("import", number) for number in having)]
    numbers = merge(*(_numbers(store, topic, after, before) for topic in topics), reverse=True)
    while some := list(islice(numbers, _READ_AT_ONCE)):
        stored = store.call("HMGET", store.keys.change_list, *some)
        yield from map(Change.model_validate_json, filter(None, stored))


def changed_items(store: Store, change: Change) -> list[str]:
    return [item.decode() for item in store.call("HKEYS", store.keys.change(change.id))]


def item_steps(store: Store, change: Change, item: str) -> Steps:
    return _steps_of(store, _record(store, change), item)


def some_steps(store: Store, change: Change, most: int) -> dict[str, Steps]:
    """Of up to `most` of the items that it changed."""
    stored = islice(store.scan_hash(_record(store, change)), _SEARCHED_ITEMS)
    found = ((item.decode(), effective(as_steps(from_json(text)))) for item, text in stored)
    return dict(sorted(islice((pair for pair in found if pair[1]), most)))


def _steps_of(store: Store, record: str, item: str) -> Steps:
    return effective(as_steps(from_json(store.call("HGET", record, item) or "{}")))


def _record(store: Store, change: Change) -> str:
    keys = store.keys
    return keys.imported(change.import_id) if change.import_id else keys.change(change.id)


def _watched(write: Write, number: int) -> Change | None:
    [fields] = write.read(write.store.keys.change_list, [str(number)]).values()
    return Change(**fields) if fields else None


def _numbers(store: Store, topic: str, after: int, before: int) -> Iterator[int]:
    while True:
        span = f"({_member(topic, before)}", f"({_member(topic, after)}"
        key = store.keys.change_index
        found = store.call("ZREVRANGEBYLEX", key, *span, "LIMIT", 0, _READ_AT_ONCE)
        yield from (int(member[-_DIGITS:]) for member in found)
        if len(found) < _READ_AT_ONCE:
            return
        before = int(found[-1][-_DIGITS:])


def _members(change: Change, items: Sequence[str]) -> list[str]:
    topics = [_topic("all"), _share(change), *(_topic("item", item) for item in items)]
    if change.import_id:
        topics.append(_topic("import", change.import_id))
    return [_member(topic, change.id) for topic in topics]


def _share(change: Change) -> str:
    return _topic("by", change.who, change.kind)


def _topic(*parts: str | int) -> str:
    """As JSON, so that no topic is the start of another."""
    return to_json(parts).decode()


def _member(topic: str, number: int) -> str:
    return f"{topic}{number:0{_DIGITS}}"
