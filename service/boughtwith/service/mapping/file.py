"""Reads a mapping file, and refuses any mistake that shows without a record."""

import difflib
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.mapping.expressions import (
    Expression,
    compile_expression,
    keys_of_only_entry,
)
from boughtwith.service.mapping.sources import CATALOG, FIELDS, KEY, LINE_FIELDS, Source
from boughtwith.service.mapping.values import conversion

_PLAIN = ("topic", "webhook", "type", "rows")
_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
_AN_ORDER = re.compile(r"order|invoice", re.IGNORECASE)
_ORDER = ("order_id", "cart_id")
_NEEDED: dict[str, list[tuple[str, ...]]] = {
    "item_added": [("cart_id",), ("item",)],
    "item_removed": [("cart_id",), ("item",)],
    "cart_updated": [("cart_id",), ("items",)],
    "checkout": [_ORDER],
    "order_cancelled": [_ORDER],
    "customer_forgotten": [("customer_id",)],
    CATALOG: [("item",)],
}
"""A source needs one key of each group."""


def load_mapping(path: Path, own_topic: str | None = None) -> list[Source]:
    try:
        with path.open("rb") as file:
            if len(content := file.read(limits.MAPPING_BYTES + 1)) > limits.MAPPING_BYTES:
                raise ValueError(f"a mapping may have {limits.MAPPING_BYTES:,} bytes")
        return parse_mapping(content.decode("utf-8-sig"), own_topic)
    except RecursionError:
        raise SettingsError(f"{path}: a value or an expression is nested too deeply.") from None
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: save it as UTF-8.") from None
    except ValueError as error:
        raise SettingsError(f"{path}: {error}.") from None


def parse_mapping(text: str, own_topic: str | None = None) -> list[Source]:
    """Raises ValueError with the place and the cause."""
    document = tomllib.loads(text)
    for key in document:
        _check_among(key, ["source"], "table of a mapping")
    tables = document.get("source")
    if not (tables and isinstance(tables, list) and all(isinstance(it, dict) for it in tables)):
        raise ValueError("start each source with the line [[source]]")
    sources, tables = [], list(map(_with_line_as_item, tables))
    has_lines = any(table.get("type") == "checkout" and "item" in table for table in tables)
    for number, table in enumerate(tables, 1):
        try:
            sources.append(_source(number, table, own_topic))
            if table["type"] == "checkout":
                _check_checkout(table, has_lines)
        except ValueError as error:
            name = table.get("topic") or table.get("webhook")
            raise ValueError(f"source {number}{f' ({name})' if name else ''}: {error}") from None
    return sources


def _with_line_as_item(table: dict[str, Any]) -> dict[str, Any]:
    """A list of one, as `items = "[sku]"`, can never give a basket, so it means one line."""
    if not (table.get("type") == "checkout" and table.keys() >= {"topic", "order_id", "items"}):
        return table
    if (keys := keys_of_only_entry(str(table["items"]))) is None:
        return table
    entry = f"({table['items']})[0]"
    line = {name: f"{entry}.{name}" for name in keys} or {"item": entry}
    return {key: value for key, value in table.items() if key != "items"} | line


def _check_checkout(table: dict[str, Any], has_lines: bool) -> None:
    """Beside a topic of order lines, a topic of orders needs no items."""
    if table.keys() & LINE_FIELDS:
        if "items" in table or not table.keys() >= {"topic", "order_id", "item"}:
            raise ValueError("a source of order lines needs topic, order_id and item, and no items")
    elif not (table.keys() & {"items", "cart_id"} or (has_lines and "topic" in table)):
        raise ValueError("needs items or cart_id")


def _source(number: int, table: dict[str, Any], own_topic: str | None) -> Source:
    if (has_rows := table.get("rows", False)) not in (True, False):
        raise ValueError("rows: should be true or false")
    for key, value in table.items():
        if key != "rows" and not isinstance(value, str):
            raise ValueError(f"{key}: should be text in quotes")
    kind = table.get("type")
    if kind is not None:
        _check_among(kind, FIELDS, "type")
    fields = FIELDS[kind] if kind else sorted({name for its in FIELDS.values() for name in its})
    for key in table:
        _check_among(key, [*_PLAIN, "where", *fields], f"key of {kind or 'a source'}")
    if kind is None:
        raise ValueError(f"needs a type: {', '.join(FIELDS)}")
    for group in [("topic", "webhook"), *_NEEDED[kind]]:
        if not table.keys() & group:
            raise ValueError(f"needs {' or '.join(group)}")
    for key in ("topic", "webhook"):
        if key in table and not _NAME.fullmatch(table[key]):
            raise ValueError(f"{key}: should be one name, of letters, digits, '.', '_' and '-'")
    if own_topic and table.get("topic") == own_topic:
        raise ValueError(
            "topic: that is boughtwith's own topic, to which mapped events are written. "
            "Set BOUGHTWITH_KAFKA_TOPIC to another, or leave it unset"
        )
    texts = {key: text for key, text in table.items() if key not in _PLAIN}
    expressions = {key: _expression(kind, key, text) for key, text in texts.items()}
    return Source(
        number=number,
        topic=table.get("topic"),
        webhook=table.get("webhook"),
        type=kind,
        where=expressions.pop("where", None),
        fields=expressions,
        reads_key=any(re.search(rf"\b{KEY}\b", text) for text in texts.values()),
        has_rows=has_rows,
        adds_to_orders=kind == "item_added" and bool(_AN_ORDER.search(texts["cart_id"])),
        tested=frozenset(re.findall(r"\w+", texts.get("where", ""))),
    )


def _expression(kind: str, key: str, text: str) -> Expression:
    try:
        find = compile_expression(text)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
    if convert := conversion(kind, key):
        return lambda record: convert(find(record))
    return find


def _check_among(word: str, known: Collection[str], noun: str) -> None:
    if word not in known:
        closest = difflib.get_close_matches(word, known, n=1)
        hint = f"The closest is {closest[0]}" if closest else f"There are {', '.join(known)}"
        raise ValueError(f"{word!r} is not a {noun}. {hint}")
