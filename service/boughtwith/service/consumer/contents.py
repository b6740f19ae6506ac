"""What a cart holds, and how each step changes that."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

from boughtwith.service.consumer.rerouting import is_senders_id
from boughtwith.service.domain.events import (
    ADD,
    CHECK_OUT,
    CHECK_OUT_UNTIMED,
    REMOVE,
    REPLACE,
    TWIN,
)
from boughtwith.service.domain.orders import (
    ABANDONED,
    FROM_CART,
    RECEIPT,
    SENDERS,
    OrderRow,
    listed,
)

LISTING: Final = (REPLACE, CHECK_OUT, CHECK_OUT_UNTIMED)

_REMEMBERED_ORDERS = 20

Step = tuple[float, int, str, Any, str, int]
"""One event of a cart. It is a plain tuple, since those are quickest to make, sort and unpack."""
TIME: Final = 0
ACTION: Final = 1
DETAIL: Final = 3
"""The quantity or the listed items. The item or the order's id comes before it."""
EVENT_ID: Final = 4
CUSTOMER: Final = 5
"""Only a checkout has one."""


class Periods(NamedTuple):
    """Both are in seconds."""

    grace: float
    timeout: float


@dataclass(slots=True)
class Contents:
    lines: dict[str, float] = field(default_factory=dict)
    changed_at: float = 0.0
    sent: dict[str, list[str]] = field(default_factory=dict)
    """The items of the latest checkouts without a time, by order id, or else under ""."""
    is_twin: bool = False
    """Its last addition went to another cart too, which is the one that counts."""

    @property
    def is_open(self) -> bool:
        return bool(self.lines) and not self.is_twin

    def play(
        self, cart_id: str, steps: Iterable[Step], until: float, periods: Periods
    ) -> list[OrderRow]:
        """Apply sorted steps, and return a row for each checkout or abandonment."""
        closings = []
        lines, timeout = self.lines, periods.timeout
        for time, action, subject, detail, event_id, customer in steps:
            previous_time = self.changed_at
            if time >= previous_time + timeout and lines:
                closings.append(self._abandon(cart_id))
            self.changed_at = time
            if action == ADD:
                lines[subject] = lines.get(subject, 0) + detail
                self.is_twin = event_id != "" and event_id.startswith(TWIN)
            elif action == REMOVE:
                # We round, since goods sold by weight have fractional quantities.
                if (left := lines.pop(subject, 0) - detail) > 0 and (left := round(left, 6)):
                    lines[subject] = left
            elif action == REPLACE:
                lines.clear()
                for item in detail:
                    lines[item] = lines.get(item, 0) + 1
            else:
                if time > previous_time + periods.grace or is_senders_id(event_id):
                    self.sent.pop("", None)
                # Without a time, a retry looks later. It must not take what was added since.
                clock = SENDERS if action == CHECK_OUT else RECEIPT
                retried = clock == RECEIPT and self._is_retry(subject, detail)
                order, has_id = subject or cart_id, bool(subject)
                if detail and (has_id or not retried):
                    closings.append(listed(order, time, detail, time, has_id, clock, customer))
                elif not retried:
                    items = tuple(sorted(lines))
                    row = OrderRow(order, time, FROM_CART, items, 0, time, has_id, clock, customer)
                    closings.append(row)
                if not retried:
                    lines.clear()
        if lines and until >= self.changed_at + timeout:
            closings.append(self._abandon(cart_id))
        return closings

    def _is_retry(self, order: str, items: list[str]) -> bool:
        if order and order in self.sent and (not items or items == self.sent[order]):
            return True
        # Without an id, the same items are a new order if the cart was filled with them again.
        if not order and items == self.sent.get("") and set(items) != self.lines.keys():
            return True
        if items or (order and self.lines):
            self.sent[order] = items
            if len(self.sent) > _REMEMBERED_ORDERS:
                del self.sent[next(iter(self.sent))]
        return False

    def _abandon(self, cart_id: str) -> OrderRow:
        items = tuple(sorted(self.lines))
        self.lines.clear()
        time = self.changed_at
        order = TWIN if self.is_twin else f"{cart_id}@{time}"
        return OrderRow(order, time, ABANDONED, items, 0, time, True, SENDERS)
