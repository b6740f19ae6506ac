"""What a cart is answered."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

EmptyReason = Literal[
    "no_rules_yet", "unknown_items", "too_little_evidence", "all_filtered_out", "held_out"
]


class Suggestion(NamedTuple):
    """An item, with the plain figures of its best matching rule: `because` ⇒ `item`."""

    item: str
    lift: float
    confidence: float
    support: float
    because: tuple[str, ...]
    together_count: int
    """Baskets with both `because` and `item`."""
    antecedent_count: int
    item_count: int


class Extra(NamedTuple):
    """An item that no rule put there, so it has no figures."""

    item: str
    source: Literal["pin", "history", "popular", "category"]
    because: tuple[str, ...] = ()


class Answer(NamedTuple):
    pins: list[Extra]
    rules: list[Suggestion]
    fallbacks: list[Extra]
    reason: EmptyReason | None = None
    """Why the lists are empty, if they are."""
    history: Sequence[Extra] = ()
    """The customer's own items that have no rule."""

    @property
    def lines(self) -> list[Extra | Suggestion]:
        """In the order in which they are shown."""
        return [*self.pins, *self.rules, *self.history, *self.fallbacks]
