"""Each product's own rows for some products, from baskets here or on other machines."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int64s
from boughtwith.miner.apriori import bestsellers
from boughtwith.miner.apriori.bestsellers import Tallies
from boughtwith.miner.apriori.per_product import Choice, ProductRows, rows_of_products
from boughtwith.miner.apriori.sharding import DistributedBaskets
from boughtwith.miner.apriori.weighted_tally import Shop, Tallier
from boughtwith.miner.baskets.baskets import GUEST, Baskets
from boughtwith.miner.baskets.customers import customers_of, joined
from boughtwith.miner.baskets.inverted_index import inverted_index
from boughtwith.miner.baskets.recode import LEFT_OUT, recode
from boughtwith.miner.rule_table.recipe import Recipe
from boughtwith.miner.rule_table.weights import basket_weights

_LINES_A_GROUP = 50_000_000
"""About how many lines one machine is sent for its group of products."""

_Piece = tuple[Baskets, Int64s]
"""Baskets and their weights."""


class Side(NamedTuple):
    """The window before or after a change."""

    baskets: Baskets
    times: Floats | None
    changed: Int64s
    """The positions of the baskets that the other side lacks."""


class Recount(NamedTuple):
    choice: Choice
    recipe: Recipe
    shared_ids: frozenset[int]
    """The customers whose baskets are taken for guests'."""

    def in_full(
        self, products: Int64s, baskets: Baskets | DistributedBaskets, times: Floats | None
    ) -> ProductRows:
        if isinstance(baskets, Baskets):
            return rows_of_products(Shop.of(*self._weighed(baskets, times)), products, self.choice)
        sizes = np.arange(len(baskets.size_counts), dtype=float)
        groups = max(baskets.parallelism, int(baskets.size_counts @ sizes**2) // _LINES_A_GROUP)
        job = _GroupJob(self, products, groups)
        return ProductRows.join(baskets.in_groups(job.split, job.mine, groups))

    def of_changes(
        self, products: Int64s, before: Side, now: Side, tallies: Mapping[int, Tallies]
    ) -> tuple[ProductRows, dict[int, Tallies]]:
        """The products' rows, and the tallies of those that are bestsellers."""
        leading = bestsellers.bestsellers(now.baskets.item_counts).intersection(products.tolist())
        done = {}
        if running := leading.intersection(tallies):
            came, went = self._changes(before, now)
            for product in running:
                if it := bestsellers.updated(product, tallies[product], came, went, self.choice):
                    done[product] = it
        ((_, held),) = _holding(now.baskets, np.setdiff1d(products, list(done)), groups=1)
        shop = Shop.of(*self.piece(now.baskets, now.times, held))
        tallier = Tallier(shop)
        for product in leading.difference(done):
            done[product] = bestsellers.counted(product, tallier, self.choice)
        others = rows_of_products(shop, np.setdiff1d(products, list(done)), self.choice)
        found = ProductRows.join([others, *(rows for _, rows in done.values())])
        return found, {product: its for product, (its, _) in done.items()}

    def piece(self, baskets: Baskets, times: Floats | None, positions: Int64s) -> _Piece:
        its_times = positions.astype(float) if times is None else times[positions]
        return self._weighed(baskets.take(positions), its_times)

    def _weighed(self, baskets: Baskets, times: Floats | None) -> _Piece:
        if self.shared_ids:
            customers = customers_of(baskets)
            is_shared = np.isin(customers, np.array(list(self.shared_ids), np.uint64))
            baskets = baskets.with_customers(customers * ~is_shared)
        return baskets, basket_weights(np.diff(baskets.offsets), times, self.recipe)

    def _changes(self, before: Side, now: Side) -> tuple[Tallier, Tallier]:
        """One more order changes the weight of its buyer's others, so all of theirs are taken."""
        buyers = np.concatenate([customers_of(it.baskets)[it.changed] for it in (before, now)])
        buyers = np.setdiff1d(buyers, np.array([GUEST, *self.shared_ids], np.uint64))

        def tallier(side: Side) -> Tallier:
            theirs = np.flatnonzero(np.isin(customers_of(side.baskets), buyers))
            part, weights = self.piece(side.baskets, side.times, np.union1d(side.changed, theirs))
            return Tallier(Shop.of(Baskets(part.offsets, part.items, ids, part.customers), weights))

        ids = now.baskets.ids
        return tallier(now), tallier(before)


class _GroupJob(NamedTuple):
    """Products are mined in groups, each from the baskets that hold any of its products."""

    recount: Recount
    products: Int64s
    groups: int

    def split(self, baskets: Baskets, times: Floats | None) -> Iterator[tuple[int, _Piece]]:
        blanks = [""] * len(baskets.ids)  # Every piece would otherwise carry all the ids' text.
        unnamed = Baskets(baskets.offsets, baskets.items, blanks, baskets.customers)
        for group, held in _holding(baskets, self.products, self.groups):
            yield group, self.recount.piece(unnamed, times, held)

    def mine(self, group: int, pieces: list[_Piece]) -> ProductRows:
        parts, weights = zip(*pieces, strict=True)
        shop = Shop.of(joined(list(parts)), np.concatenate(weights))
        return rows_of_products(
            shop, self.products[group :: self.groups].copy(), self.recount.choice
        )


def _holding(baskets: Baskets, products: Int64s, groups: int) -> Iterator[tuple[int, Int64s]]:
    """For each group of the products, the positions of the baskets that hold any of it."""
    group_of = np.full(len(baskets.ids), LEFT_OUT, np.int32)
    group_of[products] = np.arange(len(products)) % groups
    of_groups, kept = recode(baskets, group_of, [""] * groups)
    starts, postings = inverted_index(of_groups.offsets, of_groups.items, groups)
    for group in range(groups):
        yield group, kept[postings[starts[group] : starts[group + 1]]]
