"""A mapped topic's catalogue records, read again and out of order."""

from contextlib import closing

import pytest

from boughtwith.service.store.catalog import read_entry, update_catalog
from boughtwith.service.store.changes import read_changes
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_catalog import apply_mapped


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


def test_a_corrected_mapping_replaces_its_own_value(store):
    name_tea(store, (1, 0, "wrong"))
    assert name_tea(store, (1, 0, "right")) == "right"


def test_an_older_record_still_sets_its_other_fields(store):
    name_tea(store, (9, 0, "Tea"))
    apply_mapped(store, "stock", "s:0", [(1, 0, {"item": "tea", "available": False})])
    assert read_entry(store, "tea").available is False
