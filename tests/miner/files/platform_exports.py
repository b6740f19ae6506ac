"""Made-up rows under each platform's own column names."""

SHOPIFY_ORDERS = """\
Name,Financial Status,Fulfillment Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku,\
Cancelled at,Id
#1,paid,unfulfilled,2024-03-05 10:00:00 -0500,1,Tea,4255,,11
#1,,,2024-03-05 10:00:00 -0500,2,Cup - Red,,,
#2,voided,unfulfilled,2024-03-05 10:00:00 -0500,1,Tea,4255,,12
#2,,,2024-03-05 10:00:00 -0500,1,Jam,jam,,
#3,pending,unfulfilled,2024-03-05 10:00:00 -0500,1,Jam,jam,,13
#4,pending,fulfilled,2024-03-05 10:00:00 -0500,1,Jam,jam,,14
#5,refunded,fulfilled,2024-03-05 10:00:00 -0500,1,Jam,jam,,15
#6,refunded,unfulfilled,2024-03-05 10:00:00 -0500,1,Jam,jam,,16
#7,paid,unfulfilled,2024-03-05 10:00:00 -0500,1,Jam,jam,2024-03-06 10:00:00 -0500,17
"""

ORDERS = {
    "Shopify": (
        SHOPIFY_ORDERS,
        {"#1": ["4255", "Cup - Red"], "#4": ["jam"], "#5": ["jam"]},
        ["#2", "#6", "#7"],
    ),
    "WooCommerce Analytics": (
        """Date,Order #,Status,Customer,Product(s),Items sold
2024-03-05 10:00:00,1,completed,Ann,"2× Tea, black, 1× Cup - Red, 10× 4 x 4 frame",13
2024-03-05 11:00:00,2,on-hold,Bo,1× Jam,1
2024-03-05 11:00:00,3,refunded,Bo,-1× Jam,-1
""",
        {"1": ["4 x 4 frame", "Cup - Red", "Tea, black"]},
        [],
    ),
    "WooCommerce": (
        """order_id,order_number,order_date,paid_date,status,payment_method,line_item_1,line_item_2
1,A1,2024-03-05 10:00:00,,wc-completed,cod,name:Tea|sku:tea|quantity:2,name:Cup|sku:|quantity:1
2,A2,2024-03-05 10:00:00,,processing,cod,name:Jam|sku:jam|quantity:1,
3,A3,2024-03-05 10:00:00,,cancelled,bacs,name:Jam|sku:jam|quantity:1,
4,A4,2024-03-05 10:00:00,2024-03-05,refunded,bacs,name:Jam|sku:jam|quantity:1,
""",
        {"1": ["Cup", "tea"], "4": ["jam"]},
        ["3"],
    ),
    **{
        f"WooCommerce with {sku.format(1)}": (
            "Order Number,Order Date,Order Status,"
            + ",".join(name.format(number) for number in (1, 2, 3) for name in (sku, *others))
            + "\n1,2024-03-05 10:00,Completed,tea,Tea,1,,Cup,2,jam,Jam,0"
            + "\n2,2024-03-05 10:00,Pending payment,tea,Tea,1,,,,,,"
            + "\n3,2024-03-05 10:00,Processing,jam,Jam,1,,,,,,\n",
            {"1": ["Cup", "tea"], "3": ["jam"]},
            [],
        )
        for sku, *others in (
            ("Product Item {} SKU", "Product Item {} Name", "Product Item {} Quantity"),
            ("SKU #{}", "Item Name #{}", "Quantity #{}"),
        )
    },
    "WooCommerce with a row for each line": (
        """Order Number,Order Status,Order Date,Item #,SKU,Item Name,Quantity (- Refund)
1,Processing,2024-03-05 10:00,1,tea,Tea,1
1,Processing,2024-03-05 10:00,2,,Cup,1
2,On hold,2024-03-05 10:00,1,tea,Tea,1
""",
        {"1": ["Cup", "tea"]},
        [],
    ),
    "Magento": (
        """increment_id,status,created_at,parent_item_id,sku,name,qty_ordered,qty_shipped
001,complete,2024-03-05 10:00:00,,cup-red,Cup,1.0000,1.0000
,,,NULL,set,Tea set,1.0000,1.0000
,,,2,saucer,Saucer,1.0000,0.0000
002,holded,2024-03-05 10:00:00,,tea,Tea,1.0000,0.0000
003,canceled,2024-03-05 10:00:00,,tea,Tea,1.0000,0.0000
""",
        {"001": ["cup-red", "set"]},
        ["003"],
    ),
    "PrestaShop": (
        """id_order;current_state;date_add;product_id;product_name;product_reference;product_quantity
1;5;2024-03-05 10:00:00;7;Tea;tea;1
1;5;2024-03-05 10:00:00;8;Cup;;1
2;6;2024-03-05 10:00:00;7;Tea;tea;1
3;10;2024-03-05 10:00:00;7;Tea;tea;1
""",
        {"1": ["8", "tea"]},
        ["2"],
    ),
    "BigCommerce": (
        """Order ID,Order Date,Order Status,Product Details
1,2024-03-05,Shipped,"Product ID: 5, Product Qty: 1, Product SKU: tea, Product Name: Tea, black \
| loose, Product Weight: 1|Product ID: 6, Product Qty: 2, Product SKU: , Product Name: Cup"
2,2024-03-05,Incomplete,"Product ID: 5, Product Qty: 1, Product SKU: tea, Product Name: Tea"
3,2024-03-05,Cancelled,"Product ID: 5, Product Qty: 1, Product SKU: tea, Product Name: Tea"
""",
        {"1": ["6", "tea"]},
        ["3"],
    ),
    "Etsy": (
        """Sale Date,Item Name,Quantity,Transaction ID,Listing ID,Order ID,SKU
03/05/24,Tea,1,90,51,1,
03/05/24,Cup,1,91,52,1,cup-red
""",
        {"1": ["Tea", "cup-red"]},
        [],
    ),
    "Amazon": (
        """amazon-order-id,purchase-date,order-status,product-name,sku,asin,item-status,quantity
1-1,2024-03-05T10:00:00+00:00,Shipped,Tea,tea,B01,Shipped,1
1-1,2024-03-05T10:00:00+00:00,Shipped,Jam,jam,B02,Cancelled,
1-2,2024-03-05T10:00:00+00:00,Pending,Jam,jam,B02,Unshipped,1
1-3,2024-03-05T10:00:00+00:00,Cancelled,Jam,jam,B02,,0
""".replace(",", "\t"),
        {"1-1": ["tea"]},
        ["1-3"],
    ),
    "Amazon, to be shipped": (
        """order-id,order-item-id,purchase-date,sku,quantity-purchased,quantity-shipped
1-1,77,2024-03-05T10:00:00+00:00,tea,1,0
""".replace(",", "\t"),
        {"1-1": ["tea"]},
        [],
    ),
    "eBay": (
        """,,,,,,
Sales Record Number,Order Number,Item Number,Item Title,Custom Label,Quantity,Sale Date
,,,,,,
1,01-1,,,,2,Mar-05-24
1,01-1,2001,Tea,tea,1,Mar-05-24
1,01-1,2002,Cup,,1,Mar-05-24

1,record(s) downloaded,
Seller ID : someone
""",
        {"01-1": ["2002", "tea"]},
        [],
    ),
    "Square": (
        """Date,Time,Item,Qty,Price Point Name,SKU,Transaction ID,Event Type
2024-03-05,10:00:00,Tea,1.0,Regular,,Ab,Payment
2024-03-05,10:00:00,Cup,1.0,Red,,Ab,Payment
2024-03-05,10:00:00,Jam,1.0,Regular,jam,Ab,Payment
2024-03-05,11:00:00,Jam,-1.0,Regular,jam,Cd,Refund
""",
        {"Ab": ["Cup - Red", "Tea", "jam"]},
        [],
    ),
    "Odoo": (
        """Order Reference,Order Date,Status,Order Lines/Product,Order Lines/Quantity
S1,2024-03-05 10:00:00,Sales Order,[tea] Tea,1.0
,,,Cup,2.0
S2,2024-03-05 10:00:00,Quotation,[tea] Tea,1.0
,,,[jam] Jam,1.0
S3,2024-03-05 10:00:00,Cancelled,[tea] Tea,1.0
""",
        {"S1": ["Cup", "tea"]},
        ["S3"],
    ),
    "GA4": (
        """# ----------------------------------------
# Free form 1
# ----------------------------------------

Date,Transaction ID,Item ID,Item name,Items purchased
,,,,4,Grand total
20240305,T1,tea,Tea,1
20240305,T1,(not set),Cup,1
20240305,(not set),jam,Jam,2
""",
        {"T1": ["Cup", "tea"]},
        [],
    ),
}
"""Each with the items of its sales, and its cancelled orders."""

