"""Importing again and taking back, through the commands and a real Redis."""

import random
from functools import partial

import pytest

from boughtwith.miner.errors import BoughtwithError
from boughtwith.miner.ranking.history import MOST_LINES
from boughtwith.service import wiring
from boughtwith.service.domain import limits
from boughtwith.service.domain.imports import Description, Note
from boughtwith.service.reminer.engines import LocalEngine
from boughtwith.service.store.histories import OwnedHistories
from boughtwith.service.store.imports import settle_imports
from tests.servers.redis import RedisServer
from tests.service.importing.shop import PAST, SECRET, Shop, live
from tests.service.pipeline import DAY, HOUR, Pipeline, cancel, sale
from tests.service.running import changed, in_thread, running
from tests.stored import stored_rules
from tests.waiting import eventually


def random_file(rng):
    return [
        (
            f"o{number}",
            rng.sample("abcdefgh", rng.randint(1, 4)),
            rng.randrange(5) * DAY,
            rng.choice(["paid"] * 5 + ["cancelled"]),
            rng.choice(["", "c1", "c2", "c3"]),
            rng.choice(["Red ", "Blue "]),
        )
        for number in rng.sample(range(40), rng.randint(8, 30))
    ]


def random_events(rng):
    def one(order, at):
        items, buyer = rng.sample("abcdefgh", 3), rng.choice([None, "c1", "c4"])
        edit = live(order, items, at, at + rng.randrange(4) * DAY, customer_id=buyer)
        return edit if rng.random() < 0.8 else cancel(order, PAST + at)

    return [one(f"o{rng.randrange(50)}", rng.randrange(5) * DAY) for _ in range(15)]


@pytest.mark.parametrize("seed", range(4))
def test_a_shop_that_undid_imports_equals_one_that_never_made_them(
    seed, shop, settings, tmp_path, monkeypatch
):
    """Chunks are compacted all the while, and imports are undone in any order."""
    rng = random.Random(seed)
    steps = [(rng.choice(["live", "kept", "undone", "undone"]), rng.random()) for _ in range(8)]
    steps = [("live", 0), *steps, ("undone", 1), ("live", 2)]

    def play(shop, kinds):
        to_undo = []
        for kind, step_seed in steps:
            if kind == "live":
                shop.service.send(*random_events(random.Random(step_seed)))
            elif kind in kinds:
                shop.load(random_file(random.Random(step_seed)), saved=6 * DAY)
                to_undo += [shop.imports()[0]["id"]] * (kind == "undone")
                shop.service.remine()
        for import_id in rng.sample(to_undo, len(to_undo)):
            shop.undo(import_id)
        return shop.baskets(), shop.catalog(), stored_rules(shop.service.settings, weights=True)

    outcome = play(shop, ["kept", "undone"])
    kept = {one["id"] for one in shop.imports() if one["state"] == "done"}
    eventually(lambda: {row["import_id"] for row in shop.rows()} <= {0, *kept})
    other = changed(settings, namespace=f"{settings.namespace}-other")
    with running(other, customer_secret=SECRET) as service:
        never = Shop(service, tmp_path, monkeypatch)
        assert outcome == play(never, ["kept"])
        assert shop.baskets() == outcome[0]
        eventually(lambda: shop.histories() == never.histories() != {})


def test_a_later_import_wins_and_each_undo_goes_one_back(shop):
    shop.load([("A", "wxyz", HOUR), ("B", "wx", 2 * HOUR)])
    shop.load([("A", "a", 0), ("B", "ab", 0)])
    assert (shop.baskets(), shop.service.status()["items"]) == ({"A": "a", "B": "ab"}, 2)
    shop.undo()
    assert shop.baskets() == {"A": "wxyz", "B": "wx"}
    shop.undo()
    assert (shop.baskets(), shop.service.status()["rules"]) == ({}, 0)
    with pytest.raises(BoughtwithError, match="no import to undo"):
        shop.undo()
    shop.service.send(live("A", "c", 0))
    assert shop.baskets() == {"A": "c"}


@pytest.mark.parametrize("options", [(), ("--status-column", "none")])
def test_a_newer_export_corrects_a_webhook_but_an_older_one_undoes_no_edit(shop, options):
    shop.service.send(live("A", "abc", 0, edited=DAY), live("B", "b", 0), cancel("B", PAST + DAY))
    shop.load([("A", "xy", 0), ("B", "b", 0)], *options, saved=HOUR)
    assert shop.baskets() == {"A": "abc"}
    shop.load([("A", "xy", 0), ("B", "b", 0)], *options)  # A fresh copy is no newer.
    assert shop.baskets() == {"A": "abc"}
    shop.load([("A", "a", 0), ("C", "c", DAY)], *options)
    assert shop.baskets() == {"A": "a", "C": "c"}
    shop.service.send(live("A", "abc", 0, edited=DAY))  # A retry is no news.
    assert shop.baskets()["A"] == "a"
    shop.service.send(live("A", "ad", 0, edited=2 * DAY))
    assert shop.baskets()["A"] == "ad"


