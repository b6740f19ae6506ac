"""Product exports. Each gives an item the id that it has in the platform's order export."""

from dataclasses import replace

from boughtwith.miner.files.exports.profiles import ProductExport

_COMMAS = r"((?:\\,|[^,])+)"
_LINKS = r"(.+?)(?:,\s*(?=https?:|/)|$)"
"""A comma within a link, as image services use, separates nothing."""
_NO = {"0", "false", "n", "no", "falsch", "faux", "falso", "onwaar"}
_EMPTY = {""}

_SHOPIFY_NAME = [
    "{Title} - {Option1 Value} / {Option2 Value} / {Option3 Value}",
    "{Title} - {Option1 Value} / {Option2 Value}",
    "{Title} - {Option1 Value}",
    "Title",
]
_SHOPIFY = ProductExport(
    platform="Shopify",
    signature=["Handle", "Variant SKU"],
    aliases={
        "Handle": ["URL handle"],
        "Variant SKU": ["SKU"],
        "Published": ["Published on online store"],
        "Variant Inventory Tracker": ["Inventory tracker"],
        "Variant Inventory Policy": ["Continue selling when out of stock"],
        "Variant Price": ["Price"],
        "Variant Image": ["Variant image URL"],
        "Image Src": ["Product image URL"],
    },
    placeholders=["Default Title"],
    item=["Variant SKU", *_SHOPIFY_NAME],
    fields={
        "name": _SHOPIFY_NAME,
        "category": ["Type", "Product Category"],
        "price": ["Variant Price"],
        "cost": ["Cost per item"],
        "image": ["Variant Image", "Image Src"],
        "url": ["/products/{Handle}"],
    },
    gallery="Image Src",
    stock="variantinventoryqty|inventoryquantity|available(noteditable)?",
    endless=[
        {"Variant Inventory Tracker": _EMPTY},
        {"Variant Inventory Policy": {"continue", "true"}},
    ],
    unlisted=[{"Status": {"draft", "archived", "unlisted"}}, {"Published": _NO}],
    not_an_item=[{"Title": False, "Option1 Value": False, "Variant SKU": False}],
    group=["Handle"],
    shared=["Title", "Type", "Product Category", "Status", "Published"],
)

_WOOCOMMERCE = ProductExport(
    platform="WooCommerce",
    signature=["Visibility in catalog"],
    aliases={
        "Type": ["Typ", "Tipo"],
        "SKU": ["Artikelnummer", "UGS", "REF", "COD"],
        "Name": ["Nom", "Nombre", "Nome", "Naam"],
        "Published": ["Veröffentlicht", "Publié", "Publicado", "Pubblicato", "Gepubliceerd"],
        "Visibility in catalog": [
            *("Visibility in catalogue", "Sichtbarkeit im Katalog", "Katalogsichtbarkeit"),
            *("Visibilité dans le catalogue", "Visibilidad en el catálogo"),
            *("Visibilidade no catálogo", "Visibilità nel catalogo", "Zichtbaarheid in catalogus"),
        ],
        "Categories": ["Kategorien", "Categorías", "Categorie", "Categorieën"],
        "Parent": ["Übergeordnetes Produkt", "Superior", "Ascendente", "Pai", "Genitore", "Hoofd"],
        "Regular price": [
            *("Regulärer Preis", "Tarif régulier", "Precio normal", "Preço", "Preço normal"),
            *("Prezzo di listino", "Reguliere prijs"),
        ],
        "Sale price": [
            *("Angebotspreis", "Tarif promo", "Precio rebajado", "Preço promocional"),
            *("Prezzo in offerta", "Actieprijs"),
        ],
        "Date sale price starts": [
            *("Datum, an dem Angebotspreis beginnt", "Date de début de promo"),
            *("Día en que empieza el precio rebajado", "Data de preço promocional começa em"),
            *("Data di partenza del prezzo in saldo", "Startdatum actieprijs"),
        ],
        "Date sale price ends": [
            *("Datum, an dem Angebotspreis endet", "Date de fin de promo"),
            *("Día en que termina el precio rebajado", "Data de preço promocional termina em"),
            *("Data in cui termina l'offerta", "Einddatum actieprijs"),
        ],
        "Images": ["Bilder", "Imágenes", "Imagens", "Immagine", "Afbeeldingen"],
    },
    item=["SKU", "Name", "ID"],
    fields={
        "name": ["Name"],
        "category": ["Categories"],
        "price": ["Regular price"],
        "sale_price": ["Sale price"],
        "sale_from": ["Date sale price starts"],
        "sale_until": ["Date sale price ends"],
        "image": ["Images"],
        "url": ["/?p={ID}"],
    },
    lists={"Categories": _COMMAS, "Images": _LINKS, "ID": r"^(.+?)(?:\.0)?$"},
    one_page=True,
    stock="instock|vorratig|enstock|eninventario|existencias|emestoque|emstock|opvoorraad",
    unlisted=[{"Published": {"-1", *_NO}}],
    invisible=[{"Visibility in catalog": {"hidden"}}],
    parent=["Parent"],
    known_as=["id:{ID}", "SKU"],
)

