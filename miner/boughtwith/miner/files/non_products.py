"""What the lines of order files show of items that are not products, apart from their names.

A product has a few prices, and postage or a till's open key has a new one in most orders. So have
goods that are weighed. They are told apart by a fractional quantity, by their name, by a narrow
range of prices, or by being many. One such product with none of these signs is mistaken.
"""

from collections.abc import Iterable, Mapping

import polars as pl

from boughtwith.miner.catalog.entry import Suspicion
from boughtwith.miner.catalog.names import explains_varying_price, is_non_product

LEAST_PRICES = 20
MOST_LINES_A_PRICE = 3
LEAST_SPREAD = 4
"""Of an item's distinct prices, the ninth decile over the first."""
FEW_ITEMS, FEW_SHARE = 3, 0.01
"""If more items than both of these vary, that is how the shop sets its prices."""
_KEPT_PRICES = 100

_SCHEMA = pl.Schema(
    {
        "item": pl.String,
        "price": pl.Float64,
        "weighed": pl.Boolean,
        "marked": pl.Boolean,
        "lines": pl.Int64,
    }
)


def no_signs() -> pl.DataFrame:
    return _SCHEMA.to_frame()


def signs_in(lines: pl.DataFrame, quantities: pl.Series | None) -> pl.DataFrame:
    """From `item` and any of `price` and `marked`, given each line's quantity as text."""
    quantity = pl.lit(1.0) if quantities is None else _number(pl.lit(quantities)).fill_null(1)
    price = _number(pl.col("price")) if "price" in lines.columns else pl.lit(None, pl.Float64)
    # Only for a single unit is it all the same whether the column has a unit's price or a line's.
    signs = lines.select(
        "item",
        price=pl.when(quantity.abs() == 1, price > 0).then(price),
        weighed=quantity % 1 != 0,
        marked=pl.col("marked") if "marked" in lines.columns else False,
    )
    return signs.group_by(pl.all()).len("lines")


def _number(text: pl.Expr) -> pl.Expr:
    """As in "$1,234.50" or "1.234,50 €": the last mark is taken for the decimal one."""
    parts = text.str.replace_all(r"[^\d.,-]", "").str.replace(r"[.,](\d*)$", "_$1")
    plain = parts.str.replace_all("[.,]", "").str.replace("_", ".", literal=True)
    return plain.cast(pl.Float64, strict=False)


def merged(signs: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Keeps a sample of each item's prices, chosen by hash, so the lines' order doesn't matter."""
    together = pl.concat(signs, how="vertical_relaxed").drop_nulls("item")
    summed = together.group_by(pl.exclude("lines")).sum()
    is_sampled = pl.col("price").hash().rank("dense").over("item") <= _KEPT_PRICES
    return summed.filter(is_sampled | pl.col("price").is_null())


def priced(signs: pl.DataFrame) -> set[str]:
    return set(signs.drop_nulls("price")["item"])


def suspects(signs: pl.DataFrame, names: Mapping[str, str]) -> dict[str, Suspicion]:
    price = pl.col("price").drop_nulls()
    items = signs.group_by("item").agg(
        pl.col("weighed", "marked").any(),
        prices=price.n_unique(),
        lines=pl.col("lines").filter(pl.col("price").is_not_null()).sum(),
        is_wide=price.quantile(0.9) >= LEAST_SPREAD * price.quantile(0.1),
    )
    varying = items.filter(
        pl.col("prices") >= LEAST_PRICES,
        pl.col("lines") <= MOST_LINES_A_PRICE * pl.col("prices"),
        ~pl.col("weighed"),
    )
    unexplained = {
        item: is_wide
        for item, is_wide in varying.select("item", "is_wide").iter_rows()
        if not is_non_product(name := names.get(item, item), surely=True)
        and not explains_varying_price(name)
    }
    found: dict[str, Suspicion] = {}
    if len(unexplained) <= max(FEW_ITEMS, FEW_SHARE * len(items)):
        found = {item: "prices" for item, is_wide in unexplained.items() if is_wide}
    for item in items.filter("marked")["item"]:
        found[item] = "platform"
    return dict(sorted(found.items()))
