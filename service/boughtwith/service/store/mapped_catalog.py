"""Catalogue updates from mapped topics. Each field remembers the record that last set it."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

from boughtwith.service.domain.catalog_updates import Update, stored_value
from boughtwith.service.domain.changes import Step, Steps
from boughtwith.service.store.catalog import commit_change
from boughtwith.service.store.catalog_writes import Write
from boughtwith.service.store.connection import Store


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
