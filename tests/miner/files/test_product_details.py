"""Prices, links and margins in catalogue files and product exports."""

from datetime import date

import pytest

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry
from boughtwith.miner.files.products.reader import read_catalog


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "products").write_text("\n".join(lines))
        file = read_catalog(tmp_path / "products", today=date(2027, 3, 15))
        return {one.pop("item"): Entry(**one) for one in file.updates}, file.report

    return read


@pytest.mark.parametrize(
    ("cell", "price", "currency"),
    [
        ("12,50 €", 12.5, "EUR"),
        ("15.00 USD", 15, "USD"),
        ("1,234.50", 1234.5, None),
        ("EUR 1.234,50", 1234.5, "EUR"),
        ("1\u202f234,5 kr", 1234.5, None),
        ("CHF 1'234.-", 1234, "CHF"),
        ("₹1,23,456.00", 123456, "INR"),
        ("$.99", 0.99, None),
        ("R$ 0,125", 0.125, "BRL"),
        ("3.50E+01", 35, None),
        ("\uff19\uff18円", 98, None),
        ("0", 0, None),
    ],
)
def test_a_price_is_read_as_people_write_it(read, cell, price, currency):
    items, _ = read("sku\tprice", f"tea\t{cell}")
    assert (items["tea"].price, items["tea"].currency) == (price, currency)


@pytest.mark.parametrize(("other", "price"), [("2.50", 1234), ("2,50", 1.234), ("2", None)])
def test_the_other_prices_say_which_mark_is_the_decimal_one(read, other, price):
    assert read("sku;price", "tea;1,234", f"cup;{other}")[0]["tea"].price == price


@pytest.mark.parametrize("cell", ["call us", "-3", "-€3", "3 - 5", "from 3", "1.2.3", "40%", "1e9"])
def test_an_unusable_cell_is_reported_and_the_rest_is_kept(read, cell):
    items, report = read("sku;price;url;stock", f"tea;{cell};/tea;0", "cup;2;javascript:a();1")
    assert items == {
        "tea": Entry(url="/tea", available=False),
        "cup": Entry(price=2, available=True),
    }
    assert f"left 2 unusable cells blank (the first: row 2: the price {cell!r}" in report


def test_rows_that_differ_on_a_price_leave_it_blank(read):
    items, report = read("sku,price,image", "tea,2,/a.jpg", "tea,3,/b.jpg", "tea,2,")
    assert items == {"tea": Entry(image="/a.jpg")}
    assert "another value for price" in report


def test_a_margin_is_an_amount_a_share_or_what_the_cost_leaves(read):
    items, _ = read("sku,price,margin,cost", "a,10,-1.5,", "b,10,40%,", "c,10,,7.1", "d,10,,0")
    assert [one.margin for one in items.values()] == [-1.5, 4, 2.9, None]


EXPORTS = {
    "Shopify": [
        "Handle,Title,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price,"
        "Cost per item,Image Src,Variant Image",
        "cup,Cup,Red,red,0,9.00,1.00,https://x/cup.jpg,https://x/red.jpg",
        "cup,,Blue,blue,4,8.00,3.00,https://x/back.jpg,",
        "cup,,,,,,,https://x/side.jpg,",
    ],
    "WooCommerce": [
        "ID,SKU,Name,Visibility in catalog,In stock?,Parent,Regular price,Sale price,"
        "Date sale price starts,Date sale price ends,Images",
        '7,cup,Cup,visible,1,,,,,,"https://x/cup.jpg, https://x/back.jpg"',
        "8,red,Red,visible,0,cup,9,,,,https://x/red.jpg",
        '9,blue,Blue,visible,1,cup,"9,50",8,2027-03-01 0:00:00,2027-03-15 23:59:59,',
    ],
    "Magento": [
        "sku,product_type,product_online,price,special_price,special_price_to_date,base_image,"
        "url_key,additional_attributes,configurable_variations",
        'cup,configurable,1,,,,/c/u/cup.jpg,cup,,"sku=blue,color=Blue"',
        'blue,simple,1,8.000000,5.000000,3/14/27,no_selection,cup-blue,"color=Blue,cost=3.0000",',
    ],
    "BigCommerce": [
        "Item,ID,SKU,Is Visible,Price,Sale Price,Product URL,Internal Image URL (Export)",
        "Product,1,cup,TRUE,8,0,/cup/,",
        "Variant,2,blue,,,,,",
        "Image,3,,,,,,https://x/cup.jpg",
        "Image,4,,,,,,https://x/back.jpg",
    ],
    "Google": [
        "id,title,availability,link,image_link,item_group_id,price,sale_price,"
        "sale_price_effective_date",
        "blue,Cup,in stock,https://x/cup,https://x/cup.jpg,cup,8.00 EUR,5.00 EUR,"
        "2027-04-01T00:00Z/2027-04-09T00:00Z",
    ],
}


@pytest.mark.parametrize(
    ("platform", "image", "url", "margin"),
    [
        ("Shopify", "https://x/cup.jpg", "/products/cup", 5),
        ("WooCommerce", "https://x/cup.jpg", "/?p=7", None),
        ("Magento", "/media/catalog/product/c/u/cup.jpg", "/cup.html", 5),
        ("BigCommerce", "https://x/cup.jpg", "/cup/", None),
        ("Google", "https://x/cup.jpg", "https://x/cup", None),
    ],
)
def test_an_export_gives_what_a_card_needs(read, platform, image, url, margin):
    items, report = read(*EXPORTS[platform])
    cup = Catalog().updated(items).details_of("cup")
    assert (cup["variant"], cup["price"], cup["image"], cup["url"]) == ("blue", 8, image, url)
    assert items["blue"].margin == margin
    assert platform in report
    assert "unusable" not in report


def test_an_export_leaves_alone_the_parent_that_a_merchandiser_gave_a_product(tmp_path):
    (path := tmp_path / "products").write_text("\n".join([*EXPORTS["Shopify"], "tea,Tea,,tea"]))
    assert {one["item"] for one in read_catalog(path).updates if "parent" in one} == {"red", "blue"}
