"""Format 1 stored item ids as they were sent."""

from boughtwith.miner.baskets.item_ids import clean_id


def upgraded_item(item: str) -> str:
    return clean_id(item) or item
