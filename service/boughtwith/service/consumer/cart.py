"""One cart: what its events come to, whatever order they arrived in.

A cart keeps its recent events as steps, and replays them in time order whenever one might change
a basket. Once the cart has been silent for the grace period, its steps are settled.

Steps are timed by the sender's clock, which may be fast or slow. So they are compared only with
each other, and silence is measured on the partition's clock.
"""

import math
from bisect import bisect_left
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import starmap
from typing import Self

from pydantic_core import from_json, to_json

from boughtwith.service.consumer.contents import (
    ACTION,
    CUSTOMER,
    DETAIL,
    EVENT_ID,
    LISTING,
    TIME,
    Contents,
    Periods,
    Step,
)
from boughtwith.service.consumer.upgrade import upgraded_cart
from boughtwith.service.domain import limits
from boughtwith.service.domain.customers import NOBODY
from boughtwith.service.domain.events import CHECK_OUT
from boughtwith.service.domain.orders import ABANDONED, OrderRow, without
from boughtwith.service.domain.progress import Progress

_LONG = 200
"""The steps and items from which a cart is too costly to replay and store whole each time."""


@dataclass(slots=True)
class Review:
    added: list[OrderRow]
    withdrawn: list[OrderRow]
    unusable: list[OrderRow]
    """Closings that were still empty, or too large, when their grace period ended."""
    settle_at: float
    """The partition's `settled_until` at which the cart needs its next review."""
    wake_at: float
    """The partition's `clock` at which the cart needs its next review."""


@dataclass(slots=True)
class _Checkpoint:
    """Where a long cart's replay ended. Later steps can go on from there."""

    contents: Contents
    played: int
    last: Step
    ids: set[str]


