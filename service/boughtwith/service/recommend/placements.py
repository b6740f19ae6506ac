"""Where a product is suggested: the products for which a cart of that one alone shows it."""

from typing import NamedTuple

from boughtwith.miner.ranking import Recommender, Request, Suggestion
from boughtwith.miner.ranking.pages import rules_into
from boughtwith.service.domain import limits


class Placement(NamedTuple):
    item: str
    place: int
    lift: float | None
    """None for a pin."""


def placements(
    recommender: Recommender, item: str, limit: int, now: float
) -> tuple[list[Placement], bool]:
    """Pins first, then by shared orders, and whether every product that could show it was tried."""
    catalog, ids = recommender.view.catalog, recommender.table.totals.ids
    family = set(catalog.family_of(item))
    sources = [
        owner
        for owner in sorted(recommender.view.with_pins)
        if any(pin.item in family for pin in catalog.entries[owner].pins)
    ]
    for code in recommender.known(family):
        leading = rules_into(recommender.table, code)[: limits.CHECKED_PAGES + 1]
        sources += [ids[other] for other in leading.tolist()]
    sources = list(dict.fromkeys(sources))
    found = [
        Placement(source, place, line.lift if isinstance(line, Suggestion) else None)
        for source in sources[: limits.CHECKED_PAGES]
        for place, line in enumerate(recommender.answer(Request([source], limit, now=now)).lines, 1)
        if line.item in family
    ]
    return found, len(sources) <= limits.CHECKED_PAGES