PRODUCTS = {
    "Shopify": (
        """Handle,Title,Type,Published,Option1 Value,Variant SKU,Variant Inventory Tracker,\
Variant Inventory Qty,Variant Inventory Policy,Image Src,Status
cup,Cup,Kitchen,true,Red,,shopify,4,deny,1.jpg,active
cup,,,,Blue,cup-blue,shopify,0,deny,2.jpg,
cup,,,,,,,,,3.jpg,
old-tea,Old tea,Drinks,false,Default Title,'4255,shopify,5,deny,,archived
tea,Tea,Drinks,TRUE,Default Title,'4255,,0,deny,,active
jam,Jam,Food,true,Default Title,jam,shopify,-2,continue,,active
bun,Bun,Food,true,Big,bun-big,shopify,9,deny,,draft
bun,,,,Small,bun-small,shopify,9,deny,,
""",
        {"Cup - Red": "cup", "4255": "4255", "jam": "jam"},
        {"cup-blue": "sold_out", "bun-big": "hidden", "bun-small": "hidden"},
    ),
    "WooCommerce": (
        """ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Stock,Categories,Parent
11,variation,cup-red,Cup - Red,1,visible,1,4,,id:10
10,variable,,Cup,1,visible,1,,"Kitchen, Gifts",
12,variation,cup-blue,Cup - Blue,1,visible,0,0,,id:10
13,simple,tea,Tea,1,visible,backorder,0,Drinks,
14,simple,jam,Jam,1,visible,1,,Food,
15,variable,bun,Bun,'-1,visible,1,9,Food,
16,variation,bun-big,Bun - Big,1,visible,1,9,,bun
17,simple,pot,Pot,1,hidden,1,9,Kitchen,
""",
        {"cup-red": "Cup", "tea": "tea", "jam": "jam"},
        {"cup-blue": "sold_out", "bun-big": "hidden", "pot": "hidden"},
    ),
    "Magento": (
        """sku,store_view_code,product_type,name,product_online,visibility,qty,is_in_stock,\
configurable_variations
cup-red,,simple,Cup-Red,1,Not Visible Individually,4,1,
cup-blue,,simple,Cup-Blue,1,Not Visible Individually,2,0,
cup,,configurable,Cup,1,"Catalog, Search",0,1,"sku=cup-red,color=Red|sku=cup-blue,color=Blue"
set,,bundle,Tea set,1,"Catalog, Search",0,1,
saucer,,simple,Saucer,1,Not Visible Individually,4,1,
bun,,simple,Bun,2,"Catalog, Search",9,1,
bun,fr,simple,Brioche,,,,,
""",
        {"cup-red": "cup", "set": "set"},
        {"cup-blue": "sold_out", "saucer": "hidden", "bun": "hidden"},
    ),
    "PrestaShop": (
        """Product ID;Name;Reference;Category;Price (tax excl.);Quantity;Status
7;Tea;tea;Drinks;2;5;1
8;Cup;;Kitchen;2;5;1
9;Jam;jam;Food;2;0;1
10;Bun;bun;Food;2;5;0
""",
        {"tea": "tea", "8": "8"},
        {"jam": "sold_out", "bun": "hidden"},
    ),
    "BigCommerce": (
        """Item,ID,Name,SKU,Inventory Tracking,Current Stock,Is Visible
Product,6,Cup,,variant,0,TRUE
Variant,61,,cup-red,,4,
Variant,62,,cup-blue,,0,
Image,63,,,,,
Product,5,Tea,tea,none,0,TRUE
Product,7,Pot,pot,none,0,TRUE
Variant,71,,pot-big,,0,
Product,8,Bun,bun,product,9,FALSE
""",
        {"6": "6", "cup-red": "6", "tea": "tea", "pot-big": "pot"},
        {"cup-blue": "sold_out", "bun": "hidden"},
    ),
    "Etsy": (
        """TITLE,DESCRIPTION,PRICE,CURRENCY_CODE,QUANTITY,TAGS,SKU
Tea,"Black
and loose",2,EUR,5,tea,
Cup,,2,EUR,5,cup,"cup-red,cup-blue"
Jam,,2,EUR,0,jam,jam
""",
        {"Tea": "Tea", "cup-red": "Cup", "cup-blue": "Cup"},
        {"jam": "sold_out"},
    ),
    "Amazon": (
        """item-name,seller-sku,quantity,product-id,fulfillment-channel,status
Tea,tea,,B01,AMAZON_EU,Active
Jam,jam,0,B02,DEFAULT,Active
Bun,bun,9,B03,DEFAULT,Inactive
""".replace(",", "\t"),
        {"tea": "tea"},
        {"jam": "sold_out", "bun": "hidden"},
    ),
    "eBay": (
        """Item number,Title,Variation details,Custom label (SKU),Available quantity
2001,Tea,,tea,5
2002,Cup,Colour=Red;Blue,,4
2002,Cup,Colour=Red,cup-red,4
2002,Cup,Colour=Blue,cup-blue,0
""",
        {"tea": "tea", "2002": "2002", "cup-red": "2002"},
        {"cup-blue": "sold_out"},
    ),
    "Square": (
        """Token,Item Name,Variation Name,SKU,Archived,Current Quantity North,Current Quantity South
A,Tea,Regular,,N,,
B,Cup,Red,,N,0,3
C,Cup,Blue,,N,0,0
D,Jam,Regular,jam,N,1,
E,Bun,Regular,bun,Y,9,9
""",
        {"Tea": "Tea", "Cup - Red": "Cup", "jam": "jam"},
        {"Cup - Blue": "sold_out", "bun": "hidden"},
    ),
    "Odoo": (
        """Name,Internal Reference,Product Type,Quantity On Hand,Can be Sold
Tea,tea,Storable Product,5.0,True
Cup,,Consumable,0.0,True
Jam,jam,Storable Product,0.0,True
Bun,bun,Storable Product,9.0,
""",
        {"tea": "tea", "Cup": "Cup"},
        {"jam": "sold_out", "bun": "hidden"},
    ),
    "GA4": (
        """# Ecommerce purchases
Item ID,Item name,Items viewed,Items purchased
tea,Tea,9,1
tea,Black tea,9,0
(not set),Cup,9,0
""",
        {"tea": "tea", "Cup": "Cup"},
        {},
    ),
    "Google": (
        """id,title,availability,gtin,item_group_id,google_product_category
tea,Tea,preorder,4000000000013,,Drinks
cup-red,Red cup,in stock,4000000000020,cup,Kitchen
cup-blue,Blue cup,out_of_stock,,cup,Kitchen
""",
        {"tea": "tea", "cup-red": "cup"},
        {"cup-blue": "sold_out"},
    ),
}
"""Each with the product of every item that is shown, and why the others are not."""
