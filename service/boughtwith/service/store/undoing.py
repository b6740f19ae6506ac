"""Taking back one change to the catalogue, or all that an import did to it."""

from collections.abc import Sequence
from itertools import islice

from boughtwith.miner.catalog.entry import subject_of
from boughtwith.service.domain.changes import Change, Steps, overlap, reversal, without_import
from boughtwith.service.domain.errors import ConflictError
from boughtwith.service.store import changes
from boughtwith.service.store.catalog_writes import Write
from boughtwith.service.store.connection import Store

_UNDONE_AT_ONCE = 1_000


def undo_change(store: Store, change: Change, by: str, imports: Sequence[int] = ()) -> Change:
    """Undo all of it or nothing, and give the undo's own entry. `imports` can still be undone."""
    summary = f"Undid change {change.id}, by {change.who}."
    while True:
        write, items = Write(store), changes.changed_items(store, change)
        entries = write.read_entries(items)
        back: dict[str, Steps] = {item: {} for item in items}
        recorded = write.read_steps(store.keys.change(change.id), items)
        _check_stands(store, change.id)
        for item, steps in recorded.items():
            _check_nothing_later(store, change, item, steps, imports)
            for field, step in steps.items():
                if not (found := reversal(field, step, entries[item].get(field))):
                    raise ConflictError(
                        f"{_naming(item, field)} has changed since. Nothing was undone."
                    )
                back[item][field] = found
        write.apply(entries, back)
        undo = changes.add_undo(
            write, change.id, Change(who=by, kind="undo", summary=summary), back
        )
        if undo and write.commit(when_full=True):
            changes.trim(store, undo)
            return undo


def undo_imported(store: Store, import_id: int, later: Sequence[int]) -> None:
    """`later` are the imports that followed it and can still be undone, oldest first."""
    record, others = store.keys.imported(import_id), list(map(store.keys.imported, later))
    items = (item.decode() for item, _ in store.scan_hash(record))
    while some := list(islice(items, _UNDONE_AT_ONCE)):
        while not _undo_items(Write(store), some, record, others):
            pass


def note_undone_import(store: Store, import_id: int, undo: Change) -> None:
    """However often it is undone, that is listed once."""
    number = changes.change_of_import(store, import_id)
    while number and (listed := changes.add_undo(write := Write(store), number, undo, {})):
        if write.commit(when_full=True):
            changes.trim(store, listed)
            return


def _undo_items(write: Write, items: list[str], record: str, others: list[str]) -> bool:
    entries, own = write.read_entries(items), write.read_steps(record, items)
    later = {key: write.read_steps(key, items) for key in others}
    back = {
        item: without_import(entries[item], steps, [some[item] for some in later.values()])
        for item, steps in own.items()
    }
    write.apply(entries, back)
    for key, steps in later.items():
        write.put(key, steps.items())
    write.put(record, dict.fromkeys(items).items())
    return write.commit(when_full=True)


def _check_stands(store: Store, number: int) -> None:
    if not (change := changes.read_change(store, number)):
        raise ConflictError(f"Change {number} is no longer kept.")
    if change.undone_by:
        raise ConflictError(f"Change {number} has already been undone.")


def _check_nothing_later(
    store: Store, change: Change, item: str, steps: Steps, imports: Sequence[int]
) -> None:
    """Even a later change that left the same value is somebody's decision."""
    for later in changes.read_changes(store, after=change.id, item=item, imports=imports):
        if later.undone_by or (later.undoes or 0) >= change.id:
            continue
        theirs = changes.item_steps(store, later, item)
        for field in steps.keys() & theirs.keys():
            if overlap(field, steps[field], theirs[field]):
                raise ConflictError(
                    f"{_naming(item, field)} was changed again by {later.who}, in change "
                    f"{later.id}. Undo that first. Nothing was undone."
                )


def _naming(item: str, field: str) -> str:
    subject, name = subject_of(item)
    return f"The setting {field!r} of {'the shop' if subject == 'shop' else repr(name)}"
