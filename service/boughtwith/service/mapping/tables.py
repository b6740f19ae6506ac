"""What a change to a table's row means for an order, or for the catalogue."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any

from pydantic_core import to_json

from boughtwith.service.domain import order_parts as roles
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.domain.events import EVENT
from boughtwith.service.domain.order_parts import FULL_ROWS, Part
from boughtwith.service.mapping.debezium import INSERT, Change
from boughtwith.service.mapping.sources import CATALOG, KEY, LINE_FIELDS, Source
from boughtwith.service.mapping.values import as_lines

_BLANKS = (None, "", 0)
"""What a delete has in the columns that the database did not log."""
_NOT_STORED = ("type", "order_id", "id", "updated_at")


def role_of(source: Source, mapping: Sequence[Source]) -> int | None:
    """What its rows are to their orders. None if they are not parts of orders."""
    if "order_id" not in source.fields:
        return None
    if source.type == "order_cancelled":
        return roles.CANCELLATION
    if source.is_line:
        has_headers = any(role_of(it, mapping) == roles.HEADER for it in mapping if not it.is_line)
        return roles.LINE if has_headers else roles.LONE_LINE
    if "items" in source.fields:
        return roles.WHOLE
    return roles.HEADER if source.topic and any(other.is_line for other in mapping) else None


def parts_of(
    source: Source,
    role: int,
    change: Change,
    key: Any,
    version: float,
    customer_key: CustomerKey | None,
) -> Iterator[Part]:
    """Raises ValueError, which repeats no content."""
    record = {KEY: key} | change.record()
    order = _id(source, "order_id", record, change)
    row = _row(source, role, change, key, order)
    if change.before:  # Without a primary key, an updated row is a new one.
        before = Change(None, change.before, {})
        former = _row(source, role, before, key, _id(source, "order_id", before.record(), before))
        if former != row:
            yield Part(former, None, version, roles.REMOVED, {})
    if role == roles.CANCELLATION:
        if order and wants(source, change) and _matches(source, change, record):
            yield Part(row, order, version, role, {})
        else:
            yield Part(row, None, version, roles.REMOVED, {})
        return
    gone = roles.REMOVED if source.is_line else roles.WITHDRAWN
    if change.is_delete:
        fault = None if source.is_line else _unnamed("order_id")
        yield Part(row, order, version, gone, {}, if_unknown=fault)
        return
    counts, is_partial = _matches(source, change, record), bool(change.unavailable)
    try:  # Even a row that doesn't count yet is kept, since the next update may be partial.
        fields = _checkout(source, source.values(record), customer_key)
    except ValueError:
        if counts:
            raise
        fields = {}
    if counts and role == roles.WHOLE and "items" not in fields and not is_partial:
        raise ValueError("items: the expression found none")
    if not counts or fields.get("items") == []:
        role = roles.UNPLACED if change.op == INSERT else gone
    kept = {name: value for name, value in fields.items() if name not in _NOT_STORED}
    yield Part(row, order, version, role, kept, is_partial)


def wants(source: Source, change: Change) -> bool:
    """A deleted row is a new event only for a source whose `where` asks about the operation."""
    asks = bool(change.envelope or "__deleted" in change.row)
    return not change.is_delete or (asks and bool(source.tested & {"op", "__op", "__deleted"}))


def lists_products(source: Source, mapping: Sequence[Source]) -> bool:
    """Whether its rows are the products themselves, and not their stock or prices."""
    naming = [
        it for it in mapping if it.type == CATALOG and it.fields.keys() & {"name", "unlisted"}
    ]
    return source in naming if naming else "available" not in source.fields


def without_row(source: Source, is_listing: bool) -> dict[str, Any]:
    """The fields of an item whose row is gone."""
    if is_listing:
        return {"unlisted": True}
    return {it: False if it == "available" else None for it in source.fields if it != "item"}


def updates_of(source: Source, is_listing: bool, change: Change, key: Any) -> Iterator[Any]:
    """Catalogue updates that have yet to be checked. Raises ValueError."""
    record = {KEY: key} | change.record()
    # With a longer key, `where` picks one of a product's rows, such as one language's.
    is_only_row = is_listing and not (type(key) is dict and len(key) > 1)
    gone = without_row(source, is_listing)
    item = _id(source, "item", record, change)
    if change.before and is_only_row:
        before = Change(None, change.before, {})
        if (former := _id(source, "item", before.record(), before)) not in (item, None):
            yield gone | {"item": former}
    if not change.is_delete and _matches(source, change, record):
        values = source.values(record)
        if change.unavailable:
            values = {name: value for name, value in values.items() if value is not None}
        yield {"unlisted": False} | values if is_listing else values
    elif is_only_row or (change.is_delete and source.takes(record)):
        if item is None:
            raise ValueError(_unnamed("item") if change.is_delete else "item: found none")
        yield gone | {"item": item}


def _matches(source: Source, change: Change, record: dict[str, Any]) -> bool:
    """A `where` that asks for inserts doesn't mean that every update removes the row."""
    if change.unavailable & source.tested:
        raise ValueError(f"where: the update leaves out a column that it reads. {FULL_ROWS}")
    if source.takes(record):
        return True
    is_about_op = source.type != "order_cancelled" and "op" in source.tested - change.row.keys()
    return is_about_op and source.takes(record | {"op": INSERT})


def _checkout(
    source: Source, values: dict[str, Any], customer_key: CustomerKey | None
) -> dict[str, Any]:
    draft = {name: value for name, value in values.items() if value is not None}
    if source.is_line:
        draft["items"] = as_lines([{name: draft.pop(name, None) for name in LINE_FIELDS}])
    if "order_id" not in draft:
        raise ValueError("order_id: the expression found none")
    event = EVENT.validator.validate_python(draft | {"type": "checkout"}, context=customer_key)
    return {name: value for name, value in event.items() if value is not None}


def _id(source: Source, name: str, record: dict[str, Any], change: Change) -> str | None:
    try:
        found = source.values(record, only=name).get(name)
    except ValueError:
        return None
    is_blank = found in _BLANKS and (change.is_delete or found != 0)
    return None if is_blank or type(found) not in (str, int) else str(found).strip() or None


def _row(source: Source, role: int, change: Change, key: Any, order: str | None) -> str:
    """Its primary key tells a row from the others. A key that is the order's id names no line."""
    identity = key
    if source.is_line:
        if type(key) is not dict:
            is_orders = str(key) == order
        else:
            keyed = Change(None, key, {})
            is_orders = len(key) == 1 and bool(_id(source, "order_id", keyed.record(), keyed))
        if key is None or is_orders:
            identity = order, _id(source, "id", change.record(), change) or change.row
    elif key is None:
        identity = [order]
    named = to_json((source.topic, role == roles.CANCELLATION, source.is_line, identity))
    return blake2b(named, digest_size=8).hexdigest()


def _unnamed(field: str) -> str:
    return (
        f"{field}: a deleted row's record has only its primary key. {FULL_ROWS}, and with "
        "ExtractNewRecordState set delete.tombstone.handling.mode=rewrite"
    )
