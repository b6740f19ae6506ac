"""Orders outside the window: kept within the budget, counted, and reported."""

from contextlib import suppress
from functools import partial

import pytest
from typer.testing import CliRunner

from boughtwith.service.cli import make_app
from boughtwith.service.domain import orders
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.domain.progress import Changes, Progress
from boughtwith.service.reminer import loop
from boughtwith.service.reminer.engines import LocalEngine
from boughtwith.service.store.chunks import ChunkStreams
from boughtwith.service.store.partitions import OwnedPartition
from tests.service.running import changed, running
from tests.stored import stored_baskets
from tests.waiting import eventually

DAY, START = 86_400, 1_600_000_020
IN_A_MIB = 2**20 // (104 + len("00000") + 2 * 4)
"""Of the orders that `history` makes."""


def history(count):
    """One a minute."""
    return [orders.listed(f"{n:05}", START + 60 * n, "ab") for n in range(count)]


def put(store, partition, rows):
    chunk = orders.pack(orders.to_frame(rows))
    OwnedPartition(store, partition).write(Progress(), Changes(chunk=chunk))


def clean_up(settings, store, times=3):
    engine = LocalEngine(settings, store)
    for _ in range(times):
        engine.read({}, lambda: None)
        engine.clean_up()
    return engine


def counts(service):
    status = service.status()
    return status["baskets"], status["orders"]["outside_window"], status["orders"]["deleted"]


def notices(service):
    return {notice["code"]: notice["message"] for notice in service.status()["notices"]}


@pytest.fixture
def cli(monkeypatch):
    def call(service, *command):
        monkeypatch.setenv("BOUGHTWITH_URL", str(service.http.base_url))
        monkeypatch.setenv("BOUGHTWITH_ADMIN_TOKEN", "admin-token")
        return CliRunner().invoke(make_app(), command, catch_exceptions=False).stdout

    return call


def saved(tmp_path, rows):
    lines = [f"{row.order},{item},{row.time}\n" for row in rows for item in row.items]
    (tmp_path / "orders.csv").write_text("order,sku,date\n" + "".join(lines))
    return str(tmp_path / "orders.csv")


def test_a_wider_window_brings_older_orders_back(settings, store):
    put(store, 0, history(3_000))
    narrow = changed(settings, window_days=1, window_min_baskets=1)
    assert len(clean_up(narrow, store).snapshot().baskets) == 1_441
    assert len(clean_up(changed(narrow, window_days=3), store).snapshot().baskets) == 3_000


def test_a_trial_order_moves_the_window_with_a_notice_until_it_is_cancelled(settings, store, cli):
    put(store, 0, history(300))
    with running(settings, window_min_baskets=100) as service:
        service.sell(["xy"], prefix="trial")
        assert "Older orders: 201 outside the window, 0 deleted." in cli(service, "remine")
        assert "201 outside the window" in cli(service, "status")
        assert "100 orders are mined, and 201 older" in notices(service)["window_moved"]
        clean_up(service.settings, store)
        service.send({"type": "order_cancelled", "order_id": "trial0"})
        service.remine()
        assert counts(service) == (300, 0, 0)
        assert "window_moved" not in notices(service)


def test_no_budget_is_so_small_that_a_few_new_orders_delete_the_old_window(settings, store):
    put(store, 0, [*history(300), *(orders.listed(f"t{n}", START * 1.1, "x") for n in range(99))])
    settings = changed(settings, window_min_baskets=100, order_budget_mb=0)
    clean_up(settings, store)
    assert len(stored_baskets(settings)) == 399
    put(store, 0, [orders.listed("hundredth", START * 1.1, "x")])
    clean_up(settings, store)
    assert (len(stored_baskets(settings)), ChunkStreams(store).deleted_orders()) == (100, 300)


def test_the_oldest_go_from_memory_and_redis_and_stay_counted(settings, store, monkeypatch):
    monkeypatch.setattr(loop, "_CLEAN_UP_SECONDS", 0)
    rows, deleted = history(1_441 + IN_A_MIB + 500), 500
    put(store, 0, rows[::2])
    put(store, 1, [*rows[1::2], orders.cancellation("other")])
    for _ in range(2):
        with running(settings, window_days=1, window_min_baskets=1, order_budget_mb=1) as service:
            service.remine()
            eventually(lambda: counts(service) == (1_441, IN_A_MIB, deleted))
            assert notices(service)["orders_deleted"].endswith("1 MiB: 500 in all.")
            assert "window_moved" not in notices(service)
    assert stored_baskets(settings).keys() == {row.order for row in rows[deleted:]}


