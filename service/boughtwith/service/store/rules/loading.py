"""Reading a version of the rules back into memory."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from boughtwith.miner._runtime.pausing import Pause, no_pause
from boughtwith.miner.rule_table.table import RuleTable
from boughtwith.miner.rule_table.totals import Totals
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.store.connection import Store
from boughtwith.service.store.rules.undo import changes_after
from boughtwith.service.store.rules.versions import VersionInfo
from boughtwith.service.store.upgrade import upgraded_row

_AT_ONCE = 250

_READ_IF_WHOLE = """#!lua flags=no-writes
local info, partial = unpack(redis.call('HMGET', KEYS[1], 'info', 'partial'))
if info and not partial then return redis.call(ARGV[1], KEYS[2], unpack(ARGV, 2)) end
"""


class Loaded(NamedTuple):
    info: VersionInfo
    table: RuleTable


def load_version(
    store: Store,
    version: str,
    have: Loaded | None = None,
    pause: Pause = no_pause,
    on_read: Callable[[str], object] = str,
) -> Loaded:
    """The version, or a newer one that has taken its rows over by the time that they are read.

    If it descends from the one we have, only the difference is read. `pause` is called between
    short steps of work, and `on_read` with the version before the slow work of making its table.
    """
    reader, base, pages = _Reader(store, version, pause), None, []
    changes = changes_after(store, have.info.version) if have else None
    if have and changes and version in changes.versions:
        base, reader.unread = have.table, changes.fields
        reader.version = changes.versions[-1]
    else:
        pages = list(reader.scan())

    rows: dict[bytes, bytes | None] = {}
    ids, began_with = base.vocabulary.ids if base else (), None
    while began_with != reader.version:
        began_with = reader.version
        rows.update(reader.read_changed())
        ids += reader.read_ids(len(ids))
        stored_info, counts, sales = reader.read("about", "HMGET", "info", "item_counts", "sales")

    on_read(reader.version)
    info = VersionInfo.model_validate_json(stored_info)
    totals = Totals(
        ids, np.frombuffer(counts, "<i4"), info.baskets, info.tuning.recipe, info.chance, sales
    )
    if base is None:
        table = RuleTable.from_pages(totals, pages, pause)
        if have:  # Most often the ids are nearly the same, and need no sorting.
            table.vocabulary = have.table.vocabulary.updated(ids, pause)
        table = _patched(table, totals, rows, pause) if rows else table
    else:
        table = _patched(base, totals, rows, pause)
    pause()
    return Loaded(info, table)


def _patched(
    table: RuleTable, totals: Totals, rows: dict[bytes, bytes | None], pause: Pause
) -> RuleTable:
    codes = table.vocabulary.codes
    gone = [from_json(field) for field, row in rows.items() if not row]
    removed = [
        tuple(sorted(codes[item] for item in antecedent))
        for antecedent in gone
        if all(item in codes for item in antecedent)
    ]
    return table.patched(totals, map(upgraded_row, filter(None, rows.values())), removed, pause)


class _Reader:
    """Follows the rows from version to version, so that a slow load ends despite new versions."""

    def __init__(self, store: Store, version: str, pause: Pause) -> None:
        self._store, self._pause = store, pause
        self.version = version
        self.unread: set[bytes] = set()
        """The antecedents that have changed since their rows were read."""

    def read(self, part: str, *command: Any) -> Any:
        self._pause()
        while True:
            keys = self._store.keys.version(self.version)
            reply = self._store.run(_READ_IF_WHOLE, [keys.about, getattr(keys, part)], *command)
            if reply is not None:
                return reply
            if not (changes := changes_after(self._store, self.version)):
                raise UnavailableError(f"Version {self.version} was deleted as it was being read.")
            self.version = changes.versions[-1]
            self.unread |= changes.fields

    def scan(self) -> Iterator[list[bytes]]:
        """Pages of rows. A cursor stays valid when its hash is renamed."""
        cursor = None
        while cursor != b"0":
            cursor, flat = self.read("rules", "HSCAN", cursor or 0, "COUNT", _AT_ONCE)
            if flat:
                yield list(map(upgraded_row, flat[1::2]))

    def read_changed(self) -> Iterator[tuple[bytes, bytes | None]]:
        while fields := [self.unread.pop() for _ in range(min(_AT_ONCE, len(self.unread)))]:
            yield from zip(fields, self.read("rules", "HMGET", *fields), strict=True)

    def read_ids(self, known: int) -> tuple[str, ...]:
        new: list[str] = []
        while page := self.read("items", "LRANGE", at := known + len(new), at + _AT_ONCE - 1):
            new += map(bytes.decode, page)
        return tuple(new)
