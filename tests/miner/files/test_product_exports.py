"""What each platform's product export comes to in the catalogue."""

import pytest

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry
from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.exports.products import PRODUCT_EXPORTS
from boughtwith.miner.files.products.reader import read_catalog
from tests.miner.files.platform_exports import ORDERS, PRODUCTS


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "products").write_text(text)
        return read_catalog(tmp_path / "products", FileOptions(**options))

    return read


def by_item(file):
    return {one["item"]: {k: v for k, v in one.items() if k != "item"} for one in file.updates}


@pytest.mark.parametrize("platform", dict.fromkeys(one.platform for one in PRODUCT_EXPORTS))
def test_an_export_means_what_its_platform_means(read, platform):
    text, products, reasons = PRODUCTS[platform]
    file = read(text)
    catalog = Catalog().updated({item: Entry(**one) for item, one in by_item(file).items()})
    assert f"as {platform}'s product export" in file.report
    assert {item: catalog.product_of(item) for item in products} == products
    said = {item: catalog.why_not_shown(item) for item in (*products, *reasons)}
    assert said == dict.fromkeys(products) | reasons
    assert set(products) <= set(by_item(file)) <= {*said, *map(catalog.product_of, said)}
    assert not any({"hidden", "pins"} & set(update) for update in file.updates)


@pytest.mark.parametrize("platform", sorted(PRODUCTS.keys() - {"Google"}))
def test_a_platforms_products_have_the_ids_of_its_orders(read, platform):
    sold = {item for items in ORDERS[platform][1].values() for item in items}
    assert sold <= set(by_item(read(PRODUCTS[platform][0])))


def test_a_shopify_variant_has_its_products_title_and_type(read):
    items = by_item(read(PRODUCTS["Shopify"][0]))
    assert [
        (items[one]["name"], items[one]["category"]) for one in ("cup", "cup-blue", "4255")
    ] == [
        ("Cup", "Kitchen"),
        ("Cup - Blue", "Kitchen"),
        ("Tea", "Drinks"),
    ]


@pytest.mark.parametrize("column", [None, "Handle"])
def test_shopify_products_without_skus_go_by_their_handles(read, column):
    text = (
        "Handle,Title,Option1 Value,Variant SKU,Variant Inventory Qty\n"
        "pot,Pot,Big,,0\npot,,Small,,2\njam,Jam,Default Title,,7\n"
    )
    products = {
        item: (one["name"], one["available"])
        for item, one in by_item(read(text, item_column=column)).items()
        if "parent" not in one
    }
    assert products == {"pot": ("Pot", True), "jam": ("Jam", True)}


def test_shopifys_newer_column_names_mean_the_same(read):
    header = (
        "URL handle,Title,Type,Published on online store,Option1 value,SKU,Inventory tracker,"
        "Inventory quantity,Continue selling when out of stock,Product image URL,Status"
    )
    text = PRODUCTS["Shopify"][0]
    assert read(header + text[text.index("\n") :]).updates == read(text).updates


def test_woocommerce_writes_its_header_in_the_shops_language(read):
    header = (
        "ID,Typ,Artikelnummer,Name,Veröffentlicht,Sichtbarkeit im Katalog,Vorrätig?,Bestand,"
        "Kategorien,Übergeordnetes Produkt"
    )
    text = PRODUCTS["WooCommerce"][0]
    assert read(header + text[text.index("\n") :]).updates == read(text).updates


@pytest.mark.parametrize("draft", ["-1", "-1.0", "\u22121", "(1)", "FALSCH"])
def test_a_draft_stays_one_after_a_spreadsheet_has_saved_it(read, draft):
    assert by_item(read(PRODUCTS["WooCommerce"][0].replace("'-1", draft)))["bun"]["unlisted"]


def test_a_parent_is_found_by_an_id_that_has_gained_a_decimal_point(read):
    text = PRODUCTS["WooCommerce"][0]
    assert read(text.replace("\n10,", "\n10.0,")).updates == read(text).updates


def test_parents_follow_the_item_column_that_the_user_names(read):
    items = by_item(read(PRODUCTS["WooCommerce"][0], item_column="ID"))
    assert (items["11"]["parent"], items["16"]["parent"]) == ("10", "15")
    assert items["10"]["category"] == "Kitchen"


def test_a_column_of_pins_may_be_added_to_an_export(read):
    text = "seller-sku,item-name,pins\ntea,Tea,cup\n"
    assert read(text).updates == [{"item": "tea", "name": "Tea", "pins": [{"item": "cup"}]}]


@pytest.mark.parametrize(
    "text",
    [
        "gtin,id,title,category,in stock,status\n1,tea,T,C,yes,on sale\n2,bun,B,C,no,draft",
        "Artikelnummer;Bezeichnung;Warengruppe;Bestand;Aktiv\ntea;T;C;2,00;ja\nbun;B;C;0;nein",
        "Référence;Nom;Catégorie;Disponibilité;Publié\ntea;T;C;En stock;oui\nbun;B;C;Épuisé;non",
        "Código;Nombre;Categoría;Existencias;Estado\ntea;T;C;2;activo\nbun;B;C;0;borrador",
        "Código do produto;Nome;Categoria;Estoque;Ativo\ntea;T;C;2;sim\nbun;B;C;0;não",
        "Codice articolo;Descrizione;Categoria;Giacenza;Attivo\ntea;T;C;2;sì\nbun;B;C;0;no",
        "Artikelcode;Naam;Categorie;Voorraad;Actief\ntea;T;C;2;ja\nbun;B;C;0;nee",
    ],
)
def test_other_files_are_read_by_the_usual_names_of_seven_languages(read, text):
    assert by_item(read(text)) == {
        "tea": {"name": "T", "category": "C", "available": True, "unlisted": False},
        "bun": {"name": "B", "category": "C", "available": False, "unlisted": True},
    }


def test_an_item_in_stock_anywhere_is_available(read):
    text = "sku,warehouse,stock\ntea,north,0\ntea,south,3\ntea,west,0\n"
    assert read(text).updates == [{"item": "tea", "available": True}]
