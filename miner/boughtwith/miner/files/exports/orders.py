"""Order exports. What a profile leaves open is read as in any other file."""

from dataclasses import replace

from boughtwith.miner.files.exports.profiles import Entries, Numbered, OrderExport
from boughtwith.miner.files.platforms import SHOPIFY, WOOCOMMERCE

_SHOPIFY = OrderExport(
    platform="Shopify",
    signature=["Name", "Lineitem name"],
    order=[SHOPIFY.order_id],
    unique_id=SHOPIFY.unique_id,
    item=["Lineitem sku", "Lineitem name"],
    has_webhooks=True,
    name=["Lineitem name"],
    quantity=["Lineitem quantity"],
    time=[SHOPIFY.time],
    usual_statuses=False,
    cancelled=SHOPIFY.cancelled,
    unpaid=SHOPIFY.unpaid,
)

_WOOCOMMERCE_ANALYTICS = OrderExport(
    platform="WooCommerce",
    signature=["Order #", "Product(s)", "Items sold"],
    lines=Entries(
        "products",
        {"name": r"^(?:-?[\d.]+\s*[×x]\s)?(.*)", "quantity": r"^(-?[\d.]+)\s*[×x]\s"},
        start=r",\s*(-?[\d.]+(?:\s*×|x)\s)",
    ),
    order=["Order #"],
    item=["name"],
    quantity=["quantity"],
    time=["Date"],
)
_WOOCOMMERCE_PLUGIN = OrderExport(
    platform="WooCommerce",
    signature=["order_id", "line_item_1"],
    aliases={
        "order_id": ["order_number"],
        "date_paid_gmt": ["paid_date"],
        "status": ["order_status"],
    },
    lines=Entries(
        r"lineitem\d+",
        {
            key: rf"(?:^|\|){key}:([^|]*)"
            for key in ("sku", "product_id", "variation_id", "quantity")
        }
        | {"name": r"^(?:name:)?(.*?)(?:\|\w+:|$)"},
    ),
    order=["order_id"],
    item=WOOCOMMERCE.item_ids["sku"],
    has_webhooks=True,
    name=["name"],
    quantity=WOOCOMMERCE.quantity,
    time=[WOOCOMMERCE.time, "order_date"],
    updated=[WOOCOMMERCE.updated],
    cancelled=WOOCOMMERCE.cancelled,
    unpaid=WOOCOMMERCE.unpaid,
)
_WOOCOMMERCE_WIDE = [
    replace(
        _WOOCOMMERCE_PLUGIN,
        signature=["order_id", sku.format(1)],
        lines=Numbered({"sku": sku, "name": name, "quantity": quantity}),
    )
    for sku, name, quantity in (
        ("Product Item {} SKU", "Product Item {} Name", "Product Item {} Quantity"),
        ("SKU #{}", "Item Name #{}", "Quantity #{}"),
    )
]
_WOOCOMMERCE_LINES = replace(
    _WOOCOMMERCE_PLUGIN,
    signature=["order_id", "name", "Quantity (- Refund)"],
    aliases={**_WOOCOMMERCE_PLUGIN.aliases, "name": ["Item Name"]},
    lines=None,
    quantity=["Quantity", "Quantity (- Refund)"],
)

_MAGENTO = OrderExport(
    platform="Magento",
    signature=["increment_id", "sku", "qty_ordered"],
    aliases={"increment_id": ["order_increment_id"], "status": ["order_status", "state"]},
    order=["increment_id"],
    id_on_first_row=True,
    item=["sku"],
    name=["name", "product_name"],
    quantity=["qty_ordered"],
    time=["created_at"],
    updated=["updated_at"],
    unpaid=[{"status": {"holded", "payment_review", "fraud", "pending_paypal"}}],
    # A configurable product or a bundle has a row of its own, and further rows for its parts.
    not_bought=[{"parent_item_id": True}],
)

_PRESTASHOP = OrderExport(
    platform="PrestaShop",
    signature=["id_order", "product_quantity"],
    order=["id_order"],
    item=["product_reference", "product_id", "product_name"],
    name=["product_name"],
    quantity=["product_quantity"],
    time=["date_add"],
    updated=["date_upd"],
    customer="id_customer",
    cancelled=[{"current_state": {"6"}}],
    # A payment error, or awaiting a cheque, a transfer, a back order's payment or cash.
    unpaid=[{"current_state": {"8", "1", "10", "12", "13"}}],
)

