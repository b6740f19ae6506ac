"""Who changed what and when, and undoing one change."""

from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import HTTPException, Path, Query
from pydantic import BaseModel, Field

from boughtwith.miner.catalog.entry import subject_of
from boughtwith.service.api.context import Shared, Who, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.api.routes.imports import undo_import
from boughtwith.service.domain import limits
from boughtwith.service.domain.callers import Caller
from boughtwith.service.domain.catalog_updates import as_update, entry_from
from boughtwith.service.domain.changes import Change, Kind, mentioned
from boughtwith.service.domain.fields import Id
from boughtwith.service.domain.imports import Import
from boughtwith.service.store import changes
from boughtwith.service.store.catalog import read_names
from boughtwith.service.store.connection import Store
from boughtwith.service.store.imports import read_imports
from boughtwith.service.store.undoing import undo_change

router = merchandiser_router("/v1/admin/changes", "merchandisers")


class Edit(BaseModel):
    subject: Literal["item", "category", "shop"]
    item: str = Field(description="The item's id, or the category.")
    name: str | None
    field: str
    before: Any = Field(description="In the form that an update takes. Null is a blank.")
    after: Any


class ListedChange(Change):
    edits: list[Edit] = Field(
        description=f"Of up to {limits.LISTED_EDITS} items, or of the one asked for. An import "
        "has them until it is undone or final."
    )
    names: dict[str, str] = Field(description="Of the items that its edits mention.")
    can_undo: bool = Field(description="By the caller, unless a later change is in its way.")


class Changes(BaseModel):
    changes: list[ListedChange]
    next: int | None = Field(description="The next page's `before`, if there is one.")


@router.get("")
def list_changes(
    context: Shared,
    caller: Who,
    *,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE_ROWS)] = 50,
    before: Annotated[int, Query(ge=1, le=changes.LAST_ID)] = changes.LAST_ID,
    item: Annotated[Id | None, Query()] = None,
    who: str | None = None,
    kind: Annotated[list[Kind] | None, Query(description="Repeat it for several.")] = None,
) -> Changes:
    """Changes to the catalogue and its controls, imports, re-mines and rollbacks, newest first."""
    store, imports = context.store, _undoable(context.store)
    found = changes.read_changes(store, before=before, item=item, imports=list(imports))
    wanted = (one for one in found if who in (None, one.who) and (not kind or one.kind in kind))
    page = list(islice(wanted, limit + 1))
    return Changes(
        changes=[_listed(store, one, caller, imports, item) for one in page[:limit]],
        next=page[limit - 1].id if len(page) > limit else None,
    )


@router.post("/{change_id}/undo", responses=problems(404, 409))
def undo(change_id: Annotated[int, Path(ge=1)], context: Shared, who: Who) -> ListedChange:
    """Take back this change alone, and give the entry that records the undo."""
    store, imports = context.store, _undoable(context.store)
    change = _read(store, change_id)
    if change.import_id:
        undo_import(change.import_id, context, who)
        undone = _read(store, _read(store, change_id).undone_by or change_id)
    elif change.items:
        undone = undo_change(store, change, who.name, list(imports))
    else:
        raise HTTPException(409, "Only an import or a change to the catalogue can be undone.")
    return _listed(store, undone, who, imports, None)


def _read(store: Store, number: int) -> Change:
    if change := changes.read_change(store, number):
        return change
    raise HTTPException(404, f"There is no change {number}, or it is no longer kept.")


def _undoable(store: Store) -> dict[int, Import]:
    return {one.id: one for one in read_imports(store) if one.can_undo}


def _listed(
    store: Store, change: Change, who: Caller, imports: dict[int, Import], item: str | None
) -> ListedChange:
    if item is None:
        steps = changes.some_steps(store, change, limits.LISTED_EDITS)
    else:
        steps = {item: changes.item_steps(store, change, item)}
    names = read_names(store, [*steps, *mentioned(steps.values())])
    edits = [
        Edit(
            subject=subject_of(key)[0],
            item=subject_of(key)[1],
            name=names.get(key),
            field=field,
            before=_shown(field, step.before),
            after=_shown(field, step.after),
        )
        for key, some in steps.items()
        for field, step in some.items()
    ]
    if imported := imports.get(change.import_id or 0):
        can_undo = who.role == "admin" or imported.kind == "catalog"
        if imported.state == "incomplete":
            change.summary = f"{change.summary} It is under way, or was interrupted."
    else:
        can_undo = bool(change.items) and not change.undone_by
    return ListedChange(**dict(change), edits=edits, names=names, can_undo=can_undo)


def _shown(field: str, stored: Any) -> Any:
    """An update lacks the shop's own settings, which are stored as they are sent."""
    if stored is None:
        return None
    return as_update("", entry_from({field: stored})).get(field, stored)
