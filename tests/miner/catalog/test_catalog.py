"""The pure catalogue: what families inherit, and what an update touches."""

import gc
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import BLANK, Entry, Pin

IDS = "abcdef"
ENTRIES = st.builds(
    Entry,
    name=st.sampled_from([None, None, "x - 1", "x - 2", "Postage"]),
    category=st.sampled_from([None, None, "x", "y"]),
    parent=st.none() | st.sampled_from(IDS),
    available=st.none() | st.booleans(),
    is_product=st.sampled_from([None, None, True, False]),
    suspected=st.sampled_from([None, None, "prices"]),
    hidden=st.sampled_from([False, False, True]),
    ignored=st.sampled_from([False, False, True]),
    pins=st.just(()),
    never_with=st.just(()) | st.tuples(st.sampled_from(IDS)),
)


def shirts(shirt=None, blue=None, red=None):
    return Catalog().updated(
        {
            "shirt": Entry(**shirt or {}),
            "red": Entry(parent="shirt", **red or {}),
            "blue": Entry(parent="shirt", **blue or {}),
        }
    )


def facts(catalog, item):
    asked = catalog.name_of, catalog.category_of, catalog.why_not_shown, catalog.product_of
    return [ask(item) for ask in asked]


def test_an_item_that_is_not_listed_is_its_own_product_and_is_shown():
    assert facts(shirts(), "tea") == [None, None, None, "tea"]
    assert shirts().is_shown("tea")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"hidden": True}, "hidden"),
        ({"available": False}, "sold_out"),
        ({"ignored": True}, "ignored"),
    ],
)
def test_a_reason_passes_down_to_every_variant_and_up_only_from_all_of_them(fields, reason):
    assert shirts(shirt=fields).why_not_shown("red") == reason
    assert shirts(red=fields).is_shown("shirt")
    assert shirts(red=fields).is_shown("blue")
    assert shirts(red=fields, blue=fields).why_not_shown("shirt") == reason


def test_a_category_is_the_items_own_then_its_parents_then_its_first_variants():
    catalog = shirts(shirt={"category": "tops"}, red={"category": "sale"})
    assert [catalog.category_of(item) for item in ("red", "blue")] == ["sale", "tops"]
    assert shirts(red={"category": "r"}, blue={"category": "b"}).category_of("shirt") == "b"
    assert shirts(red={"category": "r"}).category_of("shirt") == "r"


@pytest.mark.parametrize(
    ("own", "blue", "red", "name"),
    [
        (None, "Oxford - Blue", "Oxford - Red", "Oxford"),
        (None, "Blue shirt", "Red shirt", "Blue shirt"),
        (None, None, "Acme - Red shirt", "Acme - Red shirt"),
        ("Shirt", "Oxford - Blue", "Oxford - Red", "Shirt"),
    ],
)
def test_a_parent_without_a_name_takes_one_from_its_variants(own, blue, red, name):
    assert shirts({"name": own}, {"name": blue}, {"name": red}).name_of("shirt") == name


def test_variants_are_mined_as_their_product_and_ignored_items_not_at_all():
    catalog = shirts(blue={"ignored": True}).updated({"red-s": Entry(parent="red")})
    assert catalog.mined_as == {"red": "shirt", "red-s": "shirt", "blue": None}
    assert shirts(shirt={"ignored": True}).mined_as == dict.fromkeys(["shirt", "red", "blue"])


def test_a_cycle_of_parents_is_one_product():
    links = {"c": "b", "b": "c", "a": "c", "self": "self"}
    catalog = Catalog().updated({item: Entry(parent=parent) for item, parent in links.items()})
    assert [catalog.product_of(item) for item in links] == ["b", "b", "b", "self"]
    assert catalog.pins_for("a", 0) == []


def test_a_long_chain_of_parents_is_followed_to_its_top():
    catalog = Catalog().updated({str(n): Entry(parent=str(n + 1)) for n in range(20_000)})
    assert catalog.product_of("0") == "20000"


def test_pins_hold_between_their_times_and_pass_to_variants():
    catalog = shirts(shirt={"pins": (Pin("tie"),)}, red={"pins": (Pin("hat", 10, 20),)})
    seen = [catalog.pins_for("red", now) for now in (9, 10, 20)]
    assert seen == [["tie"], ["hat", "tie"], ["tie"]]


def test_only_the_family_is_affected_and_older_catalogues_are_let_go():
    first = shirts().updated({"tea": Entry(name="Tea")})
    second = first.updated({"red": Entry(parent="shirt", hidden=True)})
    assert second.affected_since(first) == {"shirt", "red", "blue"}
    assert second.updated({"tea": BLANK}).affected_since(first) is None
    assert second.updated({"tea": Entry(name="Tea")}) is second
    gone = weakref.ref(first)
    del first
    gc.collect()
    assert gone() is None


@given(st.lists(st.dictionaries(st.sampled_from(IDS), ENTRIES | st.just(BLANK)), max_size=6))
def test_step_by_step_updates_give_the_same_as_one_whole_load(steps):
    older = Catalog()
    for changes in steps:
        before = {item: facts(older, item) for item in IDS}
        newer = older.updated(changes)
        whole = Catalog().updated({**older.entries, **changes})
        assert (newer.entries, newer.mined_as) == (whole.entries, whole.mined_as)
        assert (newer.mined_as is older.mined_as) == (newer.mined_as == older.mined_as)
        for item in IDS:
            assert facts(newer, item) == facts(whole, item)
            assert facts(older, item) == before[item]
            assert set(newer.never_with(item)) == {
                (owner, other)
                for owner, entry in whole.entries.items()
                for other in entry.never_with
                if {owner, other} & {*whole.family_of(item)}
            }
            assert facts(newer, item) == before[item] or item in newer.affected_since(older)
        older = newer
