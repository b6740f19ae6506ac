"""The ids of orders from a file that has none: a digest of the file, and a number."""

import zlib

import polars as pl

_ORDER = pl.col("order")
IS_MADE_UP = _ORDER.str.contains(r"^[0-9a-f]{16}-\d{10}$")
DIGEST = _ORDER.str.head(16).alias("digest")
NUMBER = _ORDER.str.tail(10).cast(pl.Int64)


def comparable(orders: pl.DataFrame, milliseconds: pl.Expr) -> pl.DataFrame:
    """With a checksum for `items`. Polars' own hashes may differ between a command and the API."""
    texts = orders["items"].list.eval(pl.element().sort()).list.join("\0").cast(pl.Binary)
    basket = pl.Series(list(map(zlib.crc32, texts)), dtype=pl.UInt32)
    return orders.drop("items").with_columns(time=milliseconds, basket=basket)
