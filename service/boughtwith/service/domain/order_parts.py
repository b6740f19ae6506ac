"""Orders that arrive as the rows of tables, in any order, and what those rows add up to."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Final, NamedTuple

from boughtwith.service.domain import limits
from boughtwith.service.domain.events import MICROSECOND, Event

# What a row is to its order. The numbers are stored. Between two readings of one record, as by two
# sources, the higher wins.
REMOVED: Final = 0
WITHDRAWN: Final = 1
"""The order's own row is deleted, or has stopped matching `where`."""
UNPLACED: Final = 2
"""Inserted without matching `where`. There is nothing to take back."""
CANCELLATION: Final = 3
LINE: Final = 4
"""It counts only once its order has a header."""
LONE_LINE: Final = 5
"""A line whose mapping has no headers."""
HEADER: Final = 6
"""The order's own row, without its lines."""
WHOLE: Final = 7

_LINES = (LINE, LONE_LINE)
_BASKET = "basket"
FULL_ROWS = (
    "Have the database log whole rows: ALTER TABLE … REPLICA IDENTITY FULL in PostgreSQL, or "
    "binlog_row_image=FULL in MySQL"
)


class Part(NamedTuple):
    """One change to one row."""

    row: str
    """The same for every change to that row."""
    order: str | None
    """None if the record doesn't say, as when a delete has only the primary key."""
    version: float
    """Epoch seconds. It grows with each change to the row."""
    role: int
    fields: dict[str, Any]
    """Those of a checkout."""
    is_partial: bool = False
    """The record leaves out long values that haven't changed."""
    if_unknown: str | None = None
    """The fault to report if no order is found for it."""

    def marks(self) -> list[str]:
        """Those left by letting go of its order, of that order's basket, and of this line of it."""
        return [_mark(self.order or "", name) for name in ("", _BASKET, self.row)]


def _mark(order_id: str, name: str = "") -> str:
    return blake2b(f"{name}:{order_id}".encode(), digest_size=8).hexdigest()


def cancelled(order_id: str, time: float) -> dict[str, Any]:
    return {"type": "order_cancelled", "order_id": order_id, "time": time}


Row = tuple[float, int, dict[str, Any]]
"""A version, a role and fields. A removed row stays, so that a replay can't bring it back."""


@dataclass(slots=True)
class Order:
    rows: dict[str, Row] = field(default_factory=dict)
    changes: int = 0
    time: float | None = None
    """When it was placed. None until it has a row that places it."""
    since: float = 0.0
    """When it last began or ceased to count."""

    @property
    def version(self) -> float:
        """It grows with every change, but so little that no edit undoes another's cancellation."""
        return self.since + self.changes * MICROSECOND

    def change(self, row: str, version: float, role: int, fields: dict[str, Any]) -> None:
        earlier = self.rows.get(row)
        if earlier is None or (version, role) > earlier[:2]:
            if not self.rows or (earlier and earlier[1] in (WITHDRAWN, UNPLACED, CANCELLATION)):
                self.since = max(self.since, version)
            self.rows[row] = version, role, fields
            self.changes += 1

    def event(self, order_id: str) -> dict[str, Any] | None:
        """What the order has come to. None while it waits for more of its rows."""
        roles = {role for _, role, _ in self.rows.values()}
        latest = max(row[0] for row in self.rows.values())
        if max(roles) > LINE and CANCELLATION not in roles:
            checkout = self._checkout()
            # A local time that is taken for UTC may seem to be later than the row itself.
            first_seen = self.time or min(row[0] for row in self.rows.values())
            self.time = min(checkout.get("time") or first_seen, latest)
            self.since = max(self.since, self.time)
            if checkout["items"]:
                times = {"time": self.time, "updated_at": self.version}
                return {"type": "checkout", "order_id": order_id, **checkout, **times}
        # A line's removal says nothing of an order whose other rows we don't hold.
        if roles & {WITHDRAWN, CANCELLATION} or (REMOVED in roles and self.time is not None):
            self.since = max(self.since, latest)
            return cancelled(order_id, self.version)
        return None

    def marks(self, order_id: str) -> list[str]:
        """What must be remembered of it, so that its later rows can't make a basket of a part."""
        roles = {role for _, role, _ in self.rows.values()}
        if WHOLE in roles or max(roles) < CANCELLATION:
            return []
        if "items" not in (self.event(order_id) or {}):
            return [_mark(order_id)]
        lines = (row for row, (_, role, _) in self.rows.items() if role in _LINES)
        return [_mark(order_id, name) for name in ("", _BASKET, *lines)]

    def _checkout(self) -> dict[str, Any]:
        """A header's fields outrank those of the lines, and the earliest line gives the time."""
        rows = [(role, fields) for _, role, fields in self.rows.values() if role >= LINE]
        rows.sort(key=lambda row: (row[0], -row[1].get("time", 0)))
        checkout: dict[str, Any] = {}
        items: set[str] = set()
        amounts: Counter[str] = Counter()
        for _, fields in rows:
            checkout |= fields
            items.update(fields.get("items", ()))
            amounts.update(fields.get("_amounts", ()))
        return checkout | {"items": sorted(items), "_amounts": dict(amounts)}


