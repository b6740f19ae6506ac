"""What a customer has bought before, as a request carries it."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

MOST_ORDERS = 50
MOST_LINES = 500


class PastOrder(NamedTuple):
    time: float
    """Epoch seconds."""
    items: tuple[str, ...]


History = Sequence[tuple[float, Sequence[str]]]
"""Newest first. Plain pairs will do, which are far quicker to make than a `PastOrder`."""


def bounded(orders: Iterable[PastOrder]) -> list[PastOrder]:
    """The newest orders, within both limits. The last one may lose some of its items."""
    kept, room = [], MOST_LINES
    for order in islice(orders, MOST_ORDERS):
        kept.append(order if len(order.items) <= room else order._replace(items=order.items[:room]))
        room -= len(order.items)
        if room <= 0:
            break
    return kept
