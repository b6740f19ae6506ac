"""The recorded carts: which group each is in, what it was shown, and the counts. No I/O.

A cart stays with the shopper and group of its first request in a test. What it does later, such as
signing in, may be an effect of the suggestions, and so must not decide how it is counted.
"""

import secrets
from collections.abc import Collection, Mapping

import polars as pl
import zstandard

from boughtwith.service.domain import limits
from boughtwith.service.proof.recorder import ANSWER

DAY = 86_400
CART = ["test", "cart"]

_ID, _TIME = pl.Int64(), pl.Float64()
_COUNTS = "carts", "shoppers", "switched", "evicted"
_TABLES = {
    # A cart's first answer, its first for another shopper, and those with something new.
    "answers": pl.Schema({"test": _ID, **ANSWER, "first": pl.Boolean(), "switched": pl.Boolean()}),
    "customers": pl.Schema({"test": _ID, "shopper": _ID}),
    # These counts outlast the answers.
    "visits": pl.Schema(
        {"test": _ID, "day": _ID, "held_out": pl.Boolean(), "since": _TIME}
        | dict.fromkeys(_COUNTS, _ID)
    ),
    "shown": pl.Schema({"test": _ID, "item": pl.String(), "carts": _ID}),
}
_BATCH = pl.Struct({name: pl.List(kind) for name, kind in ANSWER.items()})
_IS_CUSTOMER = pl.col("shopper") != pl.col("cart")
_DAY = (pl.col("time") // DAY).cast(pl.Int64).alias("day")
_PERIOD_SECONDS = 600
_KEPT_SHARE = 0.9


def read_batch(test: int, batch: bytes) -> pl.DataFrame:
    columns = pl.Series([zstandard.decompress(batch)]).cast(pl.String).str.json_decode(_BATCH)
    answers = columns.struct.unnest().explode(ANSWER.names(), empty_as_null=False)
    return answers.select(pl.lit(test, _ID).alias("test"), pl.all())


class Carts:
    def __init__(self) -> None:
        items = pl.List(pl.Categorical(pl.Categories.random()))
        self.tables = {name: schema.to_frame() for name, schema in _TABLES.items()}
        self.tables["answers"] = self.answers.cast({"items": items})

    @property
    def answers(self) -> pl.DataFrame:
        return self.tables["answers"]

    def answers_of(self, carts: pl.Series) -> pl.DataFrame:
        return self.answers.filter(pl.col("cart").is_in(carts.implode())).cast(_TABLES["answers"])

    def extend(self, name: str, rows: pl.DataFrame) -> None:
        table = self.tables[name]
        table = pl.concat([table, rows.select(table.columns).cast(table.schema)])
        self.tables[name] = table.rechunk() if table.n_chunks() > 200 else table

    def add(self, new: pl.DataFrame, orders: pl.DataFrame) -> None:
        """`orders` has a `cart` and a `time` for each checkout. Repeats change nothing."""
        known = self.answers_of(new["cart"])
        new = new.with_row_index("row").with_columns(first=pl.struct(CART).is_first_distinct())
        firsts = new.filter("first").join(known, CART, how="anti", maintain_order="left")
        self._count_visits(firsts)
        origins = pl.concat([known.filter("first"), firsts], how="diagonal")
        origins = origins.select(*CART, "shopper", "held_out")
        new = new.drop("held_out").rename({"shopper": "asked_as"})
        new = new.join(origins, CART, maintain_order="left")
        new = new.with_columns(switched=pl.col("asked_as") != pl.col("shopper"))
        items = self._newly_shown(new.filter(~pl.col("held_out")), known, orders)
        entry = [*CART, "switched"]
        entries = new.unique(entry, keep="first").join(known, entry, how="anti")
        self._add_to_visits(entries.filter("switched"), switched=1)
        rows = new.drop("items").join(items, "row", how="left", maintain_order="left")
        rows = rows.with_columns(first=pl.col("row").is_in(firsts["row"].implode()))
        rows = rows.filter(
            pl.col("row").is_in(entries["row"].implode()) | pl.col("items").is_not_null()
        )
        self.extend("answers", rows.with_columns(pl.col("items").fill_null([])))

    def evict(self, ordered: pl.Series, now: float) -> None:
        """Forget carts without an order: first the old, and those of the most crowded minutes.

        So a flood mostly pushes out its own carts. The digest decides, and never the group.
        """
        if len(self.answers) <= limits.REMEMBERED_ANSWERS:
            return
        open_ = self.answers.select(*CART, "time", "first", "held_out")
        open_ = open_.filter(~pl.col("cart").is_in(ordered.implode()))
        if len(open_) <= limits.REMEMBERED_ANSWERS:
            return
        period = pl.col("time") // _PERIOD_SECONDS
        age = (now // _PERIOD_SECONDS - period).clip(0) + 1
        # A rank goes by the digest's highest bits, and the group by its lowest.
        crowding = pl.col("cart").rank("ordinal").over(period) * age
        carts = open_.filter("first").with_columns(crowding=crowding)
        spared = int(len(carts) * _KEPT_SHARE * limits.REMEMBERED_ANSWERS / len(open_))
        gone = carts.top_k(len(carts) - spared, by="crowding")
        self.tables["answers"] = self.answers.filter(~pl.col("cart").is_in(gone["cart"].implode()))
        self._add_to_visits(gone, evicted=1)

    def forget(self, shoppers: pl.Series) -> bool:
        """Give these customers' carts a random shopper. Says whether there were any."""
        customers, is_forgotten = (
            self.tables["customers"],
            pl.col("shopper").is_in(shoppers.implode()),
        )
        if not (named := set(customers.filter(is_forgotten)["shopper"])):
            return False
        self.tables["customers"] = customers.filter(~is_forgotten)
        aliases = pl.col("shopper").replace({shopper: secrets.randbits(63) for shopper in named})
        self.tables["answers"] = self.answers.with_columns(aliases)
        return True

    def keep_only(self, tests: Collection[int]) -> None:
        for name, table in self.tables.items():
            self.tables[name] = table.filter(pl.col("test").is_in(list(tests)))

    def first_times(self) -> Mapping[int, float]:
        """When each test that has a cart saw its first."""
        return dict(self.tables["visits"].group_by("test").agg(pl.min("since")).iter_rows())

    def _count_visits(self, firsts: pl.DataFrame) -> None:
        shopper = ["test", "shopper"]
        customers = firsts.filter(_IS_CUSTOMER).unique(shopper, keep="first")
        known = self.tables["customers"]
        known = known.filter(pl.col("shopper").is_in(customers["shopper"].implode()))
        customers = customers.join(known, shopper, how="anti")
        self.extend("customers", customers)
        is_new = ~_IS_CUSTOMER | pl.col("row").is_in(customers["row"].implode())
        self._add_to_visits(firsts, carts=1, shoppers=is_new)

    def _add_to_visits(self, rows: pl.DataFrame, **counts: int | pl.Expr) -> None:
        counts = dict.fromkeys(_COUNTS, 0) | counts
        self.extend("visits", rows.with_columns(_DAY, since="time", **counts))
        days = self.tables["visits"].group_by("test", "day", "held_out")
        self.tables["visits"] = days.agg(pl.sum(*_COUNTS), pl.min("since"))

    def _newly_shown(
        self, new: pl.DataFrame, known: pl.DataFrame, orders: pl.DataFrame
    ) -> pl.DataFrame:
        """The `items` of each `row` that its cart had not seen since its last order."""
        latest = orders.filter(pl.col("cart").is_in(new["cart"].implode()))
        latest = latest.select("cart", ordered_at="time").sort("ordered_at")
        lines = (
            pl.concat([known.select(*CART, "time", "items"), new], how="diagonal")
            .select(*CART, "time", "row", item="items")
            .with_row_index("arrival")
            .sort("time")
            .join_asof(
                latest, left_on="time", right_on="ordered_at", by="cart", check_sortedness=False
            )
            .sort("arrival")
            .explode("item", empty_as_null=False)
        )
        between_orders = [*CART, "ordered_at"]
        lines = lines.filter(pl.struct(*between_orders, "item").is_first_distinct())
        lines = lines.filter(pl.int_range(pl.len()).over(between_orders) < limits.CART_SUGGESTIONS)
        lines = lines.filter(pl.col("row").is_not_null())
        self.extend("shown", lines.group_by("test", "item").len("carts"))
        self.tables["shown"] = self.tables["shown"].group_by("test", "item").sum()
        return lines.group_by("row").agg(items="item")