@dataclass
class Joined:
    events: list[Event] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


@dataclass
class Assembly:
    """The stored orders that a batch of parts concerns."""

    orders: dict[str, Order] = field(default_factory=dict)
    places: dict[str, list[str]] = field(default_factory=dict)
    """The orders that each row is or was in. A replay must report all of them again."""
    marks: set[str] = field(default_factory=set)
    """Those of the parts' marks that orders left when they were let go, at the limit on rows."""
    horizon: float = 0.0
    """The latest version of any such order."""

    def take(self, parts: Iterable[Part]) -> Joined:
        """Taking the same parts again changes nothing, and gives the same events."""
        joined, touched, removed = Joined(), dict[str, Order](), dict[str, float]()
        for part in parts:
            if self.marks and part.order and part.role != WHOLE:
                is_let_go, has_basket, is_known = (it in self.marks for it in part.marks())
                if is_let_go:
                    lacks_line = has_basket and part.role in _LINES and not is_known
                    if lacks_line or part.role in (WITHDRAWN, CANCELLATION):
                        removed[part.order] = max(part.version, self.horizon + MICROSECOND)
                    part = part._replace(order=None, if_unknown=None)
            if fault := self._take(part, touched):
                joined.faults.append(fault)
        joined.events += filter(None, (order.event(name) for name, order in touched.items()))
        joined.events += (cancelled(order_id, time) for order_id, time in removed.items())
        return joined

    def _take(self, part: Part, touched: dict[str, Order]) -> str | None:
        places = self.places.setdefault(part.row, [])
        if part.order and part.order not in places:
            order = self.orders.setdefault(part.order, Order())
            if len(order.rows) >= limits.ORDER_ROWS:
                return f"an order may have {limits.ORDER_ROWS:,} rows, deleted ones included"
            places.append(part.order)
        fault = None if places else part.if_unknown
        gone = WITHDRAWN if part.role == WITHDRAWN else REMOVED
        for order_id in places:
            order = touched[order_id] = self.orders[order_id]
            if order_id != part.order:
                order.change(part.row, part.version, gone, {})
                continue
            fields = part.fields
            if part.is_partial and part.row in order.rows:
                fields = order.rows[part.row][2] | fields
            if part.is_partial and part.role == WHOLE and not fields.get("items"):
                fault = f"the update leaves out the order's items. {FULL_ROWS}"
            order.change(part.row, part.version, part.role, fields)
        return fault


def assembled(parts: Iterable[Part]) -> list[Event]:
    """What these parts come to by themselves."""
    return Assembly().take(parts).events
