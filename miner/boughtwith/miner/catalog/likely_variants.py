"""Products that look like variants of one another. It is a guess, for a person to confirm.

Two signs count: names that differ only in colours and sizes, and ids that differ only in a last
letter, colour or size, if the names agree. A pattern or flavour is found only by the second.
"""

import re
from collections.abc import Callable

import polars as pl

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
_TOKEN = rf"(?i){_MEASURE}|[^\W_]+(?:['/][^\W_]+)*"
_LETTERED = re.compile(r"(.*\d{3})[-_. ]?[A-Za-z]{1,2}")
_SEPARATOR = re.compile(r"[-_./ ]")


def likely_variants(products: pl.DataFrame) -> pl.DataFrame:
    """From each `item` and its `name`, which may be null, a row for each group.

    A group has a `stem`, which is what its ids or names share as an id, a `name` and its `items`.
    No product is in two groups.

    >>> names = ["Red mug", "Mug, blue", "Red wine glass"]
    >>> likely_variants(pl.DataFrame({"item": ["1", "2", "3"], "name": names})).rows()
    [('mug', 'mug', ['1', '2'])]
    """
    products = products.select("item", pl.col("name").cast(pl.String)).sort("item")
    products = products.with_row_index("row")
    words = _plain_words(products)
    by_id = _by_id(products, words)
    taken = by_id["items"].explode(empty_as_null=False)
    rest = products.filter(~pl.col("item").is_in(taken.implode()))
    return pl.concat([by_id, _by_name(rest, words)])


def _plain_words(products: pl.DataFrame) -> pl.DataFrame:
    """Each `word` of a `row` that is no colour or size, and that word folded as its `key`."""
    words = products.select("row", word=pl.col("name").str.extract_all(_TOKEN))
    words = words.explode("word", empty_as_null=False).drop_nulls()
    keys = words.select("word").unique().filter(~pl.col("word").str.contains(f"(?i)^({_MEASURE})$"))
    keys = keys.with_columns(key=_mapped(keys["word"], _plain)).drop_nulls()
    keys = keys.with_columns(number=pl.col("key").rank("dense"))
    words = words.join(keys, "word", maintain_order="left")
    return words.unique(["row", "number"], keep="first", maintain_order=True)


def _plain(word: str) -> str | None:
    return None if _OPTIONS.issuperset((key := folded(word)).split("/")) else key


def _mapped(texts: pl.Series, function: Callable[[str], str | None]) -> pl.Series:
    return pl.Series(list(map(function, texts)), dtype=pl.String)


def _by_id(products: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Those with one stem, if they share half the words of the shortest name, or have no names."""
    products = products.filter(pl.col("item").str.contains(r"\p{L}$"))
    products = products.with_columns(stem=_mapped(products["item"], _stem))
    products = products.filter(pl.col("stem").is_not_null(), pl.col("stem").is_duplicated())
    products = products.with_columns(named=pl.col("name").count().over("stem"))
    words = words.join(products, "row", maintain_order="left")
    shared = words.filter(pl.len().over("stem", "number") == pl.col("named"))
    shared = shared.unique(["stem", "number"], keep="first", maintain_order=True)
    shared = shared.group_by("stem").agg(name=pl.col("word").str.join(" "), shared=pl.len())
    shortest = words.group_by("stem", "row").len().group_by("stem").agg(pl.min("len"))
    groups = products.group_by("stem").agg(pl.first("named"), items="item")
    groups = groups.join(shared.join(shortest, "stem"), "stem", how="left")
    agree = (pl.col("named") == 0) | (2 * pl.col("shared") >= pl.col("len"))
    return groups.filter(agree).select("stem", "name", "items")


def _by_name(products: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Those with the same plain words, unless their whole names are the same too."""
    # The sum of the words' hashes stands for their set.
    sets = words.group_by("row").agg(set=pl.col("number").hash().sum())
    alike = products.join(sets, "row", maintain_order="left").filter(pl.col("set").is_duplicated())
    alike = alike.with_columns(name=_mapped(alike["name"], folded))
    groups = alike.group_by("set").agg(pl.first("row"), pl.n_unique("name"), items="item")
    groups = groups.filter(pl.col("name") > 1).select("row", "items")
    firsts = words.join(groups, "row", how="semi", maintain_order="left")
    firsts = firsts.group_by("row").agg("key", "word")
    return groups.join(firsts, "row").select(
        stem=pl.col("key").list.join("-"), name=pl.col("word").list.join(" "), items="items"
    )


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
