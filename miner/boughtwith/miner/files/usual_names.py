"""What shops and data sets usually call each column.

Each list is in order of preference, and spelt as `columns.plain` leaves a name. English comes
first, then German, French, Spanish, Portuguese, Italian and Dutch.
"""

_LINKS = ["", "de", "do", "da", "del", "di", "d", "du", "dela"]


def _names(stems: str, endings: str = "") -> list[str]:
    return [stem + ending for stem in stems.split() for ending in [*endings.split(), ""]]


def _joined(starts: str, endings: str) -> list[str]:
    return [start + ending for start in starts.split() for ending in endings.split()]


def _id_of(nouns: str) -> list[str]:
    """As in `Bestellnummer`, `N° de commande`, `id_pedido` and `Codice articolo`."""
    words = "id numero num no nr nro n codigo codice code cod reference referencia ref"
    return [
        name
        for noun in nouns.split()
        for name in (
            *(noun + ending for ending in ("nummer", "nr", "id", "code", "no")),
            *(word + link + noun for word in words.split() for link in _LINKS),
        )
    ]


def _of(words: str, nouns: str) -> list[str]:
    """As in `Date de commande`, `fecha_pedido` and `Bestelldatum`."""
    return [
        name
        for noun in nouns.split()
        for word in words.split()
        for name in (*(word + link + noun for link in _LINKS), noun + word)
    ]


_ORDERS = (
    "bestell bestellung bestellungs auftrag auftrags commande pedido orden encomenda ordine "
    "bestel bestelling order rechnung rechnungs beleg bon kassenbon facture factura fatura fattura "
    "factuur ticket scontrino kassabon transaktion transaktions transaction transaccion transacao "
    "transazione transactie vente venta venda vendita compra"
)
_ITEMS = "artikel produkt produit article producto articulo produto artigo prodotto articolo"