def test_the_ingest_token_can_neither_outrank_later_imports_nor_end_their_undo(shop):
    shop.load([("A", "a", 0)])
    shop.service.send(live("A", "x", 0, _import=2**32 - 1))
    post = partial(shop.service.http.post, headers={"Authorization": "Bearer ingest-token"})
    huge = {"source": "x", "entries": 2 * limits.UNDO_ENTRIES}
    assert post("/v1/imports", json=huge | {"kind": "catalog"}).status_code == 403
    assert post("/v1/imports", json=huge | {"kind": "orders"}).status_code == 201
    assert post("/v1/admin/imports/order-ids", json={"ids": ["A"]}).status_code == 403
    assert (shop.baskets(), shop.imports()[-1]["can_undo"]) == ({"A": "a"}, True)


def test_a_note_of_an_import_from_the_future_is_rejected():
    note = Note(id=2**32 - 1, description=Description(kind="orders", source="x", entries=1))
    assert Pipeline().send(note.as_record()[1]).reasons == ["future_time"]


def test_only_a_file_with_statuses_that_is_no_older_takes_back_a_cancellation(shop):
    shop.load([("A", "a", 0, "cancelled"), ("B", "b", 2 * DAY)])
    shop.load([("A", "a", 0), ("C", "c", DAY)])
    shop.load([("A", "a", 0), ("B", "b", 2 * DAY)], "--status-column", "none")
    assert shop.baskets() == {"B": "b", "C": "c"}
    shop.load([("A", "a", 0), ("B", "b", 2 * DAY)])
    assert shop.baskets() == {"A": "a", "B": "b", "C": "c"}


def test_orders_that_an_import_pushed_out_of_a_history_return(shop):
    shop.service.send(live("mine", "a", 0, customer_id="c1"), live("x", "b", 0, customer_id="c2"))
    eventually(lambda: len(shop.histories()) == 2)
    before = shop.histories()
    shop.load([(f"o{n}", "b", DAY + n, "paid", "c1") for n in range(1_000)] + [("x", "c", 0)])
    eventually(lambda: "mine" not in str(shop.histories()))
    shop.run("forget", "c2")
    shop.undo()
    mine = {customer: history for customer, history in before.items() if "mine" in str(history)}
    eventually(lambda: shop.histories() == mine)
    eventually(lambda: {str(row["customer"]) for row in shop.rows()} == {"0", *mine})


def test_an_undo_refills_only_full_histories_even_after_a_restart(settings, tmp_path, monkeypatch):
    with running(settings, [wiring.consume], customer_secret=SECRET) as service:
        shop, keys = Shop(service, tmp_path, monkeypatch), service.store.keys.customers
        with in_thread(wiring.remine, service.settings):
            service.send(*(live(order, "ab", 0, customer_id=order) for order in ("c1", "c2")))
            eventually(lambda: len(shop.histories()) == 2)
            before = shop.histories()
            shop.load([("huge", map(str, range(MOST_LINES)), DAY, "paid", "c1")])
            eventually(lambda: "'c1'" not in str(shop.histories()))
            service.send(cancel("huge", PAST + 2 * DAY))
            eventually(lambda: len(shop.histories()) == 1)
        looked_up, look_up = set(), OwnedHistories.look_up
        monkeypatch.setattr(
            OwnedHistories, "look_up", lambda own, ids: looked_up.update(ids) or look_up(own, ids)
        )
        shop.undo()
        with in_thread(wiring.remine, service.settings):
            eventually(lambda: service.store.call("HGET", keys.state, "undone"))
        assert (shop.histories(), looked_up) == (before, {"huge", "c1"})
        assert not service.store.call("EXISTS", keys.shortened)


def test_an_import_costs_no_older_order_its_place_until_it_is_final(
    settings, tmp_path, monkeypatch
):
    small = {"window_days": 1, "window_min_baskets": 2, "order_budget_mb": 0}
    with running(settings, [wiring.consume], **small) as service:
        shop = Shop(service, tmp_path, monkeypatch)

        def after_cleaning():
            service.admin("GET", "imports/items")  # It waits for the consumer.
            settle_imports(service.store)
            engine = LocalEngine(service.settings, service.store)
            for _ in range(3):
                engine.read({}, lambda: None)
                engine.clean_up()
            return sorted(row["order"] for row in shop.rows())

        service.send(live("old", "a", 0))
        shop.load([("A", "a", 9 * DAY), ("B", "a", 9 * DAY), ("own", "a", DAY)])
        assert after_cleaning() == ["A", "B", "old"]
        shop.load([("A", "b", 9 * DAY)])
        assert after_cleaning() == ["A", "A", "B", "old"]
        monkeypatch.setattr(limits, "UNDO_DAYS", -1)
        assert after_cleaning() == ["A", "B"]
        with pytest.raises(BoughtwithError, match="too old"):
            shop.undo()