_MAGENTO = ProductExport(
    platform="Magento",
    signature=["sku", "product_type", "product_online"],
    item=["sku"],
    aliases={"image path": ["base_image"]},
    placeholders=["no_selection"],
    fields={
        "name": ["name"],
        "category": ["categories"],
        "price": ["price"],
        "sale_price": ["special_price"],
        "sale_from": ["special_price_from_date"],
        "sale_until": ["special_price_to_date"],
        "cost": ["cost", "additional_attributes"],
        "image": ["/media/catalog/product/{image path}", "base_image"],
        "url": ["/{url_key}.html"],
    },
    lists={
        "categories": _COMMAS,
        "configurable_variations": r"(?:^|[|,])sku=([^,|]+)",
        "additional_attributes": r'(?:^|,)cost="?([\d.]+)',
        "image path": "^/([^/].*)",
    },
    one_page=True,
    stock="isinstock",  # `qty` is 0 for a configurable product, and for one on back order
    endless=[{"manage_stock": _NO, "use_config_manage_stock": _NO}],
    unlisted=[{"product_online": {"2", *_NO}}],
    invisible=[{"visibility": {"not visible individually"}}],
    not_an_item=[{"store_view_code": True, "is_in_stock": False}],
    variants="configurable_variations",
)

_PRESTASHOP = ProductExport(
    platform="PrestaShop",
    signature=["Product ID", "Name", "Price (tax excl.)"],
    aliases={
        "Product ID": ["ID"],
        "Price (tax excl.)": ["Price tax excluded"],
        "Status": ["Active (0/1)"],
        "Category": ["Categories (x,y,z...)"],
        "Price (tax incl.)": ["Price tax included"],
        "Image": ["Image URLs (x,y,z...)"],
        "Wholesale price": ["Cost price"],
    },
    item=["Reference", "Product ID"],
    fields={
        "name": ["Name"],
        "category": ["Category"],
        "price": ["Price (tax incl.)", "Price (tax excl.)"],
        "net_price": ["Price (tax excl.)"],
        "cost": ["Wholesale price"],
        "image": ["Image"],
        "url": ["/index.php?controller=product&id_product={Product ID}"],
    },
    lists={"Category": _COMMAS, "Image": _LINKS},
    stock="quantity",
    endless=[{"Action when out of stock": {"1"}}],
    unlisted=[{"Status": _NO}, {"Available for order (0 = No, 1 = Yes)": _NO}],
    invisible=[{"Visibility": {"none"}}],
)

_BIGCOMMERCE = ProductExport(
    platform="BigCommerce",
    signature=["Item", "ID", "SKU", "Is Visible"],
    aliases={
        "Item": ["Item Type"],
        "ID": ["Product ID"],
        "Name": ["Product Name"],
        "SKU": ["Product Code/SKU"],
        "Is Visible": ["Product Visible?"],
        "Inventory Tracking": ["Track Inventory"],
        "Categories": ["Category"],
    },
    item=["SKU", "ID"],
    fields={
        "name": ["Name"],
        "category": ["Categories"],
        "price": ["Price"],
        "sale_price": ["Sale Price"],
        "cost": ["Cost Price"],
        "image": ["Variant Image URL", "Product Image URL - 1", "Internal Image URL (Export)"],
        "url": ["Product URL"],
    },
    gallery="Internal Image URL (Export)",
    lists={"Categories": "([^;]+)"},
    stock="currentstock(level)?",
    # Stock is kept for a product or for its variants, and each follows the other's.
    endless=[
        {"Inventory Tracking": {"none"}},
        {"Item": {"product"}, "Inventory Tracking": {"variant", "by option"}},
        {"Item": {"variant", "sku"}, "Inventory Tracking": {"product", "by product"}},
    ],
    unlisted=[{"Item": {"product"}, "Is Visible": _NO}, {"Allow Purchases?": _NO}],
    not_an_item=[{"Item": {"image", "video", "rule"}}],
    follows_product=[{"Item": {"variant", "sku", "image", "video", "rule"}}],
    shared=["Inventory Tracking"],
)

_ETSY = ProductExport(
    platform="Etsy",
    signature=["TITLE", "CURRENCY_CODE", "QUANTITY", "TAGS"],
    item=["SKU", "TITLE"],
    fields={
        "name": ["TITLE"],
        "price": ["PRICE"],
        "currency": ["CURRENCY_CODE"],
        "image": ["IMAGE1"],
    },
    lists={"SKU": _COMMAS},
    stock="quantity",
    group=["TITLE"],
)

_AMAZON = ProductExport(
    platform="Amazon",
    signature=["seller-sku", "item-name"],
    item=["seller-sku"],
    fields={"name": ["item-name"], "price": ["price"], "image": ["image-url"]},
    stock="quantity",  # empty where Amazon holds the stock
    unlisted=[{"status": {"inactive", "incomplete"}}],
)

