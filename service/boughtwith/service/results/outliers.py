"""Keeps one enormous order out of the attributed revenue, and leaves ordinary ones exact."""

from collections import defaultdict
from collections.abc import Sequence

from boughtwith.service.results.records import JoinedOrder

LARGE_QUANTILE = 0.99
"""Rounded down, so that the largest of a few orders is never its own measure."""
ENORMOUS = 20
"""As a multiple of a large order in the same currency."""


def scaled_down(orders: Sequence[JoinedOrder]) -> tuple[list[JoinedOrder], int]:
    """The orders, with an enormous one's lines shrunk to a large one's, and how many those are."""
    sizes = list(map(_size, orders))
    by_currency = defaultdict(list)
    for order, size in zip(orders, sizes, strict=True):
        if size:
            by_currency[order.currency].append(size)
    large = {
        currency: sorted(its)[int(LARGE_QUANTILE * (len(its) - 1))]
        for currency, its in by_currency.items()
    }
    scaled, count = list(orders), 0
    for at, (order, size) in enumerate(zip(orders, sizes, strict=True)):
        if order.bought and size and size > ENORMOUS * large[order.currency]:
            share = large[order.currency] / size
            lines = [it._replace(revenue=it.revenue and it.revenue * share) for it in order.bought]
            scaled[at] = order._replace(bought=lines)
            count += 1
    return scaled, count


def _size(order: JoinedOrder) -> float:
    """A line may be priced wrongly, or come without a total."""
    return max(order.total or 0, sum(line.revenue or 0 for line in order.bought))
