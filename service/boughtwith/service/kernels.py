"""Compile the service's kernels in advance: `python -m boughtwith.service.kernels`.

Numba compiles a kernel for the exact types that it is called with, so a small shop takes the way
of a real one, through the roles' own code.
"""

import random

from boughtwith.miner.ranking import RuleTable
from boughtwith.miner.ranking.warm_up import warm_up
from boughtwith.service.domain import orders
from boughtwith.service.domain.customers import TAG_BITS
from boughtwith.service.reminer.mining import Miner
from boughtwith.service.reminer.tuner import Tuner
from boughtwith.service.reminer.window import Window
from boughtwith.service.settings import Settings
from boughtwith.service.store.chunks import Chunk
from boughtwith.service.store.rules.versions import Tuned

_ITEMS = [f"item {number}" for number in range(30)]
_CUSTOMERS, _TAG = 500, 1
_ORDERS = 6_000
"""With many fewer, the recipe isn't tuned."""


def compile_kernels() -> None:
    warm_up()
    # Both ways of keeping rules, whatever the environment says.
    for settings in (Settings.model_construct(), Settings.model_construct(min_count=3)):
        for tag in (None, _TAG):  # Without customers, and with them.
            first, second = mine_a_shop(settings, tag)
            changed, removed = second.changes_since(first)
            loaded = RuleTable.from_rows(first.totals, (row for _, row in first.rows()))
            loaded.patched(second.totals, (row for _, row in changed), removed)


def mine_a_shop(settings: Settings, tag: int | None) -> tuple[RuleTable, RuleTable]:
    """Tune, mine, and mine again after one more order. Gives both versions."""
    window, miner, rng = Window(settings, tag), Miner(settings), random.Random(0)

    def order(number: int) -> orders.OrderRow:
        """Each customer has a favourite item, and every other order holds the bestseller."""
        buyer = rng.randrange(_CUSTOMERS)
        items = [_ITEMS[buyer % len(_ITEMS)], *rng.sample(_ITEMS, 2)]
        items += [] if number % 2 else ["bestseller"]
        return orders.listed(str(number), number, items, customer=buyer << TAG_BITS | _TAG)

    def sell(numbers: range) -> None:
        rows = list(map(order, numbers))
        window.add([Chunk(0, numbers.start, orders.pack(orders.to_frame(rows)))])

    sell(range(_ORDERS))
    tuned = Tuner(settings, Tuned()).tuned_for(window.snapshot(), requested=True)
    _, first = miner.mine(window.snapshot(), tuned)
    sell(range(_ORDERS, _ORDERS + 1))
    _, second = miner.mine(window.snapshot(), tuned)
    return first, second


if __name__ == "__main__":
    compile_kernels()
