from numpy.testing import assert_array_equal

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.rule_table.vocabulary import Vocabulary


def test_what_is_said_of_an_item_follows_it_to_another_code():
    entries = {"a": Entry(boost=2), "b": Entry(margin=3, available=True), "c": Entry(boost=5)}
    catalog, before = Catalog().updated(entries), Vocabulary().updated(["a", "gone", "b"])
    view = CatalogView().updated(catalog, before)
    view = view.updated(catalog, before.updated(["b", "c", "new", "a"]))
    assert_array_equal(view.boosts, [1, 5, 1, 2])
    assert_array_equal(view.margins, [3, *[float("nan")] * 3])
    assert_array_equal(view.confirmed, [True, False, False, False])
