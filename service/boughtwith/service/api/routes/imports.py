"""Beginning, previewing, listing and undoing imports."""

import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from boughtwith.service.api.bodies import json_body, read_body
from boughtwith.service.api.context import (
    Context,
    Shared,
    Who,
    admin_router,
    allow,
    merchandiser_router,
)
from boughtwith.service.api.describing import problems
from boughtwith.service.domain import limits
from boughtwith.service.domain.callers import Caller, Role
from boughtwith.service.domain.changes import Change
from boughtwith.service.domain.customers import hashed_order_id
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.domain.fields import Key
from boughtwith.service.domain.imports import Description, Import, ImportId, Kind, Note, Preview
from boughtwith.service.ingest.batches import parse_imported
from boughtwith.service.store.catalog import read_parents
from boughtwith.service.store.changes import change_of_import, note_change, read_change
from boughtwith.service.store.connection import Store
from boughtwith.service.store.imports import begin_undo, next_import_id, note_import, read_imports
from boughtwith.service.store.partitions import read_progress, unread
from boughtwith.service.store.undoing import note_undone_import, undo_imported

sending = APIRouter(
    prefix="/v1/imports",
    tags=["imports"],
    responses=problems(401, 403, 413, 422, 503),
)
previewing = admin_router("/v1/admin/imports", "imports")
router = merchandiser_router("/v1/admin/imports", "imports")

_CATCH_UP_SECONDS = 5
_POLL_SECONDS = 0.05
_Id = Annotated[ImportId, Path()]
_LINES = {"schema": {"type": "string", "description": "An Event a line."}}
_EVENTS = dict.fromkeys(["application/x-ndjson", "text/plain"], _LINES)
_ARROW = "application/vnd.apache.arrow.stream"
_SENDERS: dict[Kind, Role] = {"orders": "ingest", "catalog": "merchandiser"}


class Begun(BaseModel):
    id: ImportId


class OrderIds(BaseModel):
    ids: list[Key] = Field(max_length=limits.PREVIEW_ORDERS, fail_fast=True)


class KnownItems(BaseModel):
    sold: list[str] = Field(description="The items in stored orders.")
    parents: dict[str, str | None] = Field(description="Each item in the catalogue, to its parent.")


@sending.post("", status_code=201, openapi_extra=json_body(Description))
async def begin_import(request: Request, context: Shared, who: Who) -> Begun:
    """Give an import its id, which its events then carry as `_import`.

    Besides the admin token, the ingest token may import orders, and a merchandiser's a catalogue.
    """
    body = await read_body(request.receive, limits.CART_BODY_BYTES)
    description, import_id = Description.model_validate_json(body), int(time.time())
    allow(who, _SENDERS[description.kind])
    with suppress(UnavailableError):
        import_id = await run_in_threadpool(next_import_id, context.store)
    note = Note(id=import_id, description=description)
    await run_in_threadpool(_record, context, note, description.kind)
    summary = f"Imported {description.size} from {description.source}."
    listed = Change(who=who.name, kind="import", import_id=import_id, summary=summary)
    with suppress(UnavailableError):  # Orders are taken while Redis is away.
        await run_in_threadpool(note_change, context.store, listed)
    return Begun(id=import_id)


@previewing.post("/order-ids", responses=problems(413), openapi_extra=json_body(OrderIds))
async def conceal_order_ids(request: Request, context: Shared) -> OrderIds:
    """For order ids that hold a customer's id, the ids to send in their place."""
    asked = OrderIds.model_validate_json(await read_body(request.receive, limits.BODY_BYTES))
    return OrderIds(ids=await run_in_threadpool(_concealed, context, asked.ids))


@sending.get("/made-up", response_class=Response, responses={200: {"content": {_ARROW: {}}}})
def list_made_up_orders(context: Shared, who: Who) -> Response:
    """What to compare a file without order ids with. The ingest token is told only of none."""
    from boughtwith.service.domain.orders import arrow_of
    from boughtwith.service.reminer.previewing import made_up_orders

    allow(who, "ingest")
    _catch_up(context)
    if len(found := made_up_orders(context.store, only_some=who.role != "admin")):
        allow(who)
    return Response(arrow_of(found), media_type=_ARROW)


