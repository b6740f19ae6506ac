"""What a page is told of an item, and which links it may be given."""

import pytest

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry
from boughtwith.miner.catalog.links import clean_link

BLUE = Entry("Blue shirt", parent="shirt", price=10, image="/blue.jpg", margin=4)
RED = Entry("Red shirt", parent="shirt", price=0)
SHIRTS = Catalog().updated(
    {"shirt": Entry(price=9, currency="EUR", url="/shirt"), "blue": BLUE, "red": RED}
)
SHARED = {"item": "shirt", "currency": "EUR", "url": "/shirt"}


def test_a_parent_has_the_details_of_its_variant_and_fills_their_gaps():
    own = {"name": "Blue shirt", "price": 10, "image": "/blue.jpg"}
    assert SHIRTS.details_of("shirt") == SHARED | own | {"variant": "blue"}
    assert SHIRTS.details_of("blue") == SHARED | own | {"item": "blue"}


@pytest.mark.parametrize(
    "change", [{"available": False}, {"hidden": True}, {"unlisted": True}, {"is_product": False}]
)
def test_nothing_remains_of_a_variant_that_cannot_be_shown(change):
    catalog = SHIRTS.updated({"blue": BLUE._replace(**change)})
    red = SHARED | {"price": 0, "variant": "red"}
    assert catalog.details_of("shirt") == red | {"name": "Red shirt"}
    assert catalog.updated({"red": RED._replace(name=None)}).details_of("shirt") == red


def test_a_variant_that_is_known_to_be_in_stock_is_preferred():
    catalog = SHIRTS.updated({"red": RED._replace(available=True)})
    assert catalog.details_of("shirt")["variant"] == "red"


def test_the_variant_is_at_the_end_of_a_chain_of_parents():
    sizes = {"s": Entry(parent="blue", available=False), "xl": Entry(parent="blue")}
    details = SHIRTS.updated(sizes).details_of("shirt")
    assert (details["variant"], details["price"]) == ("xl", 10)


@pytest.mark.parametrize(
    "link", ["HTTP://a.example", "https://a.example/b c?d=:", "/a:b", "tea.jpg", "?p=1", "../a"]
)
def test_web_and_relative_links_are_kept(link):
    assert clean_link(link) == link


@pytest.mark.parametrize(
    "link",
    [
        *("javascript:alert(1)", " JaVaScRiPt:a//https://b", "java\tscript:a", "\x01javascript:a"),
        *("data:image/png,a", "file:///a", "\\\\host", "/\\host", "/\n/host", "///host", "http:a"),
        "https://",
    ],
)
def test_other_links_are_refused(link):
    with pytest.raises(ValueError, match="http, https or relative"):
        clean_link(link)
