"""Keeps one enormous order out of the attributed revenue, and leaves ordinary ones exact."""

import polars as pl

LARGE_QUANTILE = 0.99
"""Rounded down, so that the largest of a few orders is never its own measure."""
ENORMOUS = 20
"""As a multiple of a large order in the same currency."""


def scaled_down(orders: pl.DataFrame, bought: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Each line with its order's `day` and `currency`, and how many orders are enormous.

    Their lines are shrunk to the size of a large order.
    """
    # A line may be priced wrongly, or come without a total.
    sums = bought.group_by("number").agg(lines=pl.sum("revenue"))
    size = pl.max_horizontal("total", "lines", 0)
    large = size.filter(size > 0).quantile(LARGE_QUANTILE, "lower").over("currency")
    orders = orders.join(sums, "number", how="left")
    orders = orders.with_columns(share=pl.when(size > ENORMOUS * large).then(large / size))
    lines = bought.join(orders, "number", maintain_order="left")
    revenue = pl.col("revenue") * pl.col("share").fill_null(1)
    enormous = orders.drop_nulls(["share", "lines"])
    return lines.select("item", revenue, "day", "currency"), len(enormous)
