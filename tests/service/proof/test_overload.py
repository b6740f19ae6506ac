"""Floods, outages and kills."""

import time
from contextlib import suppress

import pytest

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.proof import recorder
from boughtwith.service.store.proof import count_records
from tests.service.proof.shop import OTHER, SHOWN, carts, money, order


def test_a_flood_pushes_out_its_own_carts_and_leaves_redis_bounded(shop, monkeypatch):
    monkeypatch.setattr(limits, "REMEMBERED_ANSWERS", 2_000)
    monkeypatch.setattr(limits, "WAITING_ANSWER_BYTES", 200_000)
    with monkeypatch.context() as patch:
        patch.setattr(recorder.time, "time", lambda start=time.time(): start - 3_600)  # noqa: B008
        shop.ask(*(real := carts(100, held_out=False)))
    shop.send(order("early", real[0]))
    keys, sizes = shop.store.keys.proof, []
    for wave in range(10):
        shop.ask(*(f"{wave}-{number}" for number in range(5_000)))
        shop.results()
        sizes.append(
            sum(shop.store.call("MEMORY", "USAGE", key, "SAMPLES", 0) or 0 for key in keys)
        )
    shop.send(*(order(cart, cart) for cart in real[1:]))
    results = shop.results()
    assert (results.totals.carts, results.totals.orders, results.dropped) == (50_100, 100, 0)
    assert max(sizes[5:]) < 1.2 * max(sizes[:5]) < 400_000
    assert count_records(shop.store).evicted >= 48_000


def test_one_cart_that_is_shown_ever_more_products_stays_small(shop):
    for number in range(50):
        shop.ask(SHOWN, shown=[f"product-{number}-{n}" for n in range(100)])
    shop.save()
    assert shop.stored().count("product-") == 2 * limits.CART_SUGGESTIONS  # listed, and counted


def test_without_room_both_groups_lose_alike_and_a_dropped_cart_stays_out(shop, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_ANSWERS", 4_000)
    monkeypatch.setattr(limits, "WAITING_ANSWER_BYTES", 1)
    monkeypatch.setattr(recorder, "_BATCH_ANSWERS", 500)
    named = [f"cart-{number}" for number in range(20_000)]
    for start in range(0, len(named), 1_000):  # The joiner is away, so Redis takes one batch.
        shop.ask(*named[start : start + 1_000])
    dropped = count_records(shop.store).dropped
    assert 15_000 <= dropped < 16_000
    monkeypatch.setattr(limits, "WAITING_ANSWER_BYTES", 2**25)
    # Only those who were shown something ask again.
    again = [cart for cart in named if not shop.recorder.holds_out(cart, 0)]
    for start in range(0, len(again), 1_000):
        shop.ask()
        shop.ask(*again[start : start + 1_000])
    results = shop.results()
    assert results.totals.carts == len(named) - dropped
    assert results.held_out.carts / results.totals.carts == pytest.approx(0.5, abs=0.025)


class Failing:
    """The store's calls, of which one is not made, or is made and gets no reply."""

    def __init__(self, store, at, is_made):
        self._call, self.left, self._is_made = store.call, at, is_made

    def __call__(self, *command, **routing):
        self.left -= 1
        if self.left != -1:
            return self._call(*command, **routing)
        if self._is_made:
            self._call(*command, **routing)
        raise UnavailableError("killed")


@pytest.mark.parametrize("is_made", [False, True])
def test_a_kill_at_any_call_loses_nothing_and_counts_nothing_twice(shop, monkeypatch, is_made):
    for at in range(100):
        shop.send(order(f"o{at}", f"c{at}"))
        with monkeypatch.context() as patch, suppress(UnavailableError):
            patch.setattr(shop.store, "call", failing := Failing(shop.store, at, is_made))
            shop.ask(f"c{at}", OTHER)
            shop.save()
        shop.ask()
        shop.restart()
        results = shop.results()
        assert (results.totals.carts, results.totals.orders) == (at + 2, at + 1)
        assert money(results.shown.revenue).get("EUR", 0) == 10 * results.shown.orders
        if failing.left >= 0:
            break
    assert 15 < at < 99