ORDER = [
    *_names("order invoice transaction receipt basket bill", "id number num no nr key ref code"),
    *_names("salesorder ticket trans txn cart", "id number no"),
    *_names("tid orderreference ecommercetransactionid"),
    *_id_of(_ORDERS),
    *_names("bestellung auftrag rechnung beleg commande facture pedido orden factura encomenda"),
    *_names("fatura ordine fattura scontrino bestelling factuur bon kassenbon kassabon"),
]
SESSION = _names("usersession session gasession visit", "id")
"""In a log of events, what one visit bought is an order."""
ROW_ID = ["id", "index", "row", "unnamed0", ""]
"""An order's id where a row is an order, but only a line's where a row is an order line."""
ITEM = [
    *_names("sku productsku itemsku variantsku stockcode", "id"),
    *_joined("product item article variant", "id code number no key"),
    *_id_of(f"{_ITEMS} product"),
    "artnr",
    *_names(f"asin upc ean gtin barcode isbn product item article goods {_ITEMS}"),
]
NAME = [
    *_joined("product item", "name title description"),
    *_names("description title"),
    *_of("name bezeichnung nom libelle nombre descripcion nome descricao descrizione naam", _ITEMS),
    *_names("bezeichnung beschreibung designation libelle descripcion descricao descrizione"),
    *_names("productnaam omschrijving artikelomschrijving"),
]
BARE_NAME = _names("name nom nombre nome naam")
"""It may be the product's or the customer's."""
ITEM_LIST = [
    *_names("items products skus itemids productids lineitems purchases itemset", "list"),
    *_names("itemlist productlist produkte produits articles productos articulos produtos itens"),
    *_names("prodotti articoli producten artikelen"),
]
ITEM_ARRAY = [*ITEM_LIST, "basket", "cart", "lines", "orderitems", "orderlines"]
NUMBERED = [*_names(f"item product sku lineitem itemid productid {_ITEMS} column col v x"), ""]
"""What stands before the number in `Item 1`, `Item 2` and so on."""
TIME = [
    *_joined("order invoice transaction purchase sale", "datetime timestamp date"),
    *_names("datetime timestamp date createdat orderedat purchasedat datecreated ordertime"),
    *_names("eventtimestamp eventtime eventdate transactiontime tdat"),
    *_of("datum date fecha data", _ORDERS),
    *_names("datum fecha time"),
]
QUANTITY = [
    *_names("quantity qty", "ordered sold"),
    *_names("orderquantity orderqty itemquantity itemqty productquantity productqty units"),
    *_joined("transaction sale sales sold line lineitem purchase purchased net", "quantity qty"),
    *_names("itemspurchased unitssold pieces pcs menge bestellmenge anzahl stuckzahl stuck"),
    *_names("quantite qte cantidad cant unidades quantidade qtd qtde quantita qta aantal"),
    "hoeveelheid",
]
QUANTITY_STARTS = ("quantit", "qty", "menge", "cantidad", "quantidade", "aantal")
STATUS = [
    *_names("orderstatus status orderstate poststatus"),
    *_of("status statut etat estado situacao stato", _ORDERS),
    *_names("statut etat situacao stato financialstatus paymentstatus zahlungsstatus"),
]
LINE_STATUS = _joined("item line lineitem orderline orderitem position positions", "status")
REVERSAL = _joined("is", "return refund") + _joined("return refund", "flag")
"""A yes here says that the row takes a purchase back."""
CANCELLED = [
    *_names("cancelled canceled ordercancelled ordercanceled", "at on date"),
    *_names("iscancelled iscanceled datecancelled datecanceled canceldate cancellationdate"),
    *_names("storniert storniertam storno stornodatum annule annulee cancelado anulado annullato"),
    *_names("geannuleerd voided isvoid"),
]
EVENT = _names("eventtype eventname actiontype behaviortype behaviourtype interactiontype")
"""These say what happened, whatever their values."""
LIKELY_EVENT = [
    *_names("event eventaction eventkind behavior behaviour interaction ereignis ereignistyp"),
    *_names("evenement evento"),
    *_joined("event action behavior behaviour", "code typeid typecode"),
    *_of("type tipo", "evenement evento"),
]
"""These do if one of their values is a purchase."""
CODED_EVENT = [*LIKELY_EVENT, *_names("action activity activitytype accion acao azione")]
"""These may if their values are codes. Codes under `Aktion` or `actie` mark special offers."""
MAYBE_EVENT = [
    *CODED_EVENT,
    *_joined("transaction record line row entry document", "type"),
    *_names("aktion actie type kind belegart typ tipo"),
]
"""These do if their values are known kinds of event."""
STORE = [
    *_names("store shop branch outlet site restaurant kiosk", _KEYS := "id number no nr code name"),
    *_names("till register cashregister terminal posterminal", _KEYS),
    *_names("posid locationid location storelocation salesoutletid"),
    *_id_of(places := "filiale kasse magasin caisse tienda sucursal caja loja negozio winkel"),
    *_names(f"{places} caixa cassa kassa filiaal"),
]
_CUSTOMERS = _id_of("kunden client cliente klant klanten")
CUSTOMER_ID = [
    *_names("customeruniqueid customeruserid customeruser"),
    *_joined(
        "customer cust buyer shopper member household client user", "id number num no nr key code"
    ),
    *_CUSTOMERS,
]
CUSTOMER = [*CUSTOMER_ID, *_names("customer member user client kunde cliente klant")]
BUYER = [
    *(name for name in CUSTOMER if not name.startswith("user")),  # who may be the cashier
    *_joined("customer buyer client", "name email"),
    "email",
]
MONEY = _names("total ordertotal price unitprice amount revenue")
PRICE = [
    *_names("unitprice lineitemprice itemprice productprice priceeach price itemcost"),
    *_names("einzelpreis preis prixunitaire prix preciounitario precio prezzounitario prezzo"),
    *_names("prijs precounitario preco"),
]
_LINE = _joined("lineitem", "sku name quantity")
KNOWN = frozenset(ORDER + ITEM + NAME + ITEM_LIST + TIME + QUANTITY + CUSTOMER + MONEY + _LINE)
"""The names by which a header is told from a basket."""
