"""Whether a name is that of a fee, a tip or a placeholder, rather than of a product.

The whole name must be made of the phrases in `words.py`. One other word makes it a product, so
this misses a fee with an unusual name. A name that products have too counts unless `is_listed`.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from boughtwith.miner.catalog.words import (
    EMPTY_CELLS,
    GOODS,
    NO_CATEGORY,
    VARYING_PRICE,
    WORDS,
    Role,
)

_LONGEST_PHRASE = 3
_MOST_WORDS = 8
_SHORTEST_PART = 3
_WORD = re.compile(r"[^\W\d_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_AMOUNT = re.compile(r"[$€£] ?[\d.,]+|(?<![\d.,])[\d.,]+ ?[%$€£]")


def _phrases(*roles: Role) -> frozenset[str]:
    """Without their spaces, so that "gift wrap" and "GIFTWRAP" are the same."""
    lists = (language.get(role, "") for language in WORDS.values() for role in roles)
    return frozenset("".join(phrase.split()) for one in lists if one for phrase in one.split(","))


_ALONE, _BRANDED, _CHARGES = _phrases("alone"), _phrases("branded"), _phrases("charge", "branded")
_SHARED = _phrases("shared")
_KNOWN = _CHARGES | _phrases("qualifier")
_STARTS = frozenset(phrase[:end] for phrase in _KNOWN for end in range(1, _SHORTEST_PART + 1))
_NO_CATEGORY = frozenset(_WORD.findall(NO_CATEGORY))
_VARYING_PRICE = frozenset(_WORD.findall(VARYING_PRICE))


def is_non_product(name: str, *, surely: bool = False) -> bool:
    """`surely` leaves out the names that products have too, such as "Porto".

    >>> [is_non_product(name) for name in ("Frais de port", "Expressversand", "Tip (10%)")]
    [True, True, True]
    >>> [is_non_product(name) for name in ("Coffee", "Postage stamp album", "TIP120")]
    [False, False, False]
    """
    words = _words(name)
    if not 0 < len(words) <= _MOST_WORDS:
        return False
    # The last word is looked for as it was written, since "Les Fées" are fairies.
    is_branded = len(words) <= 2 and words[-1] in _BRANDED and words[-1] in name.casefold()
    if name in EMPTY_CELLS or (is_branded and (not surely or _SHARED.isdisjoint(words[1:]))):
        return True
    readings, whole = list(_readings(words)), "".join(words)
    is_alone = whole in _ALONE or (whole in _SHARED and not surely)
    if not (readings or is_alone):  # As with nearly every product.
        return False
    is_numbered = any(map(str.isdigit, _AMOUNT.sub("", name)))
    if is_alone and not is_numbered:
        return True
    return any(
        not _CHARGES.isdisjoint(phrases) and phrases[-1] not in GOODS
        for phrases in readings
        if len(phrases) > is_numbered
    )


def is_listed(ids: Iterable[str], categories: Iterable[str | None]) -> bool:
    """Whether the shop keeps it as it does a product: under a number, in a category of goods.

    A till's codes for charges are made by hand (`PORTO`, `M`), or filed under "Other".
    """
    return any(map(str.isdigit, "".join(ids))) and any(
        not (is_non_product(one) or "".join(_words(one)) in _NO_CATEGORY)
        for one in filter(None, categories)
    )


def explains_varying_price(name: str) -> bool:
    return not _VARYING_PRICE.isdisjoint(_words(name))


def folded(text: str) -> str:
    """In lower case, without accents."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return text.casefold()


def _words(name: str) -> list[str]:
    return _WORD.findall(folded(name))


def _readings(words: list[str]) -> Iterator[list[str]]:
    """Each way to read all the words as known phrases."""
    if not words:
        yield []
    if not words or words[0][:_SHORTEST_PART] not in _STARTS:
        return
    for count in range(1, min(len(words), _LONGEST_PHRASE) + 1):
        phrase = "".join(words[:count])
        if parts := [phrase] if phrase in _KNOWN else count == 1 and _compound(phrase):
            yield from (parts + rest for rest in _readings(words[count:]))


def _compound(word: str) -> list[str]:
    """The two known words that it is made of, perhaps with an s between: Bearbeitungsgebühr."""
    for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
        if (first := word[:cut]) in _KNOWN:
            for second in (word[cut:], word[cut:].removeprefix("s")):
                if len(second) >= _SHORTEST_PART and second in _KNOWN:
                    return [first, second]
    return []
