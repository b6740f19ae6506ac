"""What a rule table knows besides its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int32s
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.distributed import PartitionedBaskets
from boughtwith.miner.errors import InputError
from boughtwith.miner.rule_table.chance import Chance
from boughtwith.miner.rule_table.habits import Habits, learn_habits
from boughtwith.miner.rule_table.recipe import Recipe
from boughtwith.miner.rule_table.sales import Sales, recent_sales


@dataclass(frozen=True, eq=False)
class Totals:
    """The figures that nearly every order changes, kept apart so that rows rarely do."""

    ids: Sequence[str]
    """The text of each item code."""
    item_counts: Int32s
    """How many baskets hold each item."""
    basket_count: int
    recipe: Recipe
    chance: Chance = field(default_factory=Chance)
    sales_and_habits: bytes | None = None
    """The bytes of `sales` and then, if any customer has come back, those of `habits`."""

    def __post_init__(self) -> None:
        if len(self.ids) != len(self.item_counts):
            raise InputError(f"{len(self.ids)} item ids came with {len(self.item_counts)} counts")

    @classmethod
    def of(
        cls, baskets: Baskets | PartitionedBaskets, times: Floats | None, recipe: Recipe
    ) -> "Totals":
        counts = baskets.item_counts.astype(np.int32)
        sales = recent_sales(baskets, times, counts).to_bytes()
        if habits := learn_habits(baskets, counts):
            sales += habits.to_bytes()
        return cls(list(baskets.ids), counts, len(baskets), recipe, sales_and_habits=sales)

    @property
    def sales(self) -> Sales:
        return Sales.from_bytes(self.sales_and_habits, len(self.ids))

    @property
    def habits(self) -> Habits:
        count = len(self.ids)
        return Habits.from_bytes((self.sales_and_habits or b"")[Sales.size(count) :], count)
