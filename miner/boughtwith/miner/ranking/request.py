"""What a caller asks for."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from boughtwith.miner.ranking.history import History
from boughtwith.miner.thresholds import Number

Pick = Literal["evidence", "lift"]
"""The same two names say how an answer is sorted."""
Fallback = Literal["none", "popular", "category"]


class Options(NamedTuple):
    """Thresholds add to the recommender's own. All of them apply before the cut to `limit`."""

    min_confidence: Number = 0
    min_lift: Number = 0
    significant: bool = False
    """Use only rules that stand out from chance."""
    order: Pick = "lift"
    categories: Sequence[str] = ()
    """If there are any, suggest only from these."""
    exclude_categories: Sequence[str] = ()
    max_per_category: int | None = None
    fallback: Fallback = "none"
    exclude_cart_categories: bool | None = None
    """None leaves it to the shop's setting."""

    @property
    def has_thresholds(self) -> bool:
        """A customer's own item has no figures that could meet one, unless it has a rule."""
        return bool(self.min_confidence or self.min_lift or self.significant)


DEFAULTS = Options()


class Request(NamedTuple):
    items: list[str]
    limit: int = 10
    exclude: list[str] = []  # noqa: RUF012 (it is never changed)
    options: Options = DEFAULTS
    now: float = 0.0
    """Epoch seconds, for the dates of pins."""
    history: History = ()
    """The customer's earlier orders, newest first."""
