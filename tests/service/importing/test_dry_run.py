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


def test_a_dry_run_tells_apart_shopify_orders_with_one_name(shop):
    def load(rows, *options):
        (path := shop.folder / "export.csv").write_text(f"Name,Id,Created at,Lineitem name\n{rows}")
        return shop.run("import", str(path), *options)

    old, new = "#1,9,2021-01-01 10:00:00 +0000,Jam\n", "#1,7,2024-01-01 10:00:00 +0000,Tea\n"
    load(old)
    assert "1 new, 0 changed, 0 the same" in load(new, "--dry-run")
    assert "1 new, 0 changed, 1 the same" in load(old + new, "--dry-run")
