"""Catalogue updates from mapped topics. Each field remembers the record that last set it."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple
from zlib import crc32

from pydantic_core import from_json, to_json

from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import Update, stored_value
from boughtwith.service.domain.changes import Step, Steps
from boughtwith.service.domain.progress import Truncation
from boughtwith.service.store.catalog import commit_change
from boughtwith.service.store.catalog_writes import Write
from boughtwith.service.store.connection import Store

_Updates = Sequence[tuple[float, int, Update]]
"""Each with its record's time and offset."""
_Rows = Iterable[tuple[str, Iterable[str]]]
"""Items, each with the fields that its row gave."""

_KEEP_LATEST = """#!lua flags=allow-oom
local last = redis.call('HGET', KEYS[1], ARGV[3])
if not last or cjson.decode(last)[2][1] <= tonumber(ARGV[2]) then
  redis.call('HSET', KEYS[1], ARGV[3], ARGV[1])
end
"""


class _Mark(NamedTuple):
    time: float
    source: int
    """It stands for the topic and partition."""
    offset: int
    value: Any
    table: int = 0

    def replaces(self, last: "_Mark", current: Any) -> bool:
        if self.source != last.source or (self.offset < last.offset and self.time > last.time):
            return self.time > last.time
        if self.offset == last.offset:  # A corrected mapping may differ, but an edit since stands.
            return bool(current == last.value)
        return self.offset > last.offset


def apply_mapped(store: Store, topic: str, source: str, updates: _Updates, table: str = "") -> None:
    """A replayed update changes nothing."""
    _apply(store, topic, source, updates, table)
    # Partitions are read at different paces, so these rows may be from before a truncation.
    if stored := store.call("HGET", store.keys.topic(topic).truncations, table):
        told_by, last = from_json(stored)
        cut = Truncation(*last)
        rows = ((it["item"], it.keys()) for at, _, it in updates if at < cut.time)
        _empty(store, topic, told_by, cut, table, rows)


def truncate_mapped(store: Store, topic: str, source: str, cut: Truncation, table: str) -> None:
    """It reaches only the fields that the table's own rows were the last to set."""
    keys = [store.keys.topic(topic).truncations]
    store.run(_KEEP_LATEST, keys, to_json((source, cut)), cut.time, table)
    code = _code_of(topic, table)
    rows = (
        (item.decode(), [it for it, mark in from_json(its).items() if _Mark(*mark).table == code])
        for item, its in store.scan_hash(store.keys.catalog_marks)
    )
    _empty(store, topic, source, cut, table, rows)


def _empty(store: Store, topic: str, source: str, cut: Truncation, table: str, rows: _Rows) -> None:
    updates: Any = (
        (cut.time, cut.offset, {"item": item} | lost)
        for item, fields in rows
        if (lost := {it: cut.fields[it] for it in fields if it in cut.fields})
    )
    while some := list(islice(updates, limits.CATALOG_UPDATES)):
        _apply(store, topic, source, some, table)


def _code_of(*names: str) -> int:
    return crc32(":".join(names).encode())


def _apply(store: Store, topic: str, source: str, updates: _Updates, table: str) -> None:
    items = list({update["item"]: None for _, _, update in updates})
    source_code, table_code = _code_of(source), _code_of(topic, table)
    key = store.keys.catalog_marks
    while True:
        entries = (write := Write(store)).read_entries(items)
        marks = write.read(key, items)
        steps: dict[str, Steps] = {}
        for time, offset, update in updates:
            item = update["item"]
            for field, value in update.items():
                if field == "item":
                    continue
                mark = _Mark(time, source_code, offset, stored_value(field, value), table_code)
                before = entries[item].get(field)
                if stored := marks[item].get(field):
                    last = _Mark(*stored)
                    is_set_here = field in steps.get(item, ())
                    if not mark.replaces(last, last.value if is_set_here else before):
                        continue
                    mark = mark._replace(time=max(time, last.time))
                marks[item][field] = mark
                steps.setdefault(item, {})[field] = Step(before, mark.value, False)
        write.apply(entries, steps)
        write.put(key, ((item, marks[item]) for item in steps))
        if commit_change(write, steps, f"topic {topic}") if write.changed else write.commit():
            return
