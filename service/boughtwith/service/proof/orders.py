"""The live orders as they stand now, each with its cart and its money. No I/O."""

import polars as pl

from boughtwith.service.domain import orders
from boughtwith.service.domain.sales import RECEIPTS
from boughtwith.service.reminer.window import Window
from boughtwith.service.settings import Settings

SALE = ["order", "sale"]
_MONEY = "priced_at", "total", "currency", "priced", "amounts"


class Orders:
    """Edits, repeats and cancellations are merged just as the re-miner merges them."""

    def __init__(self, settings: Settings) -> None:
        self._window = Window(settings)
        self.receipts = RECEIPTS.to_frame()
        """One for each sale."""

    @property
    def rows(self) -> pl.DataFrame:
        return self._window.rows.select(orders.SCHEMA.names())

    def add_rows(self, rows: pl.DataFrame) -> None:
        place = {"partition": pl.lit(0, pl.Int32), "entry": pl.lit(0, pl.Int64)}
        self._window.merge([rows.with_columns(**place)])

    def add_receipts(self, new: pl.DataFrame) -> None:
        """A sale has its first time and cart, and its latest money, in any order of arrival."""
        is_touched = pl.col("order").is_in(new["order"].implode())
        touched = pl.concat([self.receipts.filter(is_touched), new])
        by_sale = touched.sort("time", "cart").group_by(SALE)
        origins = by_sale.agg(pl.min("time"), pl.col("cart").drop_nulls().first())
        money = touched.sort("priced_at", "total", descending=True, nulls_last=True)
        money = money.unique(SALE, keep="first").select(*SALE, *_MONEY)
        merged = origins.join(money, SALE).select(RECEIPTS.names())
        kept = pl.concat([self.receipts.filter(~is_touched), merged])
        self.receipts = kept.rechunk() if kept.n_chunks() > 100 else kept

    def standing(self) -> pl.DataFrame:
        """The receipt and `items` of each sale that is not cancelled."""
        sale = pl.when("has_id").then("unique_id").otherwise("time")
        baskets = self._window.rows.filter("current").select("order", "items", sale=sale)
        return self.receipts.join(baskets, SALE)

    def drop(self, sales: pl.DataFrame, before: float) -> None:
        """Drop these sales, and all that has happened before that time."""
        receipts = self.receipts.filter(pl.col("time") >= before)
        self.receipts = receipts.join(sales, SALE, how="anti")
        is_needed = pl.col("order").is_in(self.receipts["order"].implode())
        may_be_early = (pl.col("source") == orders.CANCELLED) & (pl.col("updated") >= before)
        self._window.rows = self._window.rows.filter(is_needed | may_be_early)
