import polars as pl
import pytest

from boughtwith.miner.catalog.likely_variants import likely_variants


@pytest.mark.parametrize(
    ("names", "are_variants"),
    [
        ({"1": "Linen shirt - Blue / XL", "2": "Linen shirt - Black/White / S"}, True),
        ({"1": "Olive oil 500 ml", "2": "Olive oil 1,5 l"}, True),
        ({"1": "Tasse grün", "2": "Tasse weiß"}, True),
        ({"4100A": "Tote bag, daisies", "4100B": "Tote bag, stripes"}, True),
        ({"tee-red-m": None, "tee-blue-m": None}, True),
        ({"4100A": "Tote bag", "4100B": "Desk lamp"}, False),
        ({"sku-1": None, "sku-2": None}, False),
        ({"1": "Red mug", "2": "Red plate"}, False),
        ({"1": "Orange", "2": "Rose gold"}, False),
        ({"1": "Men's watch", "2": "Men watch"}, False),
        ({"1": "Phone 12", "2": "Phone 13"}, False),
        ({"1": "Gift box", "2": "Gift box"}, False),
    ],
)
def test_products_that_differ_only_in_an_option_are_grouped(names, are_variants):
    products = pl.DataFrame({"item": list(names), "name": list(names.values())})
    assert likely_variants(products)["items"].to_list() == [sorted(names)] * are_variants
