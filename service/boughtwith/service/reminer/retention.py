"""Which orders are mined, which older ones are kept, and which are deleted."""

import math

import numpy as np
import polars as pl

from boughtwith.miner._runtime.arrays import Floats, Int64s
from boughtwith.service.settings import Settings

_DAY = 86_400
_STEP_SECONDS = 60
"""Orders are deleted by whole minutes, so that few stored chunks are rewritten at a time."""
_ROW_BYTES = 104
_ITEM_BYTES = 4


def window_start(times: Floats, settings: Settings) -> float:
    """The time of the oldest basket that the window may hold."""
    wanted = settings.window_min_baskets
    if len(times) <= wanted:
        return -math.inf
    start = recent_from(times, settings)
    if np.count_nonzero(times >= start) >= wanted:
        return start
    return float(np.partition(times, -wanted)[-wanted])


def recent_from(times: Floats, settings: Settings) -> float:
    """Where the window would start if it never reached further back."""
    return float(times.max(initial=-math.inf)) - settings.window_days * _DAY


def newest_times(settings: Settings, *times: Floats) -> Floats:
    """Keep only the newest times, enough for the functions here to give the same results."""
    joined, count = np.concatenate(times), settings.window_min_baskets + 1
    return np.partition(joined, -count)[-count:].copy() if len(joined) > count else joined


def count_orders(times: Floats, start: float, recent: float) -> Int64s:
    """Count the orders outside the window, those in it, and those of its last days."""
    parts = times < start, times >= start, times >= recent
    return np.array([np.count_nonzero(part) for part in parts])


def order_bytes(order: pl.Expr, item_count: pl.Expr) -> pl.Expr:
    """What a row takes in the local engine. A formula, so that every engine deletes the same."""
    return (_ROW_BYTES + order.str.len_bytes() + _ITEM_BYTES * item_count).cast(pl.Int64)


def older_bytes(rows: pl.DataFrame | pl.LazyFrame, start: float) -> pl.DataFrame:
    """The `bytes` and number of the `rows` before the window, by the `end` of their minute."""
    end = ((pl.col("time") / _STEP_SECONDS).floor() + 1) * _STEP_SECONDS
    older = rows.lazy().filter(pl.col("time") < start)
    return older.group_by(end=end).agg(pl.col("bytes").sum(), rows=pl.len()).collect()


def kept_from(older: pl.DataFrame, times: Floats, settings: Settings) -> float:
    """The time before which orders are deleted, given the `older_bytes` of all of them.

    Whatever the budget, an order stays until `window_min_baskets` others are over `window_days`
    newer. So none in the window goes, nor any that a few trial orders have pushed out of it.
    """
    budget = settings.order_budget_mb * 2**20
    if older["bytes"].sum() <= budget:
        return -math.inf
    too_many = older.sort("end", descending=True).filter(pl.col("bytes").cum_sum() > budget)
    enough = max(1, settings.window_min_baskets)
    safe_from = np.partition(times, -enough)[-enough] - settings.window_days * _DAY
    return float(min(too_many["end"][0], safe_from))
