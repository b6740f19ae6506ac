"""Products that look like variants of one another. It is a guess, for a person to confirm.

Two signs count: names that differ only in colours and sizes, and ids that differ only in a last
letter, colour or size, if the names agree. A pattern or flavour is found only by the second.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from boughtwith.miner.catalog.names import folded

_COLOURS = """black white grey gray red green blue yellow orange pink purple violet lilac brown
    beige ivory navy turquoise teal khaki burgundy silver gold schwarz weiss grau rot grun blau gelb
    rosa lila braun noir noire blanc blanche gris grise rouge vert verte bleu bleue jaune negro
    negra blanco blanca rojo roja verde azul amarillo preto preta branco branca vermelho nero nera
    bianco bianca rosso rossa blu giallo zwart wit grijs rood groen blauw geel"""
_SIZES = """xxs xs s m l xl xxl xxxl small medium large klein mittel gross petit petite moyen grand
    grande pequeno mediano piccolo groot"""
_OPTIONS = frozenset(f"{_COLOURS} {_SIZES}".split())
_MEASURE = r"\d+(?:[.,]\d+)? ?(?:mm|cm|ml|cl|l|g|kg|oz|lb|gb|tb)\b|(?:size|gr|taille|talla)\.? ?\d+"
_TOKEN = re.compile(rf"{_MEASURE}|([^\W_]+(?:['/][^\W_]+)*)", re.IGNORECASE)
_LETTERED = re.compile(r"(.*\d{3})[-_. ]?[A-Za-z]{1,2}")
_SEPARATOR = re.compile(r"[-_./ ]")


class Group(NamedTuple):
    stem: str
    """What their ids or names share, as an id."""
    name: str | None
    items: list[str]


def likely_variants(names: Mapping[str, str | None]) -> list[Group]:
    """From each product's name, if it has one. No product is in two groups.

    >>> likely_variants({"1": "Red mug", "2": "Mug, blue", "3": "Red wine glass"})
    [Group(stem='mug', name='mug', items=['1', '2'])]
    """
    words = {item: _plain_words(name) for item, name in names.items() if name}
    groups = list(_by_id(names, words))
    taken = {item for group in groups for item in group.items}
    alike: defaultdict[frozenset[str], list[str]] = defaultdict(list)
    for item in sorted(words.keys() - taken):
        alike[frozenset(words[item])].append(item)
    for shared, items in alike.items():
        if shared and items[1:] and len({folded(names[item] or "") for item in items}) > 1:
            first = words[items[0]]
            groups.append(Group("-".join(first), " ".join(first.values()), items))
    return groups


def _plain_words(name: str) -> dict[str, str]:
    """Those that are no colour or size, each folded and as it is written."""
    return {key: word for word in _TOKEN.findall(name) if (key := _plain(word))}


@lru_cache(2**14)
def _plain(word: str) -> str:
    return "" if _OPTIONS.issuperset((key := folded(word)).split("/")) else key


def _by_id(names: Mapping[str, str | None], words: Mapping[str, dict[str, str]]) -> Iterator[Group]:
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for item in sorted(names):
        if stem := _stem(item):
            alike[stem].append(item)
    for stem, items in alike.items():
        named = [words[item] for item in items if item in words]
        shared = [
            word for one in named[:1] for key, word in one.items() if all(key in o for o in named)
        ]
        if items[1:] and (not named or 2 * len(shared) >= max(1, min(map(len, named)))):
            yield Group(stem, " ".join(shared) or None, items)


def _stem(item: str) -> str | None:
    """
    >>> _stem("85099B"), _stem("tee-red-XL"), _stem("sku-12")
    ('85099', 'tee', None)
    """
    stem = item
    for part in reversed(_SEPARATOR.split(item)[1:]):
        if folded(part) not in _OPTIONS:
            break
        stem = stem[: -len(part) - 1]
    if stem != item:
        return stem
    return lettered[1] if (lettered := _LETTERED.fullmatch(item)) else None
