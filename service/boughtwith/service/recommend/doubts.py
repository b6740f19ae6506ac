"""What a merchandiser should hear before a pin is stored."""

from boughtwith.miner.catalog.state import label, state_of
from boughtwith.miner.ranking import Recommender


def is_known(recommender: Recommender, item: str) -> bool:
    """Whether it has been sold, or the catalogue has it."""
    return recommender.view.catalog.mentions(item) or bool(recommender.sold([item]))


def doubts_about_pin(recommender: Recommender, item: str, pin: str) -> list[str]:
    """A sentence for each reason why pinning `pin` to `item` may be a mistake."""
    view, catalog = recommender.view, recommender.view.catalog
    doubts = [
        f"No product with the id {one} has been sold or uploaded."
        for one in (item, pin)
        if not is_known(recommender, one)
    ]
    unseen = f"{label(catalog, pin)} would not be shown."
    if catalog.why_not_shown(pin, pinned=True):
        doubts.append(f"{unseen} {state_of(catalog, pin).detail}")
    elif catalog.product_of(pin) == catalog.product_of(item):
        doubts.append(f"{unseen} It is the same product as {label(catalog, item)}.")
    elif catalog.product_of(pin) in view.never_with([item]):
        doubts.append(f"{unseen} You have said never to suggest it with {label(catalog, item)}.")
    return doubts
