"""Which column of a catalogue holds what, and what its cells mean."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import find, find_all, listing, named, plain
from boughtwith.miner.files.exports.profiles import ESCAPED
from boughtwith.miner.files.usual_names import BARE_NAME, ITEM, NAME
from boughtwith.miner.files.values import is_purchase

# Each list is in order of preference, and spelt as `plain` leaves a name.
_BARCODES = ["asin", "upc", "ean", "gtin", "barcode", "isbn"]
_ITEM = [
    *(name for name in ITEM if name not in _BARCODES),
    *("referencia", "reference", "riferimento", "codigo", "codice", "id", *_BARCODES),
]
_SOLD_OUT = [
    *("soldout", "outofstock", "ausverkauft", "epuise", "rupturedestock", "agotado", "esgotado"),
    *("esaurito", "uitverkocht"),
]
_HIDDEN = ["versteckt", "ausgeblendet", "masque", "oculto", "nascosto", "verborgen"]
_VISIBLE = ["visible", "isvisible", "sichtbar", "visivel", "visibile", "zichtbaar"]
_LISTED = [
    *("published", "ispublished", "active", "isactive", "enabled", "veroffentlicht", "aktiv"),
    *("publie", "actif", "publicado", "activo", "ativo", "pubblicato", "attivo", "gepubliceerd"),
    "actief",
]
_STATUS = ["status", "productstatus", "poststatus", "statut", "estado", "situacao", "stato"]
_SPELLINGS = {
    "name": [*BARE_NAME, "title", "titel", "titre", "titulo", "titolo", *NAME],
    "category": [
        *("category", "categories", "categoryname", "productcategory", "producttype"),
        *("department", "aisle", "categoryid"),
        *("kategorie", "kategorien", "warengruppe", "categorie", "famille", "rayon", "categoria"),
        *("categorias", "familia", "categorieen", "productgroep", "artikelgroep", "type"),
    ],
    "parent": [
        *("parent", "parentsku", "parentid", "parentitem", "parentproduct", "parentproductid"),
        *("parentasin", "itemgroupid", "variantof"),
        *("hauptartikel", "vaterartikel", "elternartikel", "ubergeordnetesprodukt"),
        *("produitparent", "referenceparent", "padre", "productopadre", "skupadre", "pai"),
        *("produtopai", "skupai", "codigopai", "genitore", "prodottopadre", "hoofdproduct"),
        "hoofdartikel",
    ],
    "available": [
        *("available", "isavailable", "instock", "isinstock", "availability", "stockstatus"),
        *("verfugbar", "verfugbarkeit", "lieferbar", "vorratig", "auflager", "disponible"),
        *("disponibilite", "disponibilidad", "enstock", "disponivel", "disponibilidade"),
        *("emestoque", "disponibile", "disponibilita", "beschikbaar", "opvoorraad", "leverbaar"),
        *_SOLD_OUT,
        *("bestand", "lagerbestand", "existencias", "inventario", "estoque", "giacenza", "scorte"),
        *("voorraad", "stock", "stockquantity", "stockqty", "stocklevel"),
        *("inventory", "inventoryquantity", "variantinventoryqty", "onhand", "quantity", "qty"),
        *("menge", "quantite", "cantidad", "quantidade", "quantita", "aantal"),
    ],
    "hidden": ["hidden", "ishidden", "hide", *_HIDDEN, *_VISIBLE],
    "unlisted": ["unlisted", "archived", "draft", "discontinued", *_LISTED, *_STATUS],
    "ignored": ["ignored", "isignored", "ignore"],
    "is_product": ["isproduct", "notaproduct"],
    "price": [
        *("price", "regularprice", "unitprice", "retailprice", "salesprice", "sellingprice"),
        *("listprice", "preis", "verkaufspreis", "prix", "prixdevente", "precio", "preco"),
        *("prezzo", "prijs", "verkoopprijs"),
    ],
    "sale_price": ["saleprice", "specialprice", "angebotspreis", "aktionspreis", "prixpromo"],
    "net_price": ["netprice", "nettopreis", "prixht"],
    "sale_from": ["salefrom", "salestart"],
    "sale_until": ["saleuntil", "saleend"],
    "currency": ["currency", "currencycode", "wahrung", "devise", "moneda", "moeda", "valuta"],
    "image": [
        *("image", "imageurl", "imagelink", "imagesrc", "img", "thumbnail", "picture", "photo"),
        *("bild", "bildurl", "imagen", "imagem", "immagine", "foto", "afbeelding"),
    ],
    "url": ["url", "producturl", "link", "productlink", "permalink", "lien", "enlace"],
    "margin": ["margin", "profit", "marge", "margen", "margem", "margine"],
    "cost": [
        *("cost", "unitcost", "costprice", "costperitem", "purchaseprice", "einkaufspreis"),
        *("prixdachat", "coste", "costo", "custo", "inkoopprijs"),
    ],
    "boost": ["boost"],
    "never_with": ["neverwith"],
    "hidden_from": ["hiddenfrom", "hidefrom"],
    "hidden_until": ["hiddenuntil", "hideuntil"],
    "ignored_from": ["ignoredfrom", "ignorefrom"],
    "ignored_until": ["ignoreduntil", "ignoreuntil"],
    "from": ["pinfrom", "pinsfrom", "pinstart", "from"],
    "until": ["pinuntil", "pinsuntil", "pinend", "until"],
}
_PINS = re.compile(r"pin(s|ned)?(items?|skus?|ids?)?\d*")
_OPPOSITES = {*_SOLD_OUT, *_VISIBLE, *_LISTED, "notaproduct"}
_MERCHANDISERS = {
    *("hidden", "ignored", "isproduct", "pinfrom", "pinuntil", "boost", "neverwith"),
    *("hiddenfrom", "hiddenuntil", "ignoredfrom", "ignoreduntil"),
}

_YES = ("yes", "y", "true", "t", "x", "ja", "j", "wahr", "waar", "oui", "vrai", "si", "sim", "vero")
_NO = ("no", "n", "false", "f", "nein", "nee", "falsch", "onwaar", "non", "faux", "nao", "falso")
_YES_OR_NO = dict.fromkeys((*_YES, "verdadero", "verdadeiro"), True) | dict.fromkeys(_NO, False)
_IN_STOCK = (
    *("instock", "available", "lowstock", "preorder", "backorder", "onbackorder"),
    *("limitedavailability", "availablefororder", "auflager", "lieferbar", "verfugbar", "vorratig"),
    *("enstock", "disponible", "emestoque", "disponivel", "disponibile", "opvoorraad", "leverbaar"),
)
_NOT_IN_STOCK = (
    *_SOLD_OUT,
    *("unavailable", "notavailable", "notinstock", "discontinued", "nichtauflager", "enrupture"),
    *("nichtlieferbar", "nichtverfugbar", "nichtvorratig", "indisponible", "nodisponible"),
    *("sinstock", "indisponivel", "semestoque", "nondisponibile", "nietopvoorraad"),
)
_NOT_LISTED = (
    *("draft", "archived", "inactive", "disabled", "discontinued", "unpublished", "private"),
    *("trash", "deleted", "entwurf", "inaktiv", "archiviert", "brouillon", "inactif", "archive"),
    *("borrador", "inactivo", "archivado", "rascunho", "inativo", "arquivado", "bozza", "inattivo"),
    *("archiviato", "concept", "inactief", "gearchiveerd"),
)
_WORDS = {
    "available": dict.fromkeys(_IN_STOCK, True) | dict.fromkeys(_NOT_IN_STOCK, False),
    "hidden": {"hidden": True, "visible": False},
    "unlisted": dict.fromkeys(_NOT_LISTED, True) | dict.fromkeys(_LISTED, False),
    "ignored": {"ignored": True},
    "is_product": {},
}
FLAGS = tuple(_WORDS)
_NOTHING = {"null", "nan", "n/a", "#n/a", "\\n", "-"}


def assign(header: Sequence[str], item_column: str | None) -> dict[int, str]:
    """The role of each position that has one. Only pins may take several."""
    item = named(header, item_column, "`item_column`") if item_column else find(header, _ITEM)
    if item is None:
        raise InputError(
            f"can't tell the item's column among {listing(header)}; name it with `item_column`"
        )
    others = ["" if at == item else cell for at, cell in enumerate(header)]
    pins = {at: "pins" for at, cell in enumerate(others) if _PINS.fullmatch(plain(cell))}
    found = {
        at: role
        for role, spellings in _SPELLINGS.items()
        if (pins or role not in ("from", "until")) and (at := find(others, spellings)) is not None
    }
    return {item: "item"} | found | pins


def usual_item(header: Sequence[str]) -> int | None:
    return next(iter(find_all(header, _ITEM)), None)


def is_merchandisers(column: str) -> bool:
    """Whether someone may have added this column to a platform's export."""
    return plain(column) in _MERCHANDISERS or bool(_PINS.fullmatch(plain(column)))


