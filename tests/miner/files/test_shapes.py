"""The same four orders, in the shapes in which shops and analysis tools save them."""

from datetime import date

import pytest

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions, read_orders
from tests.miner.exports import workbook

BASKETS = [["fig", "oil"], ["fig", "nut", "oil"], ["nut", "rye"], ["oil"]]
ITEMS = ["fig", "nut", "oil", "rye"]


def lines(header, row, more=""):
    """A row for each item, which may use the order's number `n`, its `item` and the `line`."""
    pairs = [(n, item) for n, basket in enumerate(BASKETS, 1) for item in basket]
    rows = (row.format(n=n, item=item, line=line) for line, (n, item) in enumerate(pairs, 1))
    return "\n".join([header, *rows]) + "\n" + more


def rows(header, row, entry="{item}", mark=",", pad=None):
    """A row for each order, whose entries may use a `count` that is sometimes 1."""
    text = header + "\n" * bool(header)
    for n, basket in enumerate(BASKETS, 1):
        entries = [
            entry.format(item=item, count=1 + (n + at) % 3) for at, item in enumerate(basket)
        ]
        entries += [pad] * (3 - len(basket)) * (pad is not None)
        text += row.format(n=n, items=mark.join(entries)) + "\n"
    return text


def marks(yes, no):
    return "".join(",".join(yes if i in b else no for i in ITEMS) + "\n" for b in BASKETS)


