"""Proposes a mapping for sampled records, by the names that columns have in files."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import columns
from boughtwith.miner.files import usual_names as usual
from boughtwith.miner.files.nested import Keys, leaves
from boughtwith.miner.files.values import says_cancelled, says_unpaid
from boughtwith.service.mapping.sources import CATALOG, KEY

_Table = dict[str, str | None]
_CART = ["cartid", "basketid", "carttoken"]
_ORDER = [name for name in usual.ORDER if name not in _CART]
_OWN_ID = ["number", "id", "uuid", "reference"]
"""These name whatever holds them: an order or a product."""
_TIME = [*usual.TIME, "placedat", "paidat", "occurredat", "placed", "created", "ts"]
_UPDATED = ["updatedat", "modifiedat", "lastmodified", "datemodified"]
_TOTAL = ["total", "ordertotal", "totalprice", "grandtotal", "totalamount", "revenue"]
_CURRENCY = ["currency", "currencycode"]
_STOCK = ["stock", "onhand", "stockquantity", "inventoryquantity", *usual.QUANTITY]
_STATUS = [*usual.STATUS, "state", *usual.EVENT]
_STATUS_PREFIX = r"(?i)^(.*(status|state)_|(.*\.)?order[._]?)"
"""As in `ORDER_STATUS_PAID`, `order.paid` and `OrderPaid`."""


class _Fields:
    """The places of the sampled values."""

    def __init__(self, records: Sequence[Any]) -> None:
        self.values = defaultdict[Keys, list[Any]](list)
        self.within = defaultdict[Keys, list[Keys]](list)
        """The fields in each array, and under () those in none."""
        for record in records:
            for keys, value, array in leaves(record, into_arrays=True):
                if value is not None and value != "":
                    if keys not in self.values:
                        self.within[array].append(keys)
                    self.values[keys].append(value)

    def find(self, names: Sequence[str], home: Keys = (), array: Keys = ()) -> Keys | None:
        """In the object at `home`, or else in one around it. `customer.id` is `customer_id`."""
        ranked = [
            (-len(owner), names.index(name), keys)
            for keys in self.within[array]
            for owner in (keys[:-1], keys[:-2])
            if owner == home[: len(owner)] and len(owner) >= len(array)
            if (name := columns.plain("".join(keys[len(owner) :]))) in names
        ]
        return min(ranked)[2] if ranked else None

    def path(self, names: Sequence[str], home: Keys = (), array: Keys = ()) -> str | None:
        keys = self.find(names, home, array)
        return _path(keys[len(array) :]) if keys else None

    def items(self) -> tuple[Keys, str] | None:
        """The object that holds an order's lines, and the expression for them."""
        is_usual = {
            keys: columns.plain(keys[-1]) in usual.ITEM_ARRAY for keys in self.within if keys
        }
        for array in sorted(is_usual, key=lambda keys: not is_usual[keys]):
            if is_usual[array] and array in self.values:
                return array[:-1], self._array(array)
            names = [*usual.ITEM, "id", "code", *usual.NAME, "name"]
            if item := self.path(names if is_usual[array] else usual.ITEM, array, array):
                line = {
                    "item": item,
                    "quantity": self.path(usual.QUANTITY, array, array),
                    "price": self.path(usual.PRICE, array, array),
                }
                pairs = [f"{name}: {path}" for name, path in line.items() if path]
                each = f"{{{', '.join(pairs)}}}" if len(pairs) > 1 else item
                return array[:-1], f"{self._array(array)}[].{each}"
        return None

    def _array(self, array: Keys) -> str:
        steps = (
            _path(array[end - 1 : end]) + "[]" * (end < len(array) and array[:end] in self.within)
            for end in range(1, len(array) + 1)
        )
        return ".".join(steps)


