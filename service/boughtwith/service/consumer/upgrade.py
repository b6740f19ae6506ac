"""Carts that were stored in format 1, in today's form."""

from collections import Counter
from typing import Any

from boughtwith.service.consumer.contents import LISTING, TIME
from boughtwith.service.domain.customers import NOBODY
from boughtwith.service.domain.events import CHECK_OUT_UNTIMED
from boughtwith.service.domain.orders import ABANDONED, RECEIPT, SENDERS
from boughtwith.service.domain.upgrade import upgraded_item

_FORMAT_1_FIELDS = 6


def upgraded_cart(stored: list[Any]) -> list[Any]:
    """Format 1 knew only the partition's clock, and left item ids as they were sent."""
    if len(stored) != _FORMAT_1_FIELDS:
        return stored
    (old_lines, changed_at, sent), steps, closings, *state = stored
    lines = Counter[str]()
    for item, quantity in old_lines.items():
        lines[upgraded_item(item)] += quantity
    sent = {order: list(map(upgraded_item, items)) for order, items in sent.items()}
    steps = [
        (time, action, subject, list(map(upgraded_item, detail)), event_id, NOBODY)
        if action in LISTING
        else (time, action, upgraded_item(subject), detail, event_id, NOBODY)
        for time, action, subject, detail, event_id in steps
    ]
    checkouts = {time: (action, order) for time, action, order, *_ in steps if action in LISTING}
    rows = []
    for order, time, source, items, *_ in closings:
        action, order_id = (
            checkouts[time] if source != ABANDONED and time in checkouts else (0, order)
        )
        clock = RECEIPT if action == CHECK_OUT_UNTIMED else SENDERS
        items = sorted(set(map(upgraded_item, items)))
        rows.append([order, time, source, items, 0, time, bool(order_id), clock, NOBODY])
    newest = max([changed_at, *(step[TIME] for step in steps)])
    return [(dict(lines), changed_at, sent), steps, rows, *state, newest, newest]