_BIGCOMMERCE = OrderExport(
    platform="BigCommerce",
    signature=["Order ID", "Product Details"],
    lines=Entries(
        "productdetails",
        {
            f"Product {key}": rf"Product {key}: ?(.*?)(?:, Product [A-Z][\w ]*:|$)"
            for key in ("ID", "SKU", "Name", "Qty")
        },
        start=r"\|\s*(Product ID:)",
    ),
    placeholders=["0"],
    order=["Order ID"],
    item=["Product SKU", "Product ID", "Product Name"],
    name=["Product Name"],
    quantity=["Product Qty"],
    time=["{Order Date} {Order Time}", "Order Date"],
    unpaid=[
        {"Order Status": {"incomplete", "awaiting payment", "declined"}},
        {"Order Status": {"manual verification required"}},
    ],
)

_ETSY = OrderExport(
    platform="Etsy",
    signature=["Sale Date", "Item Name", "Listing ID", "Order ID"],
    order=["Order ID"],
    item=["SKU", "Item Name"],  # the export of listings has no Listing ID
    name=["Item Name"],
    quantity=["Quantity"],
    time=["Sale Date"],
    month_first=True,
)

_AMAZON = OrderExport(
    platform="Amazon",
    signature=["amazon-order-id", "sku"],
    aliases={"sku": ["merchant-sku", "seller-sku"]},
    order=["amazon-order-id", "order-id"],
    item=["sku", "asin"],
    name=["product-name", "title"],
    quantity=["quantity", "quantity-purchased", "quantity-shipped", "shipped-quantity"],
    time=["purchase-date"],
    updated=["last-updated-date"],
    not_bought=[{"item-status": {"cancelled"}}],
)
_AMAZON_UNSHIPPED = replace(
    _AMAZON, signature=["order-id", "order-item-id", "sku", "quantity-purchased"]
)

_EBAY = OrderExport(
    platform="eBay",
    signature=["Sales Record Number", "Item Number"],
    aliases={"Custom Label": ["Custom label (SKU)"]},
    order=["Order Number", "Sales Record Number"],
    item=["Custom Label", "Item Number"],
    name=["Item Title"],
    quantity=["Quantity"],
    time=["Sale Date"],
)

_SQUARE = OrderExport(
    platform="Square",
    signature=["Transaction ID", "Item", "Price Point Name"],
    placeholders=["Regular"],
    order=["Transaction ID"],
    item=["SKU", "{Item} - {Price Point Name}", "Item"],
    name=["{Item} - {Price Point Name}", "Item"],
    quantity=["Qty"],
    time=["{Date} {Time}", "Date"],
    not_bought=[{"Event Type": {"refund"}}],
)

_ODOO = OrderExport(
    platform="Odoo",
    signature=["Order Reference", "Order Lines/Product"],
    aliases={
        "Order Reference": ["Order Ref", "name"],
        "Order Lines/Product": [
            *("Order Lines/Product/Internal Reference", "Order Lines/Product/Name"),
            *("Order Lines/Products", "order_line/product_id"),
        ],
        "Status": ["state"],
    },
    lines=Entries(
        "orderlinesproducts?|orderlineproductid",
        {"reference": r"^\[(.+?)\] ", "product": r"^(?:\[.+?\] )?(.*)"},
    ),
    order=["Order Reference"],
    id_on_first_row=True,
    item=[
        *("Order Lines/Product/Internal Reference", "reference"),
        *("Order Lines/Product/Name", "product"),
    ],
    name=["Order Lines/Product/Name", "product"],
    quantity=["Order Lines/Quantity", "order_line/product_uom_qty"],
    time=["Order Date", "date_order", "Date"],
    updated=["Last Updated on", "write_date"],
    cancelled=[{"Status": {"cancelled", "cancel"}}],
    unpaid=[{"Status": {"quotation", "quotation sent", "draft", "sent"}}],
)

_GA4 = OrderExport(
    platform="GA4",
    signature=["Transaction ID", "Item ID", "Items purchased"],
    aliases={"Item ID": ["Item name"], "Items purchased": ["Item purchase quantity"]},
    placeholders=["(not set)", "(other)"],
    order=["Transaction ID"],
    item=["Item ID", "Item name"],
    name=["Item name"],
    quantity=["Items purchased"],
    time=["Date"],
)

ORDER_EXPORTS = (
    *(_SHOPIFY, _WOOCOMMERCE_ANALYTICS, _WOOCOMMERCE_PLUGIN, *_WOOCOMMERCE_WIDE),
    *(_WOOCOMMERCE_LINES, _MAGENTO, _PRESTASHOP, _BIGCOMMERCE, _ETSY, _AMAZON, _AMAZON_UNSHIPPED),
    *(_EBAY, _SQUARE, _ODOO, _GA4),
)
