"""A product file that is the shop's whole range."""


def test_a_full_sync_unlists_what_the_file_lacks_until_it_is_undone(shop):
    shop.service.sell([["sold", "small"], ["gone"]])
    shop.upload(*({"item": item, "parent": "shirt"} for item in ("small", "large")))
    before = shop.catalog()
    updates, told = [{"item": item} for item in ("sold", "small", "new")], []
    done = shop.upload(*updates, full_sync=True, check=lambda *counts: told.extend(counts))
    assert (done.missing, *told) == (2, 2, 3)
    assert {item for item, its in shop.catalog().items() if "unlisted" in its} == {"gone", "large"}
    shop.undo()
    assert shop.catalog() == before


def test_a_parent_that_a_sync_unlisted_returns_with_its_variants(shop):
    small = {"item": "small", "parent": "shirt", "unlisted": False}
    shop.upload(small, {"item": "shirt", "name": "Shirt"})
    shop.upload({"item": "other"}, full_sync=True)
    assert shop.catalog()["shirt"]["unlisted"]
    shop.upload(small)
    assert shop.catalog() == {"small": {"parent": "shirt"}, "shirt": {"name": "Shirt"}}
