"""One partition's events, turned into order rows. No I/O, and the time is passed in."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

from boughtwith.service.consumer.contents import Step
from boughtwith.service.consumer.open_carts import OpenCarts, UnusableError, as_date
from boughtwith.service.consumer.parsing import OVERSIZED, events_in, fault_of
from boughtwith.service.consumer.rerouting import REROUTED, UNTIMED, Rerouter, rerouted
from boughtwith.service.domain import limits, orders, sales
from boughtwith.service.domain.customers import NOBODY, customer_of, digested
from boughtwith.service.domain.events import (
    CANCEL,
    CHECK_OUT,
    CHECK_OUT_UNTIMED,
    EVENT_TYPES,
    FORGET,
    MICROSECOND,
    key_of,
    order_of,
)
from boughtwith.service.domain.imports import NOTED
from boughtwith.service.domain.orders import CLOCKS_AGREE_SECONDS, OrderRow, clock_of
from boughtwith.service.domain.progress import (
    GENERATION_OFFSETS,
    Changes,
    DeadLetter,
    Progress,
    Reason,
)
from boughtwith.service.event_log.interface import Batch, Oversized, Record
from boughtwith.service.settings import Settings

_SETTLING_EVENTS = 1_000
"""`settled_until` trails the events' median time by once to twice this many events."""
_SAMPLES = 10
PLAUSIBLE_SINCE = 1e9
"""A record stamped before 2001 comes from a producer that has no clock, or gave seconds."""


def describe_loss(batch: Batch) -> str:
    if batch.replaced and not batch.missed:
        return "the log was replaced or cut short, and can't say whether anything was unread"
    if batch.replaced:
        return f"the log was replaced or cut short, with at least {batch.missed} offsets unread"
    return f"the log had deleted {batch.missed} offsets before they were read"


def _in_the_future(time: float, received: float) -> UnusableError:
    return UnusableError(
        "future_time",
        f"it is dated {as_date(time)} but arrived {as_date(received)}, and may be up to "
        f"{limits.FUTURE_SECONDS // 60} minutes in the future",
    )


