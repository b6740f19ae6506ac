"""The catalogue in Redis: a hash of entries, and a stream of recent changes for its followers.

An entry is a JSON object of the fields that aren't blank. Its pins are JSON text within that, so
that Lua can compare them without rounding their times.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import BLANK, Entry, Pin
from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import Update, entry_from, stored_value
from boughtwith.service.domain.errors import InvalidInputError, OverLimitError
from boughtwith.service.store import catalog_scripts
from boughtwith.service.store.connection import Store

CHANGES_KEPT_MS = 60_000
"""A follower that is further behind reads the whole catalogue."""
CHANGES_PER_READ = 8
_UNDONE_AT_ONCE = 1_000
_UNRECORDED = 0


class Counts(NamedTuple):
    updated: int
    new: int
    """Those of the updated items that had no entry."""


def update_catalog(
    store: Store,
    updates: Iterable[Update],
    *,
    overwrite: bool = True,
    change: int | None = None,
    dry_run: bool = False,
) -> Counts:
    """Apply all the updates at once, in order, and count the items that changed.

    Without `overwrite`, only blank fields are set. With a `change` number, they can be undone.
    """
    merged: dict[str, dict[str, Any]] = {}
    for update in updates:
        merged.setdefault(update["item"], {}).update(
            (field, stored_value(field, value))
            for field, value in update.items()
            if field != "item"
        )
    counts = _write(store, merged, change or _UNRECORDED, overwrite=overwrite, dry_run=dry_run)
    assert counts is not None
    return counts


def undo_change(store: Store, change: int, later: Sequence[int]) -> None:
    """Put back each field that still has the change's value. `later` are those still undoable."""
    keys = [*_keys(store, change), *map(store.keys.change, later)]
    items = (item.decode() for item, _ in store.scan_hash(store.keys.change(change)))
    while some := list(islice(items, _UNDONE_AT_ONCE)):
        store.run(catalog_scripts.UNDO, keys, CHANGES_KEPT_MS, to_json(some))


def change_pins(store: Store, item: str, change: Callable[[tuple[Pin, ...]], list[Pin]]) -> int:
    """Count 1 if the pins changed. Tries again if another writer came between read and write."""
    while True:
        stored = store.call("HGET", store.keys.catalog_entries, item) or b""
        pins = change(entry_from(from_json(stored or b"{}")).pins)
        if counts := _write(store, {item: {"pins": _packed(pins)}}, _UNRECORDED, item, stored):
            return counts.updated


def _write(
    store: Store,
    merged: dict[str, dict[str, Any]],
    change: int,
    *expected: str | bytes,
    overwrite: bool = True,
    dry_run: bool = False,
) -> Counts | None:
    """`expected` is an item and its stored entry. If that differs, the answer is None."""
    options = int(overwrite), limits.CATALOG_ITEMS, int(dry_run), change
    script, keys = catalog_scripts.UPDATE, _keys(store, change)
    answer = store.run(script, keys, CHANGES_KEPT_MS, to_json(merged), *options, *expected)
    if answer == b"full":
        raise OverLimitError(
            f"The catalogue may have {limits.CATALOG_ITEMS:,} items. Nothing was changed."
        )
    if answer == b"undone":
        raise InvalidInputError(f"Import {change} has been undone. Nothing was changed.")
    return None if answer == b"stale" else Counts(*answer)


def _keys(store: Store, change: int) -> list[str]:
    keys = store.keys
    catalog = [keys.catalog_entries, keys.catalog_changes, keys.catalog_revision]
    return [*catalog, keys.undone_imports, keys.change(change)]


def read_entry(store: Store, item: str) -> Entry | None:
    stored = store.call("HGET", store.keys.catalog_entries, item)
    return None if stored is None else entry_from(from_json(stored))


def _packed(pins: list[Pin]) -> str | None:
    return to_json(pins).decode() if pins else None


class CatalogFollower:
    """Keeps up with the stored catalogue. It is not thread-safe."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._catalog = Catalog()
        self._revision: bytes | None = None

    def known(self) -> Catalog:
        """What was read last, with its dates as they stand now. It needs no Redis."""
        self._catalog = self._catalog.updated({}, time.time())
        return self._catalog

    def latest(self) -> Catalog:
        """Return the same object while nothing changes, and while Redis holds no catalogue."""
        revision = self._stored_revision()
        if revision is None or revision == self._revision:
            return self.known()
        changes = self._changes_between(self._revision, revision) if self._revision else None
        while changes is None:
            entries = self._store.scan_hash(self._store.keys.catalog_entries)
            whole = {item.decode(): entry_from(from_json(fields)) for item, fields in entries}
            # The scan may have seen part of an update, so those made meanwhile are replayed.
            before, revision = revision, self._stored_revision()
            if revision is None:
                return self.known()
            if (meanwhile := self._changes_between(before, revision)) is not None:
                former = [*self._catalog.entries, *self._catalog.settings]
                changes = dict.fromkeys(former, BLANK) | whole | meanwhile
        self._catalog, self._revision = self._catalog.updated(changes, time.time()), revision
        return self._catalog

    def _stored_revision(self) -> bytes | None:
        revision: bytes | None = self._store.call("GET", self._store.keys.catalog_revision)
        return revision

    def _changes_between(self, reached: bytes, last: bytes) -> dict[str, Entry] | None:
        """None if the changes that Redis holds don't lead from one revision to the other."""
        changes: dict[str, Entry] = {}
        key = self._store.keys.catalog_changes
        while reached != last:
            found = self._store.call("XRANGE", key, b"(" + reached, last, "COUNT", CHANGES_PER_READ)
            if not found:
                return None
            for revision, (_, after, _, entries) in found:
                if after != reached:
                    return None
                changes |= {item: entry_from(fields) for item, fields in from_json(entries).items()}
                reached = revision
        return changes
