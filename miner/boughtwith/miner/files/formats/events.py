"""A file of boughtwith's own events, replayed into the orders that the service would hold."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256
from math import inf
from typing import Any

from boughtwith.miner.baskets.item_ids import clean_id
from boughtwith.miner.errors import InputError
from boughtwith.miner.files.formats.json import is_json, parse_line, parsed_lines
from boughtwith.miner.files.formats.source import Source, text_source
from boughtwith.miner.files.options import FileOptions

_TYPES = ["cart_updated", "item_added", "item_removed", "checkout", "order_cancelled"]
"""In the order in which they apply at equal times."""
_FORGOTTEN = "customer_forgotten"
_MILLISECONDS_FROM = 1e11
_HEADER = "order_id", "time", "customer_id", "item", "status"


@dataclass(frozen=True)
class _Event:
    type: str
    cart: str
    order: str
    customer: str
    items: dict[str, float | None] | None
    """With the quantity, where one is given."""
    time: float | None
    updated: float | None

    @property
    def version(self) -> tuple[float, int]:
        """The later of two checkouts of one order wins, and then the larger."""
        return self.updated or self.time or inf, len(self.items or ()) if self.time else 0


def replayed(source: Source, options: FileOptions) -> Source:
    """The source as order lines if it holds our events, or else as it is."""
    if options.item_column or options.event_column or not _holds_events(source):
        return source
    carts, forgotten = defaultdict[str, list[_Event]](list), set()
    for event in _events(source):
        if event.type == _FORGOTTEN:
            forgotten.add(event.customer)
        carts[event.cart].append(event)
    orders: dict[str, _Event] = {}
    cancelled: dict[str, float] = {}
    for event in (one for events in carts.values() for one in _closings(events)):
        old = orders.get(event.order)
        if event.type == "order_cancelled":
            cancelled[event.order] = max(event.time or inf, cancelled.get(event.order, 0))
        elif event.items and (old is None or event.version >= old.version):
            orders[event.order] = replace(event, customer=event.customer or (old or event).customer)

    with (table := source.scratch / "orders").open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(_HEADER)
        for order, event in orders.items():
            if (event.updated or event.time or 0) > cancelled.get(order, inf):
                del cancelled[order]  # it was restored
            time = event.time and datetime.fromtimestamp(event.time, UTC).isoformat()
            customer = "" if event.customer in forgotten else event.customer
            status = "cancelled" * (cancelled.pop(order, None) is not None)
            writer.writerows((order, time, customer, item, status) for item in event.items or ())
        writer.writerows((order, "", "", "", "cancelled") for order in cancelled if order)
    if not (orders or cancelled):
        raise InputError("none of these events is a checkout with items")
    return replace(text_source(table, ".csv", source.scratch), form="replayed events")


def _holds_events(source: Source) -> bool:
    if not is_json(source):
        return False
    first = parse_line(1, next(line for line in source.head if line.strip()))
    if not isinstance(first, dict) or first.get("type") not in [*_TYPES, _FORGOTTEN]:
        return False
    lines = first.get("items")
    is_foreign = isinstance(lines, list) and any(
        isinstance(line, dict) and "item" not in line for line in lines
    )
    return not is_foreign and not first.keys().isdisjoint(["cart_id", "order_id", "customer_id"])


def _events(source: Source) -> Iterator[_Event]:
    """Each once: a repeat has the same `id`, or else the same fields and a time."""
    seen = set()
    for row, fields in parsed_lines(source):
        try:
            event = _event(fields)
        except (AttributeError, KeyError, OSError, OverflowError, TypeError, ValueError):
            raise InputError(f"line {row} is not a valid event, as the first is") from None
        known_by = fields.get("id") or (event.time and repr(event))
        if not known_by or (event.cart, str(known_by)) not in seen:
            seen.add((event.cart, str(known_by)))
            yield event


def _event(fields: dict[str, Any]) -> _Event:
    if fields["type"] not in [*_TYPES, _FORGOTTEN]:
        raise ValueError
    lines = [fields] if fields["type"].startswith("item_") else fields.get("items")
    items: dict[str, float | None] | None = None
    if lines is not None:
        if not isinstance(lines, list):
            raise TypeError
        items = {}
        for line in (one if isinstance(one, dict) else {"item": one} for one in lines):
            quantity = line.get("quantity")
            items[_id(line["item"])] = None if quantity is None else float(quantity)
    cart, order, customer = (_id(fields.get(f"{of}_id")) for of in ("cart", "order", "customer"))
    time, updated = (_seconds(fields.get(name)) for name in ("time", "updated_at"))
    return _Event(fields["type"], cart, order, customer, items, time, updated)


def _id(value: object) -> str:
    if not isinstance(value, str | int | None):
        raise TypeError
    return "" if value is None else clean_id(str(value))


def _seconds(time: str | float | None) -> float | None:
    if time is None:
        return None
    if isinstance(time, str):
        moment = datetime.fromisoformat(time)
    else:
        moment = datetime.fromtimestamp(time / (1000 if time >= _MILLISECONDS_FROM else 1), UTC)
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()


def _closings(events: list[_Event]) -> Iterator[_Event]:
    """One cart's checkouts and cancellations, each with an order id, and a checkout's items."""
    unnamed, ordered, last = "", set[str](), None
    held: dict[str, float] = {}
    events = [event for event in events if event.type != _FORGOTTEN]
    events.sort(key=lambda one: (one.time, _TYPES.index(one.type)) if one.time else (inf, 0))
    for number, event in enumerate(events):
        lines = event.items or {}
        if event.type == "order_cancelled":
            yield replace(event, order=event.order or unnamed)
        elif event.type == "checkout":
            basket = held if event.items is None else lines
            bought = {item: count for item, count in basket.items() if count is None or count > 0}
            if not event.time and event.order in ordered:  # a retry leaves the cart alone
                yield event
                continue
            if not event.order and (event.time or event != last or event.items is None):
                content = json.dumps([event.time or number, sorted(bought)]).encode()
                unnamed = f"{event.cart}-{sha256(content).hexdigest()[:12]}"
            yield replace(event, order=event.order or unnamed, items=dict.fromkeys(bought))
            held, last = {}, event
            ordered |= {event.order} - {""}
        else:
            held = {} if event.type == "cart_updated" else held
            for item, count in lines.items():
                if event.type == "item_removed":
                    held[item] = 0 if count is None else max(0, held.get(item, 0) - count)
                else:
                    held[item] = held.get(item, 0) + (1 if count is None else count)
