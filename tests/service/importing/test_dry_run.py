"""Looking at what an import would change."""

import time

from tests.service.importing.shop import live
from tests.service.pipeline import DAY, HOUR


def test_a_dry_run_counts_each_outcome_and_stores_nothing(shop):
    stored = [live(order, "ab", 0) for order in ("same", "changed", "cancelled")]
    shop.service.send(*stored, live("edited", "ab", 0, updated_at=time.time() + HOUR / 2))
    before = shop.baskets()
    file = [("same", "ab", 0), ("changed", "a", 0), ("cancelled", "ab", 0, "cancelled")]
    file += [("edited", "a", 0), ("new", "c", DAY, "paid", "", "Red "), ("new too", "c", DAY)]
    assert shop.load(file, "--dry-run").splitlines()[:4] == [
        "Orders: 2 new, 1 changed, 1 the same.",
        "It would cancel 1 stored order.",
        "It would leave 1 order alone, which may have been edited, cancelled or restored since "
        "the export.",
        "It would name 1 item.",
    ]
    assert (shop.baskets(), shop.catalog(), shop.imports()) == (before, {}, [])
    shop.load(file)
    assert "0 new, 0 changed, 4 the same" in shop.load(file, "--dry-run")