def test_a_nightly_import_keeps_a_bounded_number_of_copies(shop, monkeypatch):
    monkeypatch.setattr(limits, "UNDO_IMPORTS", 2)
    monkeypatch.setattr(limits, "LISTED_IMPORTS", 4)
    for night in "abcdef":
        shop.load([("A", night, 0, "paid", "", "Red ")])
    eventually(lambda: len(shop.imports()) == 4)
    assert [one["can_undo"] for one in shop.imports()] == [True, True, False, False]
    store = shop.service.store
    eventually(lambda: len(store.call("KEYS", store.keys.imported("*"))) == 2)
    eventually(lambda: len(shop.rows()) == 3)
    shop.undo()
    shop.undo()
    assert shop.baskets() == {"A": "d"}


def test_an_import_is_undone_while_its_events_are_still_in_the_log(settings, tmp_path, monkeypatch):
    with running(settings, [wiring.remine]) as service:
        shop = Shop(service, tmp_path, monkeypatch)
        service.send(live("A", "a", 0))
        shop.load([("A", "b", 0), ("B", "b", 0)])
        shop.undo()
        with in_thread(wiring.consume, service.settings):
            assert shop.baskets() == {"A": "a"}
        assert [one["state"] for one in shop.imports()] == ["undone"]


def test_an_interrupted_import_is_listed_as_such_and_can_be_undone(shop):
    description = {"kind": "orders", "source": "half.csv", "entries": 2}
    headers = {"Authorization": "Bearer ingest-token"}
    begun = shop.service.http.post("/v1/imports", json=description, headers=headers).json()
    shop.service.send(live("A", "a", 0, _import=begun["id"]))
    assert shop.baskets() == {"A": "a"}
    assert "incomplete   half.csv" in shop.run("imports")
    shop.undo()
    shop.service.send(live("B", "b", 0, _import=begun["id"]))
    assert shop.baskets() == {}


def test_the_ingest_token_imports_but_neither_lists_nor_undoes(shop, monkeypatch):
    monkeypatch.delenv("BOUGHTWITH_ADMIN_TOKEN")
    monkeypatch.setenv("BOUGHTWITH_INGEST_TOKEN", "ingest-token")
    assert "need the admin token" in shop.load([("A", "a", 0, "paid", "", "Red ")])
    with pytest.raises(BoughtwithError, match="admin token"):
        shop.undo()
    assert shop.baskets() == {"A": "a"}


def test_undoing_a_catalogue_leaves_what_was_changed_since(shop):
    shop.service.admin("POST", "catalog", json={"item": "a", "name": "Old", "category": "old"})
    updates = {"item": "a", "name": "First", "category": "first"}, {"item": "b", "name": "B"}
    assert shop.upload(*updates, dry_run=True)[:4] == (None, 1, 1, 0)
    first = shop.upload(*updates)
    second = shop.upload({"item": "a", "name": "Second"}, {"item": "b", "name": "B"})
    assert second[1:4] == (0, 1, 1)
    shop.service.admin("POST", "catalog", json={"item": "a", "category": "by hand"})
    shop.undo(first.import_id)
    assert shop.catalog() == {"a": {"name": "Second", "category": "by hand"}, "b": {"name": "B"}}
    shop.undo()
    assert shop.catalog() == {"a": {"name": "Old", "category": "by hand"}}


def test_a_customers_id_stays_out_of_order_ids_and_no_stored_order_is_doubled(
    settings, tmp_path, monkeypatch
):
    def load(shop, *members):
        lines = [f"{member},2024-03-02,{item}\n" for member in members for item in "ab"]
        (path := tmp_path / "visits.csv").write_text("member_id,date,sku\n" + "".join(lines))
        shop.run("import", str(path), "--basket-column", "member_id", "--basket-column", "date")
        return set(shop.baskets())

    with running(settings) as service:
        service.send(sale("m-1|2024-03-02", "a", PAST))
        without_secret = load(Shop(service, tmp_path, monkeypatch), "m-1", "m-2")
    with running(settings, customer_secret=SECRET) as service:
        ids = load(Shop(service, tmp_path, monkeypatch), "m-1", "m-2", "m-3")
        keyed = service.settings.customer_key().order_id("m-3|2024-03-02")
    assert (len(without_secret), ids) == (2, without_secret | {keyed})
    assert [order for order in ids if "m-" in order] == ["m-1|2024-03-02"]


def test_an_import_that_kafka_took_while_redis_was_away_is_listed_and_undone(
    kafka_settings, tmp_path, monkeypatch
):
    with RedisServer(tmp_path) as redis:
        own = changed(kafka_settings, redis_url=redis.url)
        with running(own) as service:
            shop = Shop(service, tmp_path, monkeypatch)
            service.send(live("A", "a", 0))
            redis.kill()
            shop.load([("A", "b", 0), ("B", "b", 0)])
            redis.start()
            service.patiently(service.remine)
            assert shop.baskets() == {"A": "b", "B": "b"}
            shop.undo()
            assert shop.baskets() == {"A": "a"}