@sending.post("/{import_id}/done", status_code=204)
def finish_import(import_id: _Id, context: Shared, who: Who) -> None:
    """Say that all of it was sent."""
    kinds: dict[int, Kind] = {}
    try:
        kinds = {one.id: one.kind for one in read_imports(context.store)}
    except UnavailableError:
        if who.role == "merchandiser":  # Only orders can do without Redis.
            raise
    allow(who, _SENDERS[kind := kinds.get(import_id, "orders")])
    _record(context, Note(id=import_id, step="done"), kind)


@router.get("")
def list_imports(context: Shared) -> list[Import]:
    """The latest imports of orders and catalogues, newest first."""
    return read_imports(context.store)


@previewing.post(
    "/preview",
    responses=problems(413),
    openapi_extra={"requestBody": {"required": True, "content": _EVENTS}},
)
async def preview_orders(request: Request, context: Shared) -> Preview:
    """Count what these checkouts and cancellations would do as an import. Stores nothing."""
    body = await read_body(request.receive, limits.BODY_BYTES)
    return await run_in_threadpool(_preview, context, body)


@router.get("/items")
def known_items(context: Shared) -> KnownItems:
    """What to compare a catalogue file with."""
    from boughtwith.service.reminer.previewing import sold_items

    with suppress(UnavailableError):  # A catalogue must not depend on the consumer.
        _catch_up(context)
    return KnownItems(sold=sorted(sold_items(context.store)), parents=read_parents(context.store))


@router.post("/{import_id}/undo", responses=problems(404, 409))
def undo_import(import_id: _Id, context: Shared, who: Who) -> Import:
    """Take back its orders and its changes to the catalogue. It is safe to repeat."""
    store = context.store
    found, imports = find_import(store, import_id, who), read_imports(store)
    if not ((found.can_undo or found.state == "undone") and begin_undo(store, found)):
        raise HTTPException(409, f"Import {import_id} is too old to be undone.")
    later = [one.id for one in reversed(imports) if one.id > import_id and one.can_undo]
    undo_imported(store, import_id, later)
    _record(context, Note(id=import_id, step="undone"), found.kind)
    summary = f"Undid the import of {found.source}."
    note_undone_import(store, import_id, Change(who=who.name, kind="undo", summary=summary))
    return found.model_copy(update={"state": "undone", "can_undo": False})


def find_import(store: Store, import_id: int, who: Caller) -> Import:
    """In order to change it, which for orders needs the admin token."""
    if not (found := next((one for one in read_imports(store) if one.id == import_id), None)):
        raise HTTPException(404, f"There is no import {import_id}.")
    if found.kind == "orders":
        allow(who)
    return found


def check_open(store: Store, import_id: int, who: Caller) -> None:
    """Updates that join an import are listed under its author and time, so those must be true."""
    if find_import(store, import_id, who).state == "done":
        raise HTTPException(409, f"Import {import_id} is complete. Nothing was changed.")
    if who.role != "admin":
        listed = read_change(store, change_of_import(store, import_id) or 0)
        if not listed or listed.who != who.name:
            raise HTTPException(403, f"Import {import_id} was begun by someone else.")


def _record(context: Context, note: Note, kind: Kind) -> None:
    """The log keeps it as long as it keeps the orders. Storing it here too lists it at once."""
    if kind == "catalog":  # The catalogue is not in the log, and works without it.
        note_import(context.store, note)
        return
    context.log.append([note.as_record()])
    with suppress(UnavailableError):
        note_import(context.store, note)


def _preview(context: Context, body: bytes) -> Preview:
    from boughtwith.service.reminer.previewing import preview  # Carts need no Polars.

    events = parse_imported(body)
    _catch_up(context)
    return preview(context.settings, context.store, events)


def _concealed(context: Context, ids: list[str]) -> list[str]:
    """An order that is stored under a plainer id keeps it, or it would count twice."""
    from boughtwith.service.reminer.previewing import stored_among

    _catch_up(context)
    key, hashed = context.customer_key, list(map(hashed_order_id, ids))
    stored = stored_among(context.store, ids + hashed)
    return [
        raw if raw in stored else key.order_id(raw) if key and plain not in stored else plain
        for raw, plain in zip(ids, hashed, strict=True)
    ]


def _catch_up(context: Context) -> None:
    ends, deadline = context.log.end_offsets(), time.monotonic() + _CATCH_UP_SECONDS
    while unread(read_progress(context.store), ends):
        if time.monotonic() > deadline:
            raise UnavailableError("The consumer has yet to read the latest events.")
        time.sleep(_POLL_SECONDS)