def knows(header: Sequence[str]) -> int:
    """How many of the cells are usual column names."""
    usual = {*_ITEM, "pins", *(name for names in _SPELLINGS.values() for name in names)}
    return sum(plain(cell) in usual for cell in header)


def meaning(role: str, column: str, value: Any) -> Any:
    """A cell's value, or None if it is empty. What JSON gives in another form is left as it is."""
    if isinstance(value, str):
        value = re.sub(ESCAPED, r"\1", value.strip())
        if not value or (role != "item" and value.casefold() in _NOTHING):
            return None
    if value is None:
        return None
    if role in FLAGS and not isinstance(value, dict):
        return _flag(role, column, str(value))
    if role == "margin" and "%" in column:
        return f"{str(value).rstrip('% ')}%"
    if role == "boost" and isinstance(value, str):
        return value.replace(",", ".")
    if role in ("pins", "never_with") and not isinstance(value, list):
        ids = re.split(r"[|;,\n]", value) if isinstance(value, str) else [value]
        return [one for one in ids if str(one).strip()]
    return value


@lru_cache(maxsize=2**16)
def _flag(role: str, column: str, text: str) -> bool:
    word = plain(text)
    if word in _WORDS[role]:
        return _WORDS[role][word]
    if plain(column) in _STATUS:  # shops make up statuses, and number them as they like
        return False
    answer = _YES_OR_NO[word] if word in _YES_OR_NO else is_purchase(pl.Series([text]))[0]
    if answer is None:
        raise InputError(f"{text[:40]!r} under {column!r} should be yes, no or a number")
    return bool(answer) != (plain(column) in _OPPOSITES)
