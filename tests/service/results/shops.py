"""Seeded records of a shop with a hold-out."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from boughtwith.service.results import report
from boughtwith.service.results.models import Results
from boughtwith.service.results.records import BOUGHT, ORDERS, SHOWN, Records, Visits

START = datetime(2026, 3, 1, tzinfo=UTC)
DAYS = 20
NOW = START + timedelta(days=DAYS)
PRODUCTS = {"cup": 0.3, "pot": 0.2, "jam": 0.15, "nail": 0.005}
"""How often each is in the order of a cart that was shown it."""


class Bought(NamedTuple):
    item: str
    revenue: float | None


class JoinedOrder(NamedTuple):
    day: date
    held_out: bool
    shopper: str
    total: float | None
    currency: str | None
    bought: tuple[Bought, ...] = ()


def summarise(records, *arguments):
    """For records with a list of `JoinedOrder`s and a dict of what was shown, not tables."""
    shoppers, orders, lines = {}, [], []
    for number, order in enumerate(records.orders if len(records.orders) else []):
        shopper = shoppers.setdefault(order.shopper, number)
        orders.append((number, *order._replace(shopper=shopper)[:-1]))
        lines += [(number, *line) for line in order.bought]
    shown = list(records.shown.items()) if len(records.shown) else []
    tables = {"orders": (orders, ORDERS), "bought": (lines, BOUGHT), "shown": (shown, SHOWN)}
    frames = {name: pl.DataFrame(*table, orient="row") for name, table in tables.items()}
    return report.summarise(replace(records, **frames), *arguments)


NO_RESULTS = Results(**dict(summarise(Records(0, START), NOW)), earlier=[])


def records(carts=4000, holdout=0.5, conversion=0.3, rise=0.0, seed=0):
    """Shown carts convert more often by `rise`."""
    random = np.random.default_rng(seed)
    visits, orders = Counter(), []
    for cart in range(carts):
        day = START.date() + timedelta(days=cart * DAYS // carts)
        held_out = bool(random.random() < holdout)
        visits[day, held_out] += 1
        if random.random() < conversion * (1 if held_out else 1 + rise):
            taken = [item for item, rate in PRODUCTS.items() if random.random() < rate]
            bought = [] if held_out else [Bought(item, 4.5) for item in taken]
            total = round(15 + 25 * random.lognormal(0, 0.7), 2)
            orders.append(JoinedOrder(day, held_out, f"cart-{cart}", total, "EUR", bought))
    shown = sum(count for (_, held_out), count in visits.items() if not held_out)
    return Records(
        holdout,
        START,
        visits=[Visits(*key, count, count) for key, count in visits.items()],
        orders=orders,
        shown=dict.fromkeys(PRODUCTS, shown),
    )


def results(names):
    """A proven rise in two currencies with a warning, after a test that proved nothing."""
    running = records(rise=0.4, holdout=0.2)
    orders = [
        order if at % 10 else order._replace(currency="GBP")
        for at, order in enumerate(running.orders)
    ]
    before = replace(records(seed=1), started=START - timedelta(days=DAYS), ended=START)
    running = replace(running, orders=orders, dropped=12)
    return Results(**dict(summarise(running, NOW, names.get)), earlier=[summarise(before, NOW)])