_EBAY = ProductExport(
    platform="eBay",
    signature=["Item number", "Title", "Custom label (SKU)"],
    aliases={"Custom label (SKU)": ["Custom label"]},
    item=["Custom label (SKU)", "Item number"],
    fields={
        "name": ["Title"],
        "category": ["eBay category 1 name"],
        "price": ["Current price", "Start price"],
        "currency": ["Currency"],
    },
    stock="availablequantity",
    group=["Item number"],
    shared=["Currency", "Title", "eBay category 1 name"],
)

_SQUARE_NAME = ["{Item Name} - {Variation Name}", "Item Name"]
_SQUARE = ProductExport(
    platform="Square",
    signature=["Token", "Item Name", "Variation Name"],
    placeholders=["Regular", "Variable", "variable"],
    item=["SKU", *_SQUARE_NAME],
    fields={
        "name": _SQUARE_NAME,
        "category": ["Reporting Category", "Categories", "Category"],
        "price": ["Price"],
        "sale_price": ["Online Sale Price"],
        "cost": ["Default Unit Cost"],
        "url": ["Permalink"],
    },
    lists={"Categories": _COMMAS},
    stock="currentquantity.*",  # one for each location, and empty where it is not tracked
    unlisted=[
        {"Archived": {"y"}},
        {"Sellable": _NO},
        {"Square Online Item Visibility": {"hidden"}},
    ],
    group=["Item Name"],
)

_ODOO = ProductExport(
    platform="Odoo",
    signature=["Internal Reference", "Name"],
    aliases={
        "Internal Reference": ["default_code"],
        "Product Category": ["categ_id"],
        "Product Type": ["detailed_type", "type"],
        "Track Inventory": ["is_storable"],
        "allow_out_of_stock_order": [
            "Continue selling when out-of-stock",
            "Sell when Out-of-Stock",
        ],
        "Can be Sold": ["sale_ok"],
        "Product Template": ["product_tmpl_id"],
        "Sales Price": ["list_price", "lst_price"],
        "Cost": ["standard_price"],
        "Currency": ["currency_id"],
    },
    item=["Internal Reference", "Name"],
    fields={
        "name": ["Name"],
        "category": ["Product Category"],
        "price": ["Sales Price"],
        "currency": ["Currency"],
        "cost": ["Cost"],
        "url": ["Website URL"],
    },
    stock="quantityonhand|qtyavailable",
    endless=[
        {"Product Type": {"service", "consumable"}},
        {"Track Inventory": {*_NO, *_EMPTY}},
        {"allow_out_of_stock_order": {"1", "true"}},
    ],
    unlisted=[{"Can be Sold": {*_NO, *_EMPTY}}, {"Active": {*_NO, *_EMPTY}}],
    group=["Product Template"],
)

_GA4 = ProductExport(
    platform="GA4",
    signature=["Item name", "Items purchased"],
    aliases={"Items purchased": ["Items viewed", "Item revenue"]},
    placeholders=["(not set)", "(other)"],
    item=["Item ID", "Item name"],
    fields={"name": ["Item name"], "category": ["Item category"]},
)

_FEED = (
    *("id", "title", "availability", "link", "image_link", "item_group_id", "product_type"),
    *("price", "sale_price", "cost_of_goods_sold"),
)
_SALE_DATES = ["sale_price_effective_date", "g:sale_price_effective_date"]
_GOOGLE = ProductExport(
    platform="Google",
    signature=["id", "title", "availability", "any link"],
    aliases={name: [f"g:{name}"] for name in _FEED}
    | {"any link": ["link", "g:link", "image_link", "google_product_category"]}
    | {"sale start": _SALE_DATES, "sale end": _SALE_DATES},
    item=["id"],
    fields={
        "name": ["title"],
        "category": ["product_type", "google_product_category"],
        "price": ["price"],
        "sale_price": ["sale_price"],
        "sale_from": ["sale start"],
        "sale_until": ["sale end"],
        "cost": ["cost_of_goods_sold"],
        "image": ["image_link"],
        "url": ["link"],
    },
    lists={"sale end": "/(.+)"},
    stock="g?availability",
    parent=["item_group_id"],
)

PRODUCT_EXPORTS = (
    *(_SHOPIFY, _WOOCOMMERCE, _MAGENTO, _PRESTASHOP, _BIGCOMMERCE, _ETSY, _AMAZON, _EBAY),
    *(_SQUARE, _ODOO, _GA4, _GOOGLE),
    # These let the user choose columns, so the usual sign may be missing.
    replace(_SHOPIFY, signature=["Handle", "Title", "Option1 Value"]),
    replace(_WOOCOMMERCE, signature=["ID", "Type", "SKU", "Name", "Parent", "In stock?"]),
    replace(_MAGENTO, signature=["sku", "configurable_variations"]),
    replace(_PRESTASHOP, signature=["Product ID", "Name", "Active (0/1)", "Reference"]),
)