def propose(topic: str, records: Sequence[Any], *, are_changes: bool = False) -> str:
    """The text of a mapping file. `are_changes` says that the records are rows from Debezium."""
    fields = _Fields(records)
    home, items = fields.items() or ((), None)
    item, order = fields.path(usual.ITEM), fields.path(_ORDER, home)
    own_id, cart = fields.path(_OWN_ID, home), fields.path(_CART, home)
    of_line: _Table = {"item": item, "quantity": fields.path(usual.QUANTITY)}
    if items and ((named := order or own_id or _key(fields)) or cart):
        tables = _orders(fields, home, named, {"cart_id": cart, "items": items}, are_changes)
    elif item and order:
        line = {**of_line, "price": fields.path(usual.PRICE), "time": fields.path(_TIME)}
        tables = [{"type": "checkout", "order_id": order, **line}]
    elif item and cart:
        tables = [{"type": "item_added", "cart_id": cart, **of_line, "time": fields.path(_TIME)}]
    elif are_changes and (order or own_id) and not item and _is_order(fields):
        # The lines' table refers to an order by its primary key.
        tables = _orders(fields, home, fields.path(["id"]) or order or own_id, {}, are_changes)
    elif (item or own_id) and not items and any((product := _product(fields)).values()):
        tables = [{"type": CATALOG, "item": item or own_id, **product}]
    else:
        seen = columns.listing(list(map(".".join, fields.values)))
        raise InputError(
            f"Can't tell an order's id and items among the fields of {topic}: {seen or 'none'}. "
            "Write a mapping, and try it with --mapping FILE."
        )
    return "\n".join(_toml({"topic": topic, **table}) for table in tables)


def _key(fields: _Fields) -> str | None:
    return fields.path([*_ORDER, *_OWN_ID], (KEY,)) or (KEY if (KEY,) in fields.values else None)


def _is_order(fields: _Fields) -> bool:
    return bool(fields.find([*_ORDER, *_TOTAL, *usual.CUSTOMER]))


def _orders(
    fields: _Fields, home: Keys, order: str | None, contents: _Table, are_changes: bool
) -> list[_Table]:
    sold, cancelled = _conditions(fields, home, are_changes)
    checkout: _Table = {
        "type": "checkout",
        "where": sold,
        "order_id": order,
        **contents,
        "time": fields.path(_TIME, home),
        "updated_at": fields.path(_UPDATED, home),
        "customer_id": fields.path(usual.CUSTOMER_ID, home),
        "total": fields.path(_TOTAL, home),
        "currency": fields.path(_CURRENCY, home),
    }
    cancellation: _Table = {"type": "order_cancelled", "where": cancelled, "order_id": order}
    return [checkout, cancellation] if cancelled and order else [checkout]


def _conditions(fields: _Fields, home: Keys, are_changes: bool) -> tuple[str | None, str | None]:
    """For a sale and for a cancellation."""
    if not (keys := fields.find(_STATUS, home)):
        return None, None
    seen = sorted({value for value in fields.values[keys] if type(value) is str})

    def those(says: Callable[[pl.Expr], pl.Expr]) -> list[str]:
        table = pl.DataFrame({"status": seen}, schema={"status": pl.String})
        return list(table.filter(says(pl.col("status").str.replace(_STATUS_PREFIX, "")))["status"])

    cancelled, unpaid = those(says_cancelled), those(says_unpaid)
    sold = [status for status in seen if status not in cancelled + unpaid]
    not_unsold = " && ".join(_tests(keys, "!=", (cancelled or ["cancelled"]) + unpaid))
    if are_changes:  # A row that stops matching is removed, which a new status must not cause.
        return not_unsold, None
    is_sold = " || ".join(_tests(keys, "==", sold)) or not_unsold
    return is_sold, " || ".join(_tests(keys, "==", cancelled))


def _tests(keys: Keys, operator: str, texts: Iterable[str]) -> Iterable[str]:
    for text in texts:
        quoted = json.dumps(text).replace("`", r"\u0060")
        literal = f"'{text}'" if re.fullmatch(r"[\w .:-]*", text) else f"`{quoted}`"
        yield f"{_path(keys)} {operator} {literal}"


def _product(fields: _Fields) -> _Table:
    stock = fields.path(_STOCK)
    return {
        "name": fields.path([*usual.NAME, *usual.BARE_NAME]),
        "category": fields.path(["category", "categoryname", "categoryid"]),
        "price": fields.path(usual.PRICE),
        "currency": fields.path(_CURRENCY),
        "available": fields.path(["available", "instock"]) or (stock and f"{stock} > `0`"),
    }


def _path(keys: Keys) -> str:
    return ".".join(
        key if re.fullmatch(r"[A-Za-z_]\w*", key, re.A) else json.dumps(key) for key in keys
    )


def _toml(table: _Table) -> str:
    """Every text is ASCII or printable, so JSON's quoting is TOML's too."""
    given = {key: json.dumps(value, ensure_ascii=False) for key, value in table.items() if value}
    return "[[source]]\n" + "".join(f"{key} = {value}\n" for key, value in given.items())
