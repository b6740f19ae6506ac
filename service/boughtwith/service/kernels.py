"""Compile the service's kernels in advance: `python -m boughtwith.service.kernels`.

Numba compiles a kernel for the exact types that it is called with, so a small shop takes the way
of a real one, through the roles' own code.
"""

import random

from boughtwith.miner.evaluation.periods import Period
from boughtwith.miner.evaluation.trials import Trials
from boughtwith.miner.evaluation.tuning import choices_in
from boughtwith.miner.ranking import RuleTable
from boughtwith.miner.ranking.picking import warm_up_picking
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
            warm_up_mining(settings, tag)
            _run_a_shop(settings, tag)
    # So high a count takes the kernel for dense baskets.
    warm_up_mining(Settings.model_construct(min_count=_FEW_ORDERS // 15 + 1), None)


def warm_up_mining(settings: Settings, tag: int | None) -> None:
    """What a first re-mine needs. A whole tuning would cost a second at each start."""
    warm_up_picking()  # First, since the API comes to it later and then finds it in the cache.
    window = Window(settings, tag)
    _sell(window, tag, range(_FEW_ORDERS))
    snapshot = window.snapshot()
    Miner(settings).mine(snapshot, Tuner(settings, Tuned()).tuned_for(snapshot, requested=True))
    choices_in(Period(snapshot.baskets, snapshot.times, Trials.draw(snapshot.baskets, 10)))


def _run_a_shop(settings: Settings, tag: int | None) -> None:
    window, miner = Window(settings, tag), Miner(settings)
    _sell(window, tag, range(_ORDERS))
    tuned = Tuner(settings, Tuned()).tuned_for(window.snapshot(), requested=True)
    _, first = miner.mine(window.snapshot(), tuned)
    _sell(window, tag, range(_ORDERS, _ORDERS + 1))
    _, second = miner.mine(window.snapshot(), tuned)

    changed, removed = second.changes_since(first)
    loaded = RuleTable.from_rows(first.totals, (row for _, row in first.rows()))
    loaded.patched(second.totals, (row for _, row in changed), removed)


def _sell(window: Window, tag: int | None, numbers: range) -> None:
    rng = random.Random(numbers.start)

    def order(number: int) -> orders.OrderRow:
        """Each customer has a favourite item, and every other order holds the bestseller."""
        buyer = rng.randrange(_CUSTOMERS)
        items = [_ITEMS[buyer % len(_ITEMS)], *rng.sample(_ITEMS, 2)]
        items += [] if number % 2 else ["bestseller"]
        customer = buyer << TAG_BITS | (tag or _TAG)
        return orders.listed(str(number), number, items, customer=customer)

    rows = list(map(order, numbers))
    window.add([Chunk(0, numbers.start, orders.pack(orders.to_frame(rows)))])


if __name__ == "__main__":
    compile_kernels()
