"""Compile the service's kernels in advance: `python -m boughtwith.service.kernels`.

Numba compiles a kernel for the exact types that it is called with, so a small shop takes the way
of a real one, through the roles' own code.
"""

import random
from collections.abc import Iterator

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
_ORDERS, _FEW_ORDERS = 6_000, 200
"""Enough for the recipe to be tuned, and too few."""


def compile_kernels() -> None:
    warm_up()
    # Both ways of keeping rules, whatever the environment says.
    for settings in (Settings.model_construct(), Settings.model_construct(min_count=3)):
        for tag in (None, _TAG):  # Without customers, and with them.
            first, second = _versions(settings, tag, _ORDERS)
            changed, removed = second.changes_since(first)
            loaded = RuleTable.from_rows(first.totals, (row for _, row in first.rows()))
            loaded.patched(second.totals, (row for _, row in changed), removed)


def warm_up_mining(settings: Settings) -> None:
    """Only what every first re-mine needs. Tuning would cost a second at each start."""
    next(_versions(settings, settings.customer_tag(), _FEW_ORDERS))


def _versions(settings: Settings, tag: int | None, size: int) -> Iterator[RuleTable]:
    """The rules of a shop with `size` orders, and then those after one more."""
    window, miner, rng = Window(settings, tag), Miner(settings), random.Random(0)

    def order(number: int) -> orders.OrderRow:
        """Each customer has a favourite item, and every other order holds the bestseller."""
        buyer = rng.randrange(_CUSTOMERS)
        items = [_ITEMS[buyer % len(_ITEMS)], *rng.sample(_ITEMS, 2)]
        items += [] if number % 2 else ["bestseller"]
        customer = buyer << TAG_BITS | (tag or _TAG)
        return orders.listed(str(number), number, items, customer=customer)

    def sell(numbers: range) -> None:
        rows = list(map(order, numbers))
        window.add([Chunk(0, numbers.start, orders.pack(orders.to_frame(rows)))])

    sell(range(size))
    tuned = Tuner(settings, Tuned()).tuned_for(window.snapshot(), requested=True)
    yield miner.mine(window.snapshot(), tuned)[1]
    sell(range(size, size + 1))
    yield miner.mine(window.snapshot(), tuned)[1]


if __name__ == "__main__":
    compile_kernels()