@pytest.mark.parametrize("writes", range(1, 6))
def test_a_reminer_killed_after_any_write_counts_each_order_once(
    settings, store, monkeypatch, writes
):
    """Three orders have a second row, in a chunk that is otherwise not worth rewriting."""
    rows = history(15_000)
    earlier = rows[2]._replace(time=START - 1, source=orders.FROM_CART)
    put(store, 2, [rows[0], rows[1], earlier, *rows[10_000:]])
    put(store, 0, rows[:5_000])
    put(store, 1, rows[5_000:10_000])
    put(store, 0, [rows[3]._replace(time=START + 181), orders.cancellation("00004")])
    settings = changed(settings, window_days=1, window_min_baskets=1, order_budget_mb=0)
    run, left = store.run, [writes]

    def write_twice_and_die(script, *arguments):
        result = run(script, *arguments)
        if "XDEL" in script:
            run(script, *arguments)
            left[0] -= 1
            if not left[0]:
                raise UnavailableError("killed")
        return result

    with monkeypatch.context() as patch, suppress(UnavailableError):
        patch.setattr(store, "run", write_twice_and_die)
        clean_up(settings, store)
    assert not left[0]
    clean_up(settings, store)
    assert stored_baskets(settings).keys() == {row.order for row in rows[-1_441:]}
    assert ChunkStreams(store).deleted_orders() == 15_000 - 1_441 - 1


def test_deleting_keeps_up_while_repeated_orders_pour_in(settings, store):
    """Two days' orders arrive between clean-ups, as in a replay."""
    settings = changed(settings, window_days=1, window_min_baskets=1, order_budget_mb=0)
    engine, rows = LocalEngine(settings, store), history(5 * 2_880)
    for sent in range(2_880, len(rows) + 1, 2_880):
        put(store, 0, rows[sent - 2_880 : sent] * 2)
        engine.read({}, lambda: None)
        engine.clean_up()
        assert ChunkStreams(store).deleted_orders() == sent - 2_880


def test_a_carts_cancellation_never_comes_to_mean_another_of_its_sales(settings, store):
    """The cart is used again just after the cancellation, and its cancelled sale grows old."""
    sale = partial(orders.listed, "cart", items="ab", has_id=False)
    cancelled = orders.cancellation("cart", START + 3 * DAY, has_id=False)
    put(store, 0, [sale(START - DAY), sale(START), cancelled, sale(START + 3 * DAY + 60)])
    put(store, 0, [orders.listed("newest", START + 3 * DAY + 120, "ab")])
    settings = changed(settings, window_days=1, window_min_baskets=1, order_budget_mb=0)
    assert len(clean_up(settings, store).snapshot().baskets) == 2
    assert len(clean_up(settings, store).snapshot().baskets) == 2
    assert ChunkStreams(store).deleted_orders() == 1


@pytest.mark.parametrize("partition", [0, 1])
@pytest.mark.parametrize("restarts", [False, True])
def test_an_expired_order_goes_with_its_recent_edit(settings, store, partition, restarts):
    edit = orders.listed("old", START + 9 * DAY, "ac")._replace(source=orders.EDITED)
    put(store, 0, [orders.listed("old", START, "ab")])
    put(store, partition, [edit, orders.listed("new", START + 9 * DAY, "xy")])
    settings = changed(settings, window_days=1, window_min_baskets=1, order_budget_mb=0)
    for times in [1, 1] if restarts else [2]:
        clean_up(settings, store, times)
    assert stored_baskets(settings).keys() == {"new"}
    assert ChunkStreams(store).deleted_orders() == 1


def test_import_says_how_many_are_outside_the_window_and_how_many_will_go(
    settings, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "_CLEAN_UP_SECONDS", 0)
    file = saved(tmp_path, history(1_441 + IN_A_MIB + 500))
    with running(settings, window_days=1, window_min_baskets=1, order_budget_mb=1) as service:
        said = cli(service, "import", file)
        assert f"not mined: at least {IN_A_MIB + 500:,} of these orders." in said
        assert "To be deleted: at least 500 of those" in said
        service.remine()
        eventually(lambda: counts(service) == (1_441, IN_A_MIB, 500))


def test_import_allows_for_the_newer_orders_that_the_service_has(settings, cli, tmp_path):
    file = saved(tmp_path, history(300))
    with running(settings, window_min_baskets=100) as service:
        service.sell(["xy"] * 30)
        service.remine()
        said = cli(service, "import", file)
        assert "at least 230 of these orders" in said
        assert "They are kept" in said
        service.remine()
        assert counts(service) == (100, 230, 0)


def test_import_says_what_the_first_live_order_will_do_to_old_history(settings, cli, tmp_path):
    with running(settings, window_min_baskets=100) as service:
        said = cli(service, "import", saved(tmp_path, history(300)))
    assert "will move the window and leave 201 of these outside it" in said
    assert "not mined" not in said
