"""Which column of a catalogue holds what, and what its cells mean."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import find, listing, named, plain
from boughtwith.miner.files.usual_names import ITEM, NAME
from boughtwith.miner.files.values import is_purchase

# Each list is in order of preference, and spelt as `plain` leaves a name.
_ITEM = [*ITEM, "id"]
_SPELLINGS = {
    "name": ["name", "title", *NAME],
    "category": [
        *("category", "categories", "categoryname", "productcategory", "producttype"),
        *("department", "aisle", "categoryid", "type"),
    ],
    "parent": [
        *("parent", "parentsku", "parentid", "parentitem", "parentproduct", "parentproductid"),
        *("parentasin", "itemgroupid", "variantof"),
    ],
    "available": [
        *("available", "isavailable", "instock", "isinstock", "availability", "stockstatus"),
        *("soldout", "outofstock", "stock", "stockquantity", "stockqty", "stocklevel"),
        *("inventory", "inventoryquantity", "variantinventoryqty", "onhand", "quantity", "qty"),
    ],
    "hidden": ["hidden", "ishidden", "hide", "visible", "isvisible"],
    "ignored": ["ignored", "isignored", "ignore"],
    "is_product": ["isproduct", "notaproduct"],
    "from": ["pinfrom", "pinsfrom", "pinstart", "from"],
    "until": ["pinuntil", "pinsuntil", "pinend", "until"],
}
_PINS = re.compile(r"pin(s|ned)?(items?|skus?|ids?)?\d*")
_OPPOSITES = {"soldout", "outofstock", "visible", "isvisible", "notaproduct"}

_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "t", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "f"), False
)
_IN_STOCK = ("instock", "available", "lowstock", "preorder", "backorder", "onbackorder")
_SOLD_OUT = ("outofstock", "soldout", "unavailable", "notavailable", "notinstock", "discontinued")
_WORDS = {
    "available": dict.fromkeys(_IN_STOCK, True) | dict.fromkeys(_SOLD_OUT, False),
    "hidden": {"hidden": True, "visible": False},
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


def knows(header: Sequence[str]) -> int:
    """How many of the cells are usual column names."""
    usual = {*_ITEM, "pins", *(name for names in _SPELLINGS.values() for name in names)}
    return sum(plain(cell) in usual for cell in header)


def meaning(role: str, column: str, value: Any) -> Any:
    """A cell's value, or None if it is empty. What JSON gives in another form is left as it is."""
    if isinstance(value, str):
        value = value.strip()
        if not value or (role != "item" and value.casefold() in _NOTHING):
            return None
    if value is None:
        return None
    if role in FLAGS:
        return _flag(role, column, str(value))
    if role == "pins" and not isinstance(value, list):
        pins = re.split(r"[|;,\n]", value) if isinstance(value, str) else [value]
        return [pin for pin in pins if str(pin).strip()]
    return value


@lru_cache(maxsize=2**16)
def _flag(role: str, column: str, text: str) -> bool:
    word = plain(text)
    if word in _WORDS[role]:
        return _WORDS[role][word]
    answer = _YES_OR_NO[word] if word in _YES_OR_NO else is_purchase(pl.Series([text]))[0]
    if answer is None:
        raise InputError(f"{text[:40]!r} under {column!r} should be yes, no or a number")
    return bool(answer) != (plain(column) in _OPPOSITES)
