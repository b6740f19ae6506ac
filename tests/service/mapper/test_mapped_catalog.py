"""A mapped topic's catalogue records, read again and out of order."""

from contextlib import closing
from itertools import permutations

import pytest

from boughtwith.service.domain.progress import Truncation
from boughtwith.service.store.catalog import read_entry, update_catalog
from boughtwith.service.store.changes import read_changes
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_catalog import apply_mapped, truncate_mapped


@pytest.fixture
def store(settings):
    with closing(Store(settings)) as store:
        yield store


def name_tea(store, *records, source="a:0"):
    """Each record is a time, an offset and a name. Gives the name that results."""
    updates = [(time, offset, {"item": "tea", "name": name}) for time, offset, name in records]
    apply_mapped(store, "products", source, updates)
    return read_entry(store, "tea").name


def test_a_replay_undoes_neither_a_later_record_nor_an_edit(store):
    assert name_tea(store, (1, 0, "old"), (2, 1, "new")) == "new"
    assert name_tea(store, (1, 0, "old")) == "new"
    update_catalog(store, [{"item": "tea", "name": "edited"}])
    assert name_tea(store, (1, 0, "old"), (2, 1, "new")) == "edited"
    assert name_tea(store, (3, 2, "newest")) == "newest"
    assert [one.who for one in read_changes(store)] == ["topic products", "admin", "topic products"]


def test_offsets_decide_in_a_partition_and_times_between_them(store):
    assert name_tea(store, (50, 0, "first"), (10, 1, "slow clock")) == "slow clock"
    assert name_tea(store, (50, 0, "first")) == "slow clock"
    assert name_tea(store, (40, 9, "earlier"), source="a:1") == "slow clock"
    assert name_tea(store, (60, 0, "recreated"), source="b:0") == "recreated"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_truncation_unlists_what_was_not_reloaded_in_any_order_and_through_a_replay(store, order):
    def rows(source, *records):
        updates = [(at, at, {"item": it, "name": it, "unlisted": False}) for at, it in records]
        apply_mapped(store, source[0], source, updates)

    def truncate():
        rows("a:0", (1, "pot"), (2, "egg"), (8, "egg"))
        cut = Truncation(5, 5, {"unlisted": True})
        truncate_mapped(store, "a", "a:0", cut, "")

    rows("b:0", (1, "ham"))
    steps = truncate, lambda: rows("a:1", (3, "jam")), lambda: rows("a:2", (4, "tea"), (6, "tea"))
    for step in order * 2:
        steps[step]()
    items = "pot", "egg", "jam", "tea", "ham"
    assert [item for item in items if read_entry(store, item).unlisted] == ["pot", "jam"]


def test_a_corrected_mapping_replaces_its_own_value(store):
    name_tea(store, (1, 0, "wrong"))
    assert name_tea(store, (1, 0, "right")) == "right"


def test_an_older_record_still_sets_its_other_fields(store):
    name_tea(store, (9, 0, "Tea"))
    apply_mapped(store, "stock", "s:0", [(1, 0, {"item": "tea", "available": False})])
    assert read_entry(store, "tea").available is False
