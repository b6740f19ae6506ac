"""A partition's carts: which steps they accept, when they are reviewed, and their orders."""

import math
from collections import OrderedDict
from collections.abc import Callable, Container, Mapping
from time import gmtime, strftime

from boughtwith.service.consumer.cart import CartState, is_usable
from boughtwith.service.consumer.cart_fields import CartFields
from boughtwith.service.consumer.contents import (
    ACTION,
    DETAIL,
    LISTING,
    TIME,
    Contents,
    Periods,
    Step,
)
from boughtwith.service.consumer.timers import Timers
from boughtwith.service.domain import limits, orders
from boughtwith.service.domain.events import ADD, CHECK_OUT, TWIN
from boughtwith.service.domain.orders import ABANDONED, OrderRow, clock_of
from boughtwith.service.domain.progress import Changes, Progress
from boughtwith.service.settings import Settings

_MARGIN = 1.1
_CLOSED_CARTS = 100_000
"""How many are remembered, so that a straggling event can't slip into a cart's next order."""


def as_date(seconds: float) -> str:
    return strftime("%Y-%m-%d %H:%M:%S UTC", gmtime(seconds))


class UnusableError(Exception):
    """Carries a dead letter's reason and detail."""


def _is_abandonment(row: OrderRow) -> bool:
    return row.source == ABANDONED and row.order != TWIN


