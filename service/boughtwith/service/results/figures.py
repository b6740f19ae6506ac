"""Changes and sums of money as people read them."""

from collections.abc import Iterable

from boughtwith.service.results.models import Interval, Money

NONE = "-"


def estimate(change: Interval) -> str:
    return NONE if change.estimate is None else f"{change.estimate:+,.1%}"


def span(change: Interval) -> str:
    if change.low is None:
        return NONE
    return f"{change.low:+,.1%} " + (
        "or more" if change.high is None else f"to {change.high:+,.1%}"
    )


def amounts(sums: Iterable[Money], separator: str = ", ") -> str:
    return (
        separator.join(f"{one.amount:,.2f} {one.currency or ''}".rstrip() for one in sums) or NONE
    )
