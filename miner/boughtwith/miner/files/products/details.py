"""A catalogue's prices and links, from the cells as people write them.

A cell that can't be used is left blank and reported. It doesn't stop the file, which may also say
what has sold out.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any
from unicodedata import normalize

from boughtwith.miner.catalog.links import clean_link

_AMOUNTS = "price", "sale_price", "net_price", "cost", "margin"
_AMOUNT = re.compile(r"([^\d(]{0,5}?)([-−]?[.,]?\d[\d.,'\u2019\s]{0,24})(?<=\d)(?:[.,]-)?(\D{0,6})")
_SCIENTIFIC = re.compile(r"-?\d([.,]\d+)?[Ee][-+]\d\d?")
_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "R$": "BRL", "US$": "USD", "ZŁ": "PLN", "KČ": "CZK"}
_OTHER_SIGN = re.compile(r"[^\w\s]?|[A-Z]{1,2}\$|(KR|FR|FT|RS|RM|RP|R)\.?|円|元")
"""Such as $ or kr, which several currencies share."""
_NUMBERS = {
    mark: re.compile(
        rf"-?(\d*|[1-9]\d{{0,2}}([{other}]\d{{2,3}})*[{other}]\d{{3}})([{mark}]\d+)?", re.ASCII
    )
    for mark, other in (".,", ",.")
}
"""By decimal mark. Indian amounts have groups of two digits."""
_DAY = re.compile(
    r"(?P<y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)|(?P<month>\d\d?)/(?P<day>\d\d?)/(?:20)?(?P<year>\d\d)\b"
)


def settle_details(placed: Sequence[tuple[str, dict[str, Any]]], today: date | None) -> list[str]:
    """Leave each row with the catalogue's own fields, and describe the cells that were unusable."""
    faults: list[str] = []
    mark = _decimal_mark(one[role] for _, one in placed for role in _AMOUNTS if one.get(role))
    for place, fields in placed:
        if code := fields.get("currency"):
            with _or_blank(fields, "currency", place, faults):
                fields["currency"] = _currency(str(code))
        is_share = str(fields.get("margin")).endswith("%")
        for role in _AMOUNTS:
            if fields.get(role) is not None:
                with _or_blank(fields, role, place, faults):
                    fields[role], code = _amount(fields[role], mark, role)
                    if code and role.endswith("price"):
                        fields["currency"] = code
        for role in ("image", "url"):
            if link := fields.get(role):
                with _or_blank(fields, role, place, faults):
                    fields[role] = clean_link(link) if isinstance(link, str) else link
        _derive(fields, today, is_share)
    return faults


@contextmanager
def _or_blank(fields: dict[str, Any], role: str, place: str, faults: list[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        faults.append(f"{place}: the {role.replace('_', ' ')} {str(fields[role])[:40]!r} {error}")
        fields[role] = None


def _derive(fields: dict[str, Any], today: date | None, margin_is_share: bool) -> None:
    """The price that holds today, and the margin, which is without tax where that is known."""
    start, end = fields.pop("sale_from", None), fields.pop("sale_until", None)
    if (sale := fields.pop("sale_price", None)) and _is_between(start, today, end):
        fields["price"] = sale
    price, margin = fields.pop("net_price", None) or fields.get("price"), fields.get("margin")
    if margin and margin_is_share:
        fields["margin"] = price and round(price * margin / 100, 6)
    if "cost" in fields:
        cost = fields.pop("cost")  # Platforms write 0 where nobody has entered one.
        if "price" in fields and margin is None:
            fields["margin"] = round(price - cost, 6) if price and cost else None


def _is_between(start: object, today: date | None, end: object) -> bool:
    """A sale whose dates can't be read is taken to be over."""
    if not (start or end):
        return True
    first, last = _day(start or "0001-01-01"), _day(end or "9999-12-31")
    return bool(today and first and last and first <= (today.year, today.month, today.day) <= last)


def _day(text: object) -> tuple[int, int, int] | None:
    """ISO, or month first with slashes, as Magento writes it."""
    if not (found := _DAY.match(str(text))):
        return None
    if found["y"]:
        return int(found["y"]), int(found["m"]), int(found["d"])
    return 2000 + int(found["year"]), int(found["month"]), int(found["day"])


def _currency(sign: str) -> str | None:
    if (sign := normalize("NFKC", sign).strip().upper()) not in _SIGNS and _OTHER_SIGN.fullmatch(
        sign
    ):
        return None
    if not re.fullmatch("[A-Z]{3}", code := _SIGNS.get(sign, sign.rstrip("$ "))):
        raise ValueError("has no currency that we know; use a code such as EUR")
    return code


def _readings(cell: object) -> tuple[dict[str, float], str]:
    """The number under each decimal mark that fits it, and the text around it."""
    if _SCIENTIFIC.fullmatch(text := normalize("NFKC", str(cell))):
        return dict.fromkeys(_NUMBERS, float(text.replace(",", "."))), ""
    if not (found := _AMOUNT.fullmatch(text)) or {"-", "#"} & {*found[1], *found[3]}:
        return {}, ""  # such as a range, or #DIV/0!
    digits = re.sub(r"['\u2019\s]", "", found[2]).replace("−", "-")
    numbers = {
        mark: float(digits.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, form in _NUMBERS.items()
        if form.fullmatch(digits)
    }
    return numbers, found[3] or found[1]


def _decimal_mark(cells: Iterable[object]) -> str | None:
    """The one that the file's amounts show, if they agree. It settles such as 1,234."""
    readings = (_readings(cell)[0] for cell in {cell for cell in cells if isinstance(cell, str)})
    marks = {mark for numbers in readings if len(numbers) == 1 for mark in numbers}
    return marks.pop() if len(marks) == 1 else None


def _amount(cell: object, mark: str | None, role: str) -> tuple[float, str | None]:
    """
    >>> [_amount(cell, None, "price") for cell in ("12,50 €", "15.00 USD", "$1,234.50")]
    [(12.5, 'EUR'), (15.0, 'USD'), (1234.5, None)]
    """
    numbers, sign = _readings(cell)
    mark = mark if isinstance(cell, str) else "."
    if not numbers or (role != "margin" and (min(numbers.values()) < 0 or "%" in sign)):
        raise ValueError("should be an amount such as 12.50")
    values = {numbers[mark]} if mark in numbers else set(numbers.values())
    if len(values) > 1:
        raise ValueError("may have decimals or thousands; write it with two decimals, or no mark")
    return values.pop(), _currency(sign)
