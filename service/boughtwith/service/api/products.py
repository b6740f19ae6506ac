"""A product as the merchandisers' routes describe it."""

import time
from typing import Any

from boughtwith.miner.catalog.entry import BLANK, Period
from boughtwith.miner.catalog.state import State, state_of
from boughtwith.miner.ranking import Recommender
from boughtwith.service.api.schemas import browsing
from boughtwith.service.api.schemas.browsing import Counted, Named, NeverWith, Pinned, Product
from boughtwith.service.domain.catalog_updates import dates_of


def named(recommender: Recommender, item: str) -> Named:
    catalog = recommender.view.catalog
    return Named(item=item, name=catalog.name_of(item), why_not_shown=catalog.why_not_shown(item))


def counted(recommender: Recommender, item: str) -> Counted:
    counts = recommender.table.totals.item_counts[recommender.known([item])]
    return Counted(**dict(named(recommender, item)), baskets=int(counts.sum()))


def described_state(recommender: Recommender, state: State) -> browsing.State:
    return browsing.State(**state._asdict(), name=recommender.view.catalog.name_of(state.item))


def product(recommender: Recommender, item: str) -> Product:
    catalog, now = recommender.view.catalog, time.time()
    entry, top = catalog.entries.get(item, BLANK), catalog.product_of(item)

    def opposite(owner: str, other: str) -> Named:
        return named(recommender, other if catalog.product_of(owner) == top else owner)

    return Product(
        **dict(counted(recommender, item)),
        product=top,
        hidden=bool(entry.hidden),
        hidden_dates=_dates(entry.hidden),
        ignored=bool(entry.ignored),
        ignored_dates=_dates(entry.ignored),
        available=entry.available is not False,
        boost=entry.boost,
        margin=catalog.margins.get(item),
        state=described_state(recommender, state_of(catalog, item, recommender.stopped)),
        pins=[
            Pinned.model_validate(
                dict(named(recommender, pin.item), active=pin.holds_at(now), **dates_of(pin))
            )
            for pin in entry.pins
        ],
        never_with=[
            NeverWith(**dict(opposite(owner, other)), owner=owner, other=other)
            for owner, other in catalog.never_with(item)
        ],
    )


def _dates(switch: bool | Period) -> Any:
    return dates_of(switch) if isinstance(switch, Period) else None