ARFF = "% shop\n@RELATION s\n" + "".join(f"@attribute '{i}' {{ t}}\n" for i in ITEMS) + "@data\n"
SHAPES = {
    "a log with carts": lines(
        "timestamp,event_type,product_id,cart_id",
        "2024-05-0{n} 09:00:00 UTC,view,saw,c{n}\n2024-05-0{n} 09:05:00 UTC,purchase,{item},c{n}",
        "2024-05-09 09:00:00 UTC,remove_from_cart,saw,c9",
    ),
    "a log with sessions": lines(
        "event_type,product_id,user_id,user_session", "cart,saw,7,s{n}\npurchase,{item},7,s{n}"
    ),
    "a log with ids on purchases": lines(
        "timestamp,event,itemid,transactionid",
        "1714550000000,addtocart,saw,\n1714550000000,transaction,{item},{n}",
    ),
    "a log in words": lines(
        "Action,Cart,SKU", "Checkout Started,{n},saw\nCheckout,{n},saw\nOrder Completed,{n},{item}"
    ),
    "sales and refunds": lines("type,receipt,sku", "Sale,{n},{item}", "Refund,9,saw"),
    "a type of product": lines("type,receipt,sku", "t{line},{n},{item}").replace("t2", "Cart"),
    "GA4 as JSON": [
        {
            "event_timestamp": f"171455000{n}000000",
            "event_name": name,
            "ecommerce": {"transaction_id": order},
            "items": [{"item_id": item, "quantity": "1"} for item in items],
        }
        for n, basket in enumerate(BASKETS)
        for name, order, items in [("view_item", "(not set)", ["saw"]), ("purchase", n, basket)]
    ],
    "GA4 without some ids": lines(
        "event_date,event_name,transaction_id,item_id",
        "20240501,purchase,T{n},{item}",
        "20240501,purchase,(not set),saw\n20240501,purchase,T1,(not set)",
    ),
    "ARFF": ARFF + marks("t", "?"),
    "sparse ARFF": ARFF + "{0 t, 2 t}\n{0 t,1 t,2 t}\n% so\n{1 t,3 t}\n{2 t}\n",
    "some counts": "fig=2, oil\nfig, nut, oil=3\nnut, rye\noil\n",
    **{
        f"padded with {word}": rows("", "{items}", pad=word)
        for word in ("nan", "NA", "None", "null", "<NA>", "-", "0")
    },
    "R's columns": rows("V1,V2,V3", "{items}", pad="NA"),
    "R's row names": rows(",itemList", "{n},{items}"),
    "R's quoted lists": rows('"","itemList"', '"{n}","{items}"'),
    **{
        f"counted as {entry}": rows("order,items", '{n},"{items}"', entry, ", ")
        for entry in (
            *("{count}× {item}", "{count} x {item}", "{count}x {item}", "{item} x{count}"),
            *("{item} ({count})", "{item}:{count}", "{item} × {count}", "{count} {item}"),
        )
    },
    **{
        f"listed as {form}": rows("Ticket,Productos", 'T{n},"' + form + '"', "'{item}'", mark)
        for form, mark in [
            *(("[{items}]", ", "), ("[{items}]", " "), ("({items},)", ", ")),
            *(("frozenset({{{items}}})", ", "), ("c({items})", ", ")),
        ]
    },
    "arrays over several lines": rows("order,items", '{n},"[{items}]"', "'{item}'", "\n "),
    "a line of a cell each": rows("order,items", '{n},"{items}"', mark="\n"),
    "lists under a singular name": rows("order,Product", '{n},"[{items}]"', "'{item}'", ", "),
    "a dictionary": rows("order,items", '{n},"{{{items}}}"', "'{item}': {count}", ", "),
    "labelled entries": rows("order,items", "{n},{items}", "name:X;sku:{item};price:4", "|"),
    "items beside quantities": rows(
        "Order ID,Item 1,Qty 1,Item 2,Qty 2,Item 3,Qty 3", "{n},{items}", "{item},{count}"
    ).replace("4,oil,2", "4,oil,2,saw,-1"),
    "WooCommerce's list": rows(
        "Date,Order #,Status,Product(s),Items sold",
        '2024-05-0{n},{n},completed,"{items}",2',
        "{count}× {item}",
        ", ",
    ),
    "WooCommerce's wide export": rows(
        "order_id,order_date,status,order_total,line_item_1,line_item_2,line_item_3",
        "{n},2024-05-0{n},completed,9,{items}",
        "name:X|product_id:5|sku:{item}|quantity:{count}|total:1.00",
        pad="",
    ),
    "BigCommerce": rows(
        "Order ID,Order Date,Order Status,Product Details",
        '{n},2024-05-0{n},Shipped,"{items}"',
        "Product ID: 5, Product Qty: {count}, Product SKU: {item}, Product Name: X",
        "|",
    ),
    "Amazon": lines(
        "amazon-order-id\tpurchase-date\torder-status\tproduct-name\tsku\titem-status\tquantity",
        "1-{n}\t2024-05-0{n}T10:00:00+00:00\tShipped\tX\t{item}\tShipped\t1",
    ),
    "Etsy without SKUs": lines(
        "Sale Date,Item Name,Quantity,Transaction ID,Listing ID,Order ID,SKU",
        "05/2{n}/24,{item},1,{line},{item},{n},",
    ),
    "few SKUs": lines("Item,SKU,Transaction ID", "{item},,t{n}").replace("fig,,", "fig,F1,"),
    "few order ids": lines("order id,receipt,sku", ",r{n},{item}").replace(",r4", "5,r4"),
    "ids on first rows": "order,date,sku\n1,2024-05-01,fig\n,,oil\n2,2024-05-02,fig\n,,nut\n"
    ",,oil\n3,2024-05-03,nut\n,,rye\n4,2024-05-04,oil\n",
    "a bare name": lines("id,order_id,name,size", "{line},A-{n},{item},M"),
    "comments": "# some baskets\n# and more\n\n" + rows("", "{items}", mark="   ") + "# end\n",
    "a status by its values": lines("order,sku,phase", "{n},{item},done", "9,saw,Canceled"),
    "a quantity by its values": lines("order,sku,how many", "{n},{item},1", "1,saw,-1"),
    "events under any name": lines("cart,evt,sku", "{n},purchase,{item}\n{n},view_cart,saw"),
    "events as statuses": lines("cart,status,sku", "{n},purchased,{item}\n{n},removed,saw"),
    "unknown events": lines("cart,event,sku", "{n},purchase,{item}\n{n},hover,saw"),
    "events with lists": rows("cart,evt,items", "{n},buy,{items}\nv{n},view,saw|ax", mark="|"),
    "paid and search traffic": lines("order,medium,sku", "{n},paid,{item}", "4,search,oil"),
    "a category called Trash": lines("order,category,sku", "{n},Food,{item}", "4,Trash,oil"),
    "a placeholder for SKUs": lines("order,sku,product name", "{n},N/A,{item}"),
    "counts in order lines": lines("order,item", "{n},{line}× {item}"),
    "a count of 0": lines("order,item,count", "{n},{item},1.0", "9,saw,0"),
    "a flag on returns": lines("order,item,is_return", "{n},{item},0", "1,saw,1"),
    "who cancelled": lines(
        "order,item,status", "{n},{item},sent", "8,saw,CANCELLED_BY_SELLER\n9,ax,Buyer cancelled"
    ),
    "a second status": lines("order,item,status,stage", "{n},{item},A,done", "9,saw,A,cancelled"),
    "a state beside lists": rows("order,state,items", "{n},done,{items}", mark="|") + "9,void,saw",
    "lines of tuples": rows("", "({items},)", "'{item}'", ", "),
    "lines of sets": rows("", "{{{items}}}"),
    "single quotes": rows("", "{items}", "'{item}'"),
    "pairs with counts": rows("order,items", '{n},"[{items}]"', "('{item}', {count})", ", "),
    **{
        f"counts as {entry}": rows("order,items", "{n},{items}", entry, "|")
        for entry in ("{count}x{item}", "({count}) {item}", "{item} Qty: {count}")
    },
    "a line's state": lines("order,item,line_state", "{n},{item},done", "1,saw,cancelled"),
    "a cancelled return": lines("order,item,status,return_status", "{n},{item},ok,cancelled"),
    "dates of products": lines("order,item,product_created", "{n},{item},201{line}-01-01"),
    "free gifts": lines("order,item,amount", "{n},{item},{line}.00")
    .replace("5.00", "0.00")
    .replace("6.00", "0.00"),
    "a cancelled line": lines("order,sku,item status", "{n},{item},sent", "1,saw,cancelled"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_needs_no_option(read, shape):
    assert list(read(SHAPES[shape]).values()) == BASKETS


@pytest.mark.parametrize(
    ("header", "usual", "late"),
    [
        ("Item 1,Item 2,Item 3", "fig,oil,rye", "fig,NA,NA\nfig,oil,NA"),
        ("fig,oil", "fig,oil", "fig=2\nfig,oil=3"),
        ("order,items", "{n},fig", "998,fig\n999,fig;oil"),
        ("order,sku,n_sold", "{n},fig,1", "998,fig,1\n999,fig,1\n999,oil,1\n999,saw,-1"),
        ("order,sku,state", "{n},fig,paid", "997,saw,canceled\n998,fig,\n999,fig,\n999,oil,"),
    ],
)
def test_what_first_shows_deep_in_a_file_is_read_rightly(read, header, usual, late):
    text = "\n".join([header, *(usual.format(n=n) for n in range(400)), late])
    baskets = list(read(text).values())
    assert baskets[-2:] == [["fig"], ["fig", "oil"]]
    assert set().union(*baskets) <= set(ITEMS)


def test_ids_on_first_rows_that_show_late_stop_the_reading(read):
    text = "order,sku\n" + "".join(f"{n},fig\n" for n in range(400)) + ",oil\n,rye\n"
    with pytest.raises(InputError, match="2 rows have no order id"):
        read(text)


def test_a_type_with_some_words_for_events_stops_the_reading(read):
    text = lines("order,type,sku", "{n},Sale,{item}", "1,click,saw\n1,share,ax")
    with pytest.raises(InputError, match="`purchase_events`"):
        read(text)
    assert list(read(text, purchase_events=["Sale"]).values()) == BASKETS


@pytest.mark.parametrize(
    ("header", "cancelled"),
    [
        ("Bestellnummer;Bestelldatum;Artikelnummer;Menge;Status", "Storniert"),
        ("N° de commande;Date de commande;Référence produit;Quantité;État", "Annulée"),
        ("Número de pedido;Fecha;Código de artículo;Cantidad;Estado", "Cancelado"),
        ("ID do pedido;Data;Produto;Quantidade;Situação", "Cancelada"),
        ("Numero ordine;Data ordine;Codice articolo;Quantità;Stato", "Annullato"),
        ("Bestelnummer;Datum;Artikelcode;Aantal;Bestelstatus", "Geannuleerd"),
    ],
)
def test_columns_and_statuses_are_known_in_six_more_languages(read, header, cancelled):
    more = f"1;21.05.2024;saw;-1,00;ok\n9;21.05.2024;saw;1,00;{cancelled}"
    assert list(read(lines(header, "{n};2{n}.05.2024;{item};1,00;ok", more)).values()) == BASKETS
    assert read.times[0].date() == date(2024, 5, 21)


def test_ebays_export_has_its_dates(read):
    header = ",,,,,,\nSales Record Number,Order Number,Item Number,Item Title,Custom Label,"
    row = "{n},0-{n},,,,2,May-0{n}-24\n{n},0-{n},20{line},X,{item},1,May-0{n}-24"
    text = lines(header + "Quantity,Sale Date", row, "\n4,record(s) downloaded,\nSeller ID : a")
    assert list(read(text, date_order="mdy").values()) == BASKETS
    assert [time.date() for time in read.times] == [date(2024, 5, day) for day in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    "baskets",
    [
        [["1 x 6 plank", "2 x 4 timber"], ["2 x 4 timber", "2 x 6 timber"], ["1 x 6 plank"]],
        [["2x4 timber", "nails"], ["2x6 timber", "4 x 4 post"], ["nails"]],
        [["2 x 4 timber", "2 x 6 timber"], ["2 x 4 timber", "nails"], ["2×4 board"]],
        [["Eggs (12)", "Eggs (6)"], ["Beer (6)"], ["Eggs (6)"]],
        [["NA", "salt"], ["NA"], ["fig", "oil", "salt"]],
        [["(large) tea", "iPhone x2"], ["7 Up", "iPhone"], ["7 Up"]],
    ],
)
def test_names_that_resemble_syntax_are_kept(read, baskets):
    text = "order,items\n" + "".join(f'{n},"{", ".join(its)}"\n' for n, its in enumerate(baskets))
    assert list(read(text).values()) == baskets


def test_rows_that_lack_an_id_are_not_given_the_one_above(read):
    dated = "order,date,sku\n1,2024-05-01,a\n,2024-05-02,b\n2,2024-05-03,c\n"
    assert read(dated) == {"1": ["a"], "2": ["c"]}
    assert read("order,sku\n1,a\n1,b\n,x\n2,c\n") == {"1": ["a", "b"], "2": ["c"]}


def test_a_customers_name_is_no_item(read):
    with pytest.raises(InputError, match="can't tell the item's column"):
        read(lines("order,name,total", "{n},Ann {n},{line}"))


def test_an_id_column_that_empties_late_stops_the_reading(read):
    text = "order,sku,title\n" + "".join(f"{n},{'s' * (n < 300)},t\n" for n in range(700))
    with pytest.raises(InputError, match='`item_column="title"`'):
        read(text)


def test_kinds_of_event_that_are_not_known_must_be_named(read):
    text = lines("behavior_type,cart,item_id", "1,{n},saw\n4,{n},{item}")
    with pytest.raises(InputError, match=r'`purchase_events=\["4"\]`'):
        read(text)
    assert list(read(text, purchase_events=["4"]).values()) == BASKETS


def test_no_baskets_at_all_is_an_error(read):
    with pytest.raises(InputError, match=r"no purchases.*2 rows with a quantity of 0"):
        read("order,sku,qty\n1,a,0\n2,b,-1\n")


def test_the_only_sheet_with_orders_is_read(tmp_path):
    orders = [row.split(",") for row in lines("order,sku", "{n},{item}").split()]
    sheets = {"Products": [["sku", "title"], ["fig", "Fig"]], "Sales": orders, "Notes": [["hi"]]}
    workbook(path := tmp_path / "shop.xlsx", sheets)
    assert read_orders(path).to_polars()["items"].to_list() == BASKETS


def test_no_encoding_is_recommended(tmp_path):
    (path := tmp_path / "goods.csv").write_text("id,Goods\n1,红茶\n1,米\n2,米\n", "gbk")
    with pytest.raises(InputError, match=r"saved in with `encoding`$"):
        read_orders(path)
    assert set(read_orders(path, FileOptions(encoding="gbk")).baskets.ids) == {"红茶", "米"}