@dataclass(slots=True)
class CartState:
    settled: Contents = field(default_factory=Contents)
    steps: list[Step] = field(default_factory=list)
    closings: list[OrderRow] = field(default_factory=list)
    """The checkouts and abandonments that a late event may still change."""
    reported: list[float] = field(default_factory=list)
    """The times of the closings that a review has already reported as unusable."""
    revision: int = 0
    is_open: bool = False
    newest: float = 0.0
    """The time of its newest event, by its own clock."""
    heard_at: float = 0.0
    """The partition's watermark when its last event arrived."""
    listed: int = 0
    """How many items the steps list."""
    checkpoint: _Checkpoint | None = None
    read_at: float = -math.inf
    """When this process read its last event."""

    def review(
        self,
        cart_id: str,
        progress: Progress,
        periods: Periods,
        now: float,
        settle_before: float = -math.inf,
    ) -> Review:
        """Say what has changed since the last review, and when the next is due."""
        checkpoint, self.checkpoint = self.checkpoint, None
        if (overdue := progress.settled_until - (self.heard_at + periods.grace)) > 0:
            settle_before = math.nextafter(self.newest + overdue, math.inf)
        review = None
        if checkpoint and settle_before == -math.inf:
            review = self._resume(checkpoint, cart_id, progress.clock, periods)
        return review or self._replay(cart_id, settle_before, progress.clock, periods, now)

    def _replay(
        self, cart_id: str, horizon: float, clock: float, periods: Periods, now: float
    ) -> Review:
        """Settle the steps from before the horizon, and replay the rest."""
        steps = _distinct(sorted(self.steps), periods.grace)
        split = bisect_left(steps, (horizon,))
        self.steps = steps[split:]
        if self.listed:
            self.listed = _count_listed(self.steps)
        base = self.settled
        final = base.play(cart_id, steps[:split], horizon, periods) if split or base.lines else []
        if self.is_finished and not self.closings and all(map(is_usable, final)):
            self.is_open = False  # Most carts end here, and in a backlog nearly all do.
            return Review(final, [], [], math.inf, math.inf)
        current = Contents(base.lines.copy(), base.changed_at, base.sent.copy(), base.is_twin)
        before = self.closings
        self.closings = current.play(cart_id, self.steps, self._own_time(clock), periods)
        self.is_open = current.is_open
        if self.steps and self.is_long and _are_independent_of_clock(self.closings):
            ids = {step[EVENT_ID] for step in self.steps}
            self.checkpoint = _Checkpoint(current, len(self.steps), self.steps[-1], ids)

        settle_at, wake_at = self._due(periods, current)
        found, unusable = final + self.closings, []
        reported = set(self.reported)
        for row in found:
            if not is_usable(row) and row.time not in reported:
                closed_at = self.heard_at - (self.newest - row.time)
                overdue_at = math.nextafter(closed_at + periods.grace, math.inf)
                # Another cart's fast clock may have moved ours, with this one's items on their way.
                has_waited = row.items or now >= self.read_at + periods.grace
                if row.time < horizon or (overdue_at <= clock and has_waited):
                    unusable.append(row)
                else:
                    wake_at = min(wake_at, overdue_at)
        if unusable or self.reported:
            times = self.reported + [row.time for row in unusable]
            self.reported = list({row.time for row in self.closings}.intersection(times))
        if not before:
            return Review(found, [], unusable, settle_at, wake_at)
        known, still_there = set(before), set(found)
        added = [row for row in found if row not in known]
        withdrawn = [row for row in before if row not in still_there]
        return Review(added, withdrawn, unusable, settle_at, wake_at)

    def _resume(
        self, checkpoint: _Checkpoint, cart_id: str, clock: float, periods: Periods
    ) -> Review | None:
        """Play only the new steps, if a whole replay would come to the same."""
        new = _distinct(sorted(self.steps[checkpoint.played :]), periods.grace)
        ids = {step[EVENT_ID] for step in new if step[EVENT_ID]}
        if (
            not new
            or new[0][:EVENT_ID] <= checkpoint.last[:EVENT_ID]
            or not ids.isdisjoint(checkpoint.ids)
        ):
            return None
        added = checkpoint.contents.play(cart_id, new, self._own_time(clock), periods)
        if not _are_independent_of_clock(added):
            return None
        checkpoint.played, checkpoint.last = len(self.steps), new[-1]
        checkpoint.ids |= ids
        self.closings += added
        self.checkpoint, self.is_open = checkpoint, checkpoint.contents.is_open
        return Review(added, [], [], *self._due(periods, checkpoint.contents))

    def _own_time(self, clock: float) -> float:
        return self.newest + (clock - self.heard_at)

    def _due(self, periods: Periods, current: Contents) -> tuple[float, float]:
        """A review's `settle_at` and `wake_at`."""
        abandoned_at = self.heard_at + periods.timeout
        silent_from = self.heard_at if self.steps else abandoned_at if self.closings else math.inf
        settle_at = math.nextafter(silent_from + periods.grace, math.inf)
        return settle_at, abandoned_at if current.lines else math.inf

    def forget(self, customers: Container[int]) -> bool:
        """Says whether the cart had named any of them."""
        if not any(step[CUSTOMER] in customers for step in self.steps):
            return False
        self.steps = [
            _bought_by(NOBODY, step) if step[CUSTOMER] in customers else step for step in self.steps
        ]
        self.closings, self.checkpoint = without(customers, self.closings), None
        return True

    def since(self, step_count: int, closing_count: int) -> "CartState":
        """What the cart has gained, in a form that `extend` takes."""
        steps, closings = self.steps[step_count:], self.closings[closing_count:]
        return CartState(
            Contents(), steps, closings, [], self.revision, self.is_open, self.newest, self.heard_at
        )

    def extend(self, gained: "CartState") -> None:
        self.steps += gained.steps
        self.closings += gained.closings
        self.listed += gained.listed
        self.revision, self.is_open = gained.revision, gained.is_open
        self.newest = max(self.newest, gained.newest)
        self.heard_at = max(self.heard_at, gained.heard_at)

    @property
    def is_long(self) -> bool:
        return len(self.steps) + self.listed + len(self.settled.lines) >= _LONG

    @property
    def is_finished(self) -> bool:
        return not (self.steps or self.settled.lines)

    @property
    def is_full(self) -> bool:
        return len(self.steps) >= limits.CART_EVENTS or self.listed >= limits.CART_LINES

    def to_json(self) -> bytes:
        base = self.settled
        settled = (base.lines, base.changed_at, base.sent, base.is_twin)
        state = self.reported, self.revision, self.is_open, self.newest, self.heard_at
        closings = list(map(tuple, self.closings))  # Pydantic is slow to recognise a subclass.
        return to_json((settled, self.steps, closings, *state))

    @classmethod
    def from_json(cls, stored: bytes) -> Self:
        settled, steps, closings, *state = upgraded_cart(from_json(stored))
        reported, revision, is_open, newest, heard_at = state
        rows = [row._replace(items=tuple(row.items)) for row in starmap(OrderRow, closings)]
        steps = list(map(tuple, steps))
        base, listed = Contents(*settled), _count_listed(steps)
        return cls(base, steps, rows, reported, revision, is_open, newest, heard_at, listed)


def is_usable(row: OrderRow) -> bool:
    return 0 < len(row.items) <= limits.BASKET_ITEMS


def _are_independent_of_clock(closings: list[OrderRow]) -> bool:
    return all(is_usable(row) and row.source != ABANDONED for row in closings)


def _count_listed(steps: list[Step]) -> int:
    return sum(len(step[DETAIL]) for step in steps if step[ACTION] in LISTING)


def _bought_by(customer: int, step: Step) -> Step:
    return (*step[:CUSTOMER], customer)


def _distinct(steps: list[Step], grace: float) -> list[Step]:
    """Drop redeliveries: steps with an id seen in the grace period, or else equal in every way."""
    kept: list[Step] = []
    seen_at: dict[str, float] = {}
    previous: Step | None = None
    for step in steps:
        if step[ACTION] == CHECK_OUT and previous and step[:EVENT_ID] == previous[:EVENT_ID]:
            # Whatever its id, a cart can't be checked out twice at one instant.
            kept[-1] = previous = _bought_by(max(step[CUSTOMER], previous[CUSTOMER]), previous)
            continue
        if event_id := step[EVENT_ID]:
            if event_id in seen_at and step[TIME] <= seen_at[event_id] + grace:
                continue
            seen_at[event_id] = step[TIME]
        elif step == previous:
            continue
        kept.append(previous := step)
    return kept
