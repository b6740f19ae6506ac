"""The catalogue in Redis: a hash of entries, and a stream of recent changes for its followers.

An entry is a JSON object of the fields that aren't blank. Every change is recorded as its steps.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from pydantic_core import from_json

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import BLANK, Entry, subject_of
from boughtwith.service.domain.callers import ADMIN
from boughtwith.service.domain.catalog_updates import Update, entry_from, stored_value
from boughtwith.service.domain.changes import Change, Fields, Step, Steps, effective, kind_of
from boughtwith.service.store.catalog_writes import Write
from boughtwith.service.store.changes import add_change, trim
from boughtwith.service.store.connection import Store

CHANGES_PER_READ = 8


class Counts(NamedTuple):
    updated: int
    new: int
    """Those of the updated items that had no entry."""
    change: int | None = None
    """Its id in the list of changes. An import is listed as a whole."""


def update_catalog(
    store: Store,
    updates: Iterable[Update],
    *,
    by: str = ADMIN,
    overwrite: bool = True,
    import_id: int | None = None,
    dry_run: bool = False,
) -> Counts:
    """Apply all the updates at once, in order. Without `overwrite`, only blank fields are set."""
    asked = _merged(updates)
    while True:
        entries = (write := Write(store)).read_entries(list(asked))
        steps = _steps(entries, asked, fills=not overwrite)
        write.apply(entries, steps)
        if dry_run or import_id:
            if import_id and not dry_run:
                _add_to_import(write, import_id, steps)
            if write.commit(import_id=import_id or 0, dry_run=dry_run):
                return Counts(len(write.changed), write.new)
        elif counts := commit_change(write, steps, by):
            return counts


def edit_catalog(
    store: Store,
    items: Sequence[str],
    edit: Callable[[Mapping[str, Entry]], Iterable[Update]],
    *,
    by: str,
) -> Counts:
    """For updates that depend on the items' entries. If those change meanwhile, it asks again."""
    while True:
        entries = (write := Write(store)).read_entries(items)
        updates = edit({item: entry_from(dict(fields)) for item, fields in entries.items()})
        write.apply(entries, steps := _steps(entries, _merged(updates), fills=False))
        if counts := commit_change(write, steps, by):
            return counts


def read_entry(store: Store, item: str) -> Entry | None:
    stored = store.call("HGET", store.keys.catalog_entries, item)
    return None if stored is None else entry_from(from_json(stored))


def read_names(store: Store, items: Sequence[str]) -> dict[str, str]:
    entries = Write(store).read_entries(items)
    return {item: fields["name"] for item, fields in entries.items() if "name" in fields}


def read_parents(store: Store) -> dict[str, str | None]:
    """Every item that has an entry, to its parent."""
    entries = ((key.decode(), text) for key, text in store.scan_hash(store.keys.catalog_entries))
    return {
        key: from_json(text).get("parent") for key, text in entries if subject_of(key)[0] == "item"
    }


def _merged(updates: Iterable[Update]) -> dict[str, Fields]:
    merged: dict[str, Fields] = {}
    for update in updates:
        merged.setdefault(update["item"], {}).update(
            (field, stored_value(field, value))
            for field, value in update.items()
            if field != "item"
        )
    return merged


def _steps(entries: dict[str, Fields], asked: dict[str, Fields], fills: bool) -> dict[str, Steps]:
    return {
        item: {name: Step(entries[item].get(name), value, fills) for name, value in some.items()}
        for item, some in asked.items()
    }


def commit_change(write: Write, steps: dict[str, Steps], by: str) -> Counts | None:
    if not (made := {item: effective(steps[item]) for item in write.changed}):
        return Counts(0, 0)
    change = add_change(write, Change(who=by, kind=kind_of(made.values())), made)
    if not write.commit():
        return None
    trim(write.store, change)
    return Counts(change.items, write.new, change.id)


def _add_to_import(write: Write, import_id: int, steps: dict[str, Steps]) -> None:
    """Even a field that stays as it was: undoing an earlier import must leave what this asks."""
    record = write.store.keys.imported(import_id)
    for item, earlier in write.read_steps(record, list(steps)).items():
        # A request that is sent again must not hide what was there at first.
        own = steps[item]
        again = {it: own[it]._replace(before=earlier[it].before) for it in earlier if it in own}
        write.put(record, [(item, earlier | own | again)])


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
