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

_KEEP_LATEST = """#!lua flags=allow-oom
local last = redis.call('GET', KEYS[1])
if not last or cjson.decode(last)[2][1] <= tonumber(ARGV[2]) then
  redis.call('SET', KEYS[1], ARGV[1])
end
"""


class _Mark(NamedTuple):
    time: float
    source: int
    """It stands for the topic and partition."""
    offset: int
    value: Any

    def replaces(self, last: "_Mark", current: Any) -> bool:
        if self.source != last.source or (self.offset < last.offset and self.time > last.time):
            return self.time > last.time
        if self.offset == last.offset:  # A corrected mapping may differ, but an edit since stands.
            return bool(current == last.value)
        return self.offset > last.offset


def apply_mapped(
    store: Store, topic: str, source: str, updates: Sequence[tuple[float, int, Update]]
) -> None:
    """Each update has its record's time and offset. A replayed one changes nothing."""
    _apply(store, topic, source, updates)
    # Partitions are read at different paces, so these rows may be from before a truncation.
    if stored := store.call("GET", store.keys.topic(topic).truncation):
        told_by, last = from_json(stored)
        cut = Truncation(*last)
        _empty(store, topic, told_by, cut, (it["item"] for at, _, it in updates if at < cut.time))


def truncate_mapped(
    store: Store, topic: str, source: str, cut: Truncation, sources: Iterable[str]
) -> None:
    """It reaches the items whose fields were last set by one of the topic's `sources`."""
    store.run(_KEEP_LATEST, [store.keys.topic(topic).truncation], to_json((source, cut)), cut.time)
    codes = {crc32(one.encode()) for one in sources}

    def had_row(marks: dict[str, Any]) -> bool:
        return any(_Mark(*marks[it]).source in codes for it in cut.fields.keys() & marks.keys())

    marked = store.scan_hash(store.keys.catalog_marks)
    _empty(
        store, topic, source, cut, (it.decode() for it, its in marked if had_row(from_json(its)))
    )


def _empty(store: Store, topic: str, source: str, cut: Truncation, items: Iterable[str]) -> None:
    updates: Any = ((cut.time, cut.offset, {"item": item} | cut.fields) for item in items)
    while some := list(islice(updates, limits.CATALOG_UPDATES)):
        _apply(store, topic, source, some)


def _apply(
    store: Store, topic: str, source: str, updates: Sequence[tuple[float, int, Update]]
) -> None:
    items = list({update["item"]: None for _, _, update in updates})
    source_code, key = crc32(source.encode()), store.keys.catalog_marks
    while True:
        entries = (write := Write(store)).read_entries(items)
        marks = write.read(key, items)
        steps: dict[str, Steps] = {}
        for time, offset, update in updates:
            item = update["item"]
            for field, value in update.items():
                if field == "item":
                    continue
                mark = _Mark(time, source_code, offset, stored_value(field, value))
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