class Partition:
    def __init__(
        self, settings: Settings, progress: Progress, stored_carts: Mapping[str, bytes]
    ) -> None:
        self.progress = progress
        self._now = 0.0
        self._key = settings.customer_key()
        progress.fingerprint = self._key.fingerprint if self._key else ""
        self._forgotten: frozenset[int] = frozenset()
        self._rerouter = Rerouter()
        self._changes = Changes()
        self._rows: list[OrderRow] = []
        self._receipts: list[sales.Receipt] = []
        self.is_recording = False
        """Carts are being recorded, so the joiner wants to hear of every order."""
        self._carts = OpenCarts(settings, progress, stored_carts, self._rows.append, self._reject)

    def apply(self, batch: Batch, now: float, forgotten: frozenset[int] = frozenset()) -> Changes:
        """`forgotten` has the customers that any partition's stored events have forgotten."""
        progress, self._now = self.progress, now
        self._carts.begin_batch(now)
        watermark = progress.watermark
        if forgotten is not self._forgotten:
            self._forgotten = forgotten
            self._carts.forget(forgotten)
        self._take_records(batch)
        if batch.missed or batch.replaced:  # This letter is last, so that it survives the cap.
            progress.missed += max(batch.missed, 1)  # A loss of unknown size must show too.
            offset = (progress.next_offset or 0) % GENERATION_OFFSETS
            self._changes.dead_letters.append(
                DeadLetter(now, "missed", describe_loss(batch), offset)
            )
        progress.next_offset = batch.next_offset
        if progress.watermark > watermark or not self._carts:
            progress.watermark_moved_at = now
        # Silence only counts as idleness when we know that nothing is waiting to be read.
        quiet = now - progress.watermark_moved_at if batch.caught_up else 0
        progress.clock = max(progress.clock, progress.watermark + quiet)

        changes = self._changes
        if changes.forgotten:
            self._carts.forget(changes.forgotten)
            self._rows[:] = orders.without(changes.forgotten, self._rows)
        self._carts.end_batch(changes)
        if self._rows or self._receipts:
            rows = orders.to_frame(self._rows)
            changes.chunk = orders.pack(rows) if self._rows else None
            changes.sales = sales.pack(rows, self._receipts, is_recording=self.is_recording)
        del changes.dead_letters[: -limits.DEAD_LETTERS]
        self._rows.clear()
        self._receipts.clear()
        self._changes = Changes()
        return changes

    def _take_records(self, batch: Batch) -> None:
        """Only the log's content decides here, so that a replay gives what the live run gave."""
        progress, now, key, strays = self.progress, self._now, self._key, batch.strays
        sampled_every = math.ceil(_SETTLING_EVENTS / _SAMPLES)
        for record, event in zip(batch.records, events_in(batch.records, key), strict=True):
            if event is None:
                self._pass_over(record)
                continue
            if "customer_id" in event:
                event = digested(event, key)
            received = record.timestamp / 1000
            if not PLAUSIBLE_SINCE < received <= now:
                received = now
            if event["type"] == NOTED:
                if event["note"].id > received + limits.FUTURE_SECONDS:
                    self._reject("future_time", "no import has that id yet", record.offset)
                else:
                    self._changes.imports.append(event["note"])
                continue
            if record.key is None and batch.needs_keys and event.get("cart_id"):
                place = f"{batch.partition}:{record.offset}"
                self._changes.rerouted.append(self._rerouter.record(event, received, place))
                progress.rerouted += 1
                continue
            # Events without a time keep the log's order, but don't follow another's fast clock.
            if progress.received_at - CLOCKS_AGREE_SECONDS < received <= progress.received_at:
                received = progress.received_at + MICROSECOND
            if strays and record.key in strays and event.get("cart_id"):
                # A replay may take it here as well. With the same time, the two are one order.
                place = f"{batch.partition}:{record.offset}"
                self._changes.rerouted.append(rerouted(event, received, place))
                progress.rerouted += 1
                progress.received_at = received
                continue
            try:
                progress.watermark = self._take_event(event, received)
            except UnusableError as error:
                reason, detail = error.args
                ids = key_of(event), event.get("cart_id"), event.get("order_id")
                self._reject(reason, detail, record.offset, *ids)
                continue
            progress.accepted += 1
            progress.received_at = received
            if not progress.accepted % sampled_every:
                self._sample_time(min(event.get("time") or received, progress.watermark))

    def _pass_over(self, record: Record) -> None:
        if record.value is None:
            self.progress.tombstones += 1
        elif type(record) is Oversized:
            self._reject("over_limit", OVERSIZED, record.offset)
        else:
            self._reject(*fault_of(record.value, record.headers, self._key), record.offset)

    def _sample_time(self, time: float) -> None:
        """Carts settle by the median time, since one fast clock can move the watermark."""
        progress = self.progress
        progress.sampled_times.append(time)
        if not progress.accepted % _SETTLING_EVENTS:
            progress.settled_until = max(progress.settled_until, progress.settling_until)
            progress.settling_until = statistics.median_low(progress.sampled_times)
            progress.sampled_times = []

    def _take_event(self, event: Any, received: float) -> float:
        """Apply one event, and return the new watermark."""
        cart_id, event_id = event.get("cart_id"), event.get("id") or ""
        if (time := event.get("time")) is None:
            # The event follows its cart's others, even if their clock is fast.
            time = max(received, self._carts.newest_time(cart_id) + MICROSECOND)
        elif time > received + limits.FUTURE_SECONDS:
            raise _in_the_future(time, received)
        # Rerouted events come from partitions that are read at different paces.
        is_rerouted = event_id and event_id.startswith(REROUTED)
        moment = received if time > received or is_rerouted else time
        if (watermark := self.progress.watermark) < moment:
            watermark = moment
        kind = EVENT_TYPES[event["type"]]
        action, (subject, detail) = kind.action, kind.operands(event)
        if action < CHECK_OUT:
            step = time, action, subject, detail, event_id, NOBODY
            self._carts.add_step(cart_id, step, watermark)
            return watermark
        if import_id := event.get("_import"):
            latest = max(import_id, event.get("updated_at") or 0, event.get("_as_of", 0))
            if latest > received + limits.FUTURE_SECONDS:
                raise _in_the_future(latest, received)
            self._rows.append(orders.imported(import_id, event, self._buyer(event)))
            return self.progress.watermark
        if action == FORGET:
            if customer := customer_of(event):
                self._changes.forgotten.add(customer)
            return self.progress.watermark
        if action == CANCEL:
            clock = clock_of(event.get("time"), received)
            row = orders.cancellation(order_of(event), time, bool(subject), clock)
            self._rows.append(orders.identified(row, event))
            return self.progress.watermark
        if event.get("time") is None or event_id.startswith(UNTIMED):
            action = CHECK_OUT_UNTIMED
        step = time, action, subject, detail, event_id, self._buyer(event)
        self._take_checkout(event, step, received, watermark)
        if cart_id or self.is_recording or "_cart_digest" in event:
            self._receipts.append(sales.receipt(event, time))
        # An order that has neither a cart nor a time of its own must not advance the watermark.
        return watermark if cart_id or event.get("time") else self.progress.watermark

    def _buyer(self, event: Any) -> int:
        if (customer := customer_of(event)) in self._forgotten:
            self._changes.returned.add(customer)
            return NOBODY
        return customer if self._key else NOBODY

    def _take_checkout(self, event: Any, step: Step, received: float, watermark: float) -> None:
        time, action, order_id, items, event_id, customer = step
        cart_id = event.get("cart_id")
        if not items:
            if not cart_id:
                raise UnusableError("empty_checkout", "it has neither items nor a cart")
            return self._carts.add_step(cart_id, step, watermark)
        if (updated := event.get("updated_at")) is not None:
            if updated > received + limits.FUTURE_SECONDS:
                raise _in_the_future(updated, received)
        elif not cart_id and event_id and action == CHECK_OUT_UNTIMED:
            # Only its id tells a redelivery from a later version, and carts remember ids.
            cart_id = f" {order_id}"  # No real cart's id starts with a space.
        try:
            if cart_id:
                self._carts.add_step(cart_id, step, watermark)
                if updated is None:
                    return None  # The cart's review reports the order.
        except UnusableError:
            pass  # The order needs nothing from its cart.
        clock = clock_of(updated or event.get("time"), received)
        row = orders.listed(order_of(event), time, items, updated, bool(order_id), clock, customer)
        row = orders.identified(row, event)
        if updated == 0:
            row = row._replace(source=orders.EDITED, updated=time)
        is_late = received > max(time, row.updated) + CLOCKS_AGREE_SECONDS
        return self._rows.append(row._replace(as_of=received) if is_late else row)

    def _reject(
        self, reason: Reason, detail: str, offset: int | None = None, *ids: str | None
    ) -> None:
        """The `ids` are the key, the cart's and the order's."""
        self.progress.rejected += 1
        self._changes.dead_letters.append(DeadLetter(self._now, reason, detail, offset, *ids))