class OpenCarts:
    def __init__(
        self,
        settings: Settings,
        progress: Progress,
        stored: Mapping[str, bytes],
        emit: Callable[[OrderRow], None],
        reject: Callable[..., None],
    ) -> None:
        self._progress, self._emit, self._reject = progress, emit, reject
        self._periods = Periods(settings.grace_period, settings.cart_timeout)
        self._count_abandoned = settings.count_abandoned
        self._now = 0.0
        self._fields = CartFields()
        self._carts, closed = self._fields.read(stored)
        self._closed = OrderedDict(sorted(closed.items(), key=lambda cart: cart[1]))
        self._settle_timers, self._wake_timers = Timers(), Timers()
        # The first review sets a cart's timers. A dictionary keeps the carts in the order in which
        # they lie in memory, which makes reviewing them quicker than from a set.
        self._to_review = dict.fromkeys(self._carts)
        self._changed: set[str] = set()

    def __len__(self) -> int:
        return len(self._carts)

    def begin_batch(self, now: float) -> None:
        if not self._now:  # The stored carts may have had an event a moment ago.
            for cart in self._carts.values():
                cart.read_at = now
        self._now = now

    def end_batch(self, changes: Changes) -> None:
        """Review the carts that need it, and add those that have changed to `changes`."""
        due = self._settle_timers.pop_until(self._progress.settled_until)
        due += self._wake_timers.pop_until(self._progress.clock)
        self._changed.update(due)
        for cart_id in self._to_review | dict.fromkeys(due):
            if cart_id in self._carts:
                self._review(cart_id)
        self._forget_closed_carts()
        for cart_id in self._changed:
            self._fields.write(
                cart_id, self._carts.get(cart_id), self._closed.get(cart_id), changes
            )
        self._changed, self._to_review = set(), {}

    def forget(self, customers: Container[int]) -> None:
        self._changed.update(name for name, cart in self._carts.items() if cart.forget(customers))

    def newest_time(self, cart_id: str) -> float:
        cart = self._carts.get(cart_id)
        return cart.newest if cart else self._closed.get(cart_id, 0)

    def add_step(self, cart_id: str, step: Step, watermark: float) -> None:
        time, action, grace = step[TIME], step[ACTION], self._periods.grace
        cart = self._carts.get(cart_id)
        # A cart that has room, and that neither has settled nor is due to, takes any step.
        if (
            cart is None
            or cart.heard_at + grace < self._progress.settled_until
            or cart.settled.changed_at
            or cart.is_full
        ):
            cart = self._cart_that_takes(cart_id, step)
        cart.steps.append(step)
        cart.heard_at, cart.read_at = watermark, self._now
        if time > cart.newest:
            cart.newest = time
        if action in LISTING:
            cart.listed += len(step[DETAIL])
        self._changed.add(cart_id)
        if not cart.is_open or action != ADD or cart.closings:
            self._to_review[cart_id] = None
        elif len(cart.steps) == 1:
            self._settle_timers.set(cart_id, watermark + grace)

    def _cart_that_takes(self, cart_id: str, step: Step) -> CartState:
        """Settle what is due, open the cart if it is new, or refuse the step."""
        time, grace = step[TIME], self._periods.grace
        cart = self._carts.get(cart_id)
        # The cart settles now, not when the batch ends, so that the size of batches can't matter.
        if cart and cart.heard_at + grace < self._progress.settled_until:
            self._review(cart_id)
            cart = self._carts.get(cart_id)
        # A backlog brings hours of steps at once. The margin spares a full cart most replays.
        elif cart and cart.is_full and cart.steps[0][TIME] < time - grace * _MARGIN:
            self._review(cart_id, settle_before=time - grace)
            cart = self._carts.get(cart_id)
        settled_at = cart.settled.changed_at if cart else self._closed.get(cart_id, 0.0)
        if not cart and settled_at < self._progress.settled_until - self._periods.timeout:
            settled_at = 0.0  # It is forgotten, or will be when the batch ends.
        self._check_step(cart, step, settled_at)
        if cart is None:
            cart = self._carts[cart_id] = CartState(Contents(changed_at=settled_at))
            self._closed.pop(cart_id, None)
        return cart

    def _check_step(self, cart: CartState | None, step: Step, settled_at: float) -> None:
        time, action = step[TIME], step[ACTION]
        # At a settled step's own time it may be a redelivery, unless it closes the open cart.
        closes = action == CHECK_OUT and cart and cart.settled.lines
        if time < settled_at or (0 < time == settled_at and not closes):
            detail = (
                f"it is dated {as_date(time)}, but its cart is settled up to "
                f"{as_date(settled_at)}, after a grace period of {self._periods.grace:g} seconds"
            )
            raise UnusableError("too_late", detail)
        if cart is None:
            if len(self._carts) >= limits.OPEN_CARTS:
                raise UnusableError("over_limit", f"a partition holds {limits.OPEN_CARTS} carts")
        elif cart.is_full:
            detail = (
                f"a cart may have {limits.CART_EVENTS} events in the grace period, "
                f"listing {limits.CART_LINES} items"
            )
            raise UnusableError("over_limit", detail)
        elif action == ADD and len(cart.settled.lines) > limits.BASKET_ITEMS:
            raise UnusableError("over_limit", f"a cart may hold {limits.BASKET_ITEMS} items")

    def _review(self, cart_id: str, settle_before: float = -math.inf) -> None:
        progress, cart = self._progress, self._carts[cart_id]
        was_open, steps = cart.is_open, len(cart.steps)
        review = cart.review(cart_id, progress, self._periods, self._now, settle_before)
        if len(cart.steps) != steps:
            self._changed.add(cart_id)
        progress.open_carts += cart.is_open - was_open
        for row in review.withdrawn:
            progress.abandoned_carts -= _is_abandonment(row)
            self._announce(cart_id, row, ())
        for row in review.added:
            progress.abandoned_carts += _is_abandonment(row)
            self._announce(cart_id, row, row.items)
        for row in review.unusable:
            self._changed.add(cart_id)  # It remembers what it has reported.
            ids = row.order, cart_id, row.order
            if not row.items:
                self._reject("empty_checkout", "its cart held nothing", None, *ids)
            else:
                detail = f"a basket may hold {limits.BASKET_ITEMS} items"
                self._reject("over_limit", detail, None, *ids)
        self._settle_timers.set(cart_id, review.settle_at)
        self._wake_timers.set(cart_id, review.wake_at)
        if cart.is_finished:
            del self._carts[cart_id]
            self._closed[cart_id] = cart.settled.changed_at
            self._changed.add(cart_id)

    def _forget_closed_carts(self) -> None:
        closed, oldest = self._closed, self._progress.settled_until - self._periods.timeout
        while len(closed) > _CLOSED_CARTS or next(iter(closed.values()), math.inf) < oldest:
            self._changed.add(closed.popitem(last=False)[0])

    def _announce(self, cart_id: str, row: OrderRow, items: tuple[str, ...]) -> None:
        self._changed.add(cart_id)
        cart = self._carts[cart_id]
        if row.clock == orders.SENDERS and clock_of(cart.newest, cart.heard_at) == orders.FAST:
            row = row._replace(clock=orders.FAST)
        if row.source == orders.LISTED:
            self._emit(row)
        elif is_usable(row) and (
            row.source != ABANDONED or (self._count_abandoned and _is_abandonment(row))
        ):
            cart.revision += 1
            self._emit(row.revised(items, cart.revision))
