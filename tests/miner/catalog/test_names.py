import pytest

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import BLANK, Entry
from boughtwith.miner.catalog.names import is_non_product

CHARGES = """POSTAGE; Next Day Carriage; Shipping & Handling; GIFTWRAP; gift-wrap; Tip; Tip (15%);
    NONE; N/A; SHIPPING-01; Discount 10%; Acme discount; PAYPALFEE; 1st class delivery;
    Versandkosten DE; Bearbeitungsgebühr; Trinkgeld; Frais d'expédition; Emballage cadeau;
    Gastos de envío; Propina; Taxa de entrega; Frete; Spese di spedizione; Sconto; Verzendkosten;
    Administratiekosten; Fooi; Route Package Protection; Setup fee; Carrier bag charge; GST;
    Driver tip; Discount 10; Gift wrap £3; Versand und Verpackung; UK postage; Porto; Manual;
    Samples; Acme postage; Pallet shipping"""
PRODUCTS = """Coffee mug; Toffee; Postage stamp album; Manual coffee grinder; Wrap red apples; Wrap;
    Christmas gift wrap; Baby carriage; Shipping box; Delivery van; TIP120; Vat 69; Porto Tawny;
    Kleine Fee; Fromage frais; Fraise; Tea service; Post-it; Taxi; Express; Nan; Gift card; Q-tips;
    Mug with free postage; Quick charge; Geschenkpapier; Shopping bags; 12345; 送料 mug; Feed;
    Les Fées; Shipping bag; Cash Deposit Bag; Versandverpackung; Pfandflaschen; Charge 5; TAX-1042;
    Réduction 40/32; Tax Return 2025"""


@pytest.mark.parametrize(("names", "expected"), [(CHARGES, True), (PRODUCTS, False)])
def test_only_a_whole_name_makes_a_charge(names, expected):
    assert [name for name in names.split(";") if is_non_product(name.strip()) != expected] == []


@pytest.mark.parametrize(
    ("item", "entry", "why"),
    [
        ("tip", BLANK, "name"),
        ("tip", Entry(category="till"), "name"),
        ("tip", Entry(name="Pool cue tip"), None),
        ("tip", Entry(is_product=True), None),
        ("x", Entry(name="Postage", available=True), "name"),
        ("x1", Entry(name="Postage", category="Gifts"), "name"),
        ("x", Entry(suspected="prices"), "prices"),
        ("x", Entry(suspected="prices", is_product=True), None),
        ("x", Entry(is_product=False), "catalog"),
    ],
)
def test_what_a_merchandiser_says_comes_before_any_guess(item, entry, why):
    catalog = Catalog().updated({item: entry})
    assert catalog.why_not_a_product(item) == why
    assert catalog.why_not_shown(item) == (why and "not_a_product")


@pytest.mark.parametrize("name", ["Porto", "Vintage Postage", "Manual"])
@pytest.mark.parametrize(
    ("item", "category", "why"),
    [
        ("A77", "Wine", None),
        ("X", "Wine", "name"),
        ("A77", None, "name"),
        ("A77", "Versand", "name"),
        ("A77", "Non classé", "name"),
    ],
)
def test_a_name_of_both_a_fee_and_a_product_is_shown_once_listed(name, item, category, why):
    alone = {item: Entry(name, category)}
    as_variant = {"p": Entry(name, category), item: Entry(parent="p")}
    for entries in (alone, as_variant):
        assert Catalog().updated(entries).why_not_a_product(item) == why


def test_variants_go_by_their_product():
    kinds = {"a": Entry("Manual", parent="p"), "b": Entry("Electric", parent="p")}
    grinder = Catalog().updated(kinds)
    assert all(map(grinder.is_shown, "abp"))
    wrap = grinder.updated({"p": Entry("Gift wrap")})
    assert list(map(wrap.why_not_a_product, "abp")) == ["name"] * 3
    for released in (
        {"p": Entry("Gift wrap", is_product=True)},
        {"a": Entry(parent="p", is_product=True)},
    ):
        assert all(map(wrap.updated(released).is_shown, "abp"))


def test_availability_is_confirmed_only_when_said_of_the_item_or_a_variant():
    entries = {"a": Entry(parent="p", available=True), "b": Entry(parent="p")}
    catalog = Catalog().updated(entries | {"c": Entry(available=False)})
    assert list(filter(catalog.is_confirmed_available, "abcpz")) == ["a", "p"]
