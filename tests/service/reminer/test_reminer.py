import json
import random
import struct
from contextlib import ExitStack, closing

import pytest

from boughtwith.miner import Baskets, association_rules, frequent_itemsets
from boughtwith.service import wiring
from boughtwith.service.domain.errors import ClusterError, FencedError
from boughtwith.service.domain.imports import Description, Note
from boughtwith.service.event_log import open_log
from boughtwith.service.reminer import loop
from boughtwith.service.reminer.engines import LocalEngine
from boughtwith.service.reminer.loop import Leader
from boughtwith.service.store.imports import next_import_id, note_import
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.rules.loading import load_version
from boughtwith.service.store.rules.versions import kept_versions
from tests.service.running import in_thread, running
from tests.stored import stored_rules
from tests.waiting import eventually

PAIRS = ["ab"] * 3 + ["x"] * 3


@pytest.mark.parametrize("interval", [None, 0.05])
def test_new_orders_are_served_on_schedule(settings, interval):
    with running(settings, remine_interval=interval) as service:
        service.sell(PAIRS)
        assert eventually(lambda: service.suggested("a")) == ["b"]
        service.sell(["ac"] * 3, prefix="more")
        eventually(lambda: service.suggested("a") == ["b", "c"])


def test_a_scheduled_run_waits_for_an_import_that_is_under_way(settings, monkeypatch):
    monkeypatch.setattr(loop, "LONGEST_REMINE_WAIT", 3_600)
    with running(settings, workers=[wiring.consume], remine_interval=1e-9) as service:
        store, description = service.store, Description(kind="orders", source="a.csv", entries=9)
        note_import(store, begun := Note(id=next_import_id(store), description=description))
        service.sell(PAIRS)
        eventually(lambda: service.status()["events"]["accepted"] == len(PAIRS))
        lease = Lease.take(store, store.keys.miner_lease)
        leader = Leader(service.settings, store, lease, dict)
        leader.tick()
        assert kept_versions(store) == []
        note_import(store, Note(id=begun.id, step="done"))
        leader.tick()
        lease.release()
        assert len(kept_versions(store)) == 1


@pytest.mark.parametrize("began_earlier", [False, True], ids=["after the re-miner", "before it"])
def test_a_scheduled_run_waits_until_a_finished_import_is_consumed(settings, began_earlier):
    with running(settings, workers=[wiring.consume], remine_interval=1e-9) as service:
        store, description = service.store, Description(kind="orders", source="a.csv", entries=7)
        ends, lease = {}, Lease.take(store, store.keys.miner_lease)
        if began_earlier:
            note_import(store, Note(id=(number := next_import_id(store)), description=description))
        leader = Leader(service.settings, store, lease, lambda: dict(ends))
        leader.tick()
        service.sell(PAIRS)
        eventually(lambda: service.status()["events"]["accepted"] == len(PAIRS))
        with closing(open_log(service.settings, store)) as log:
            ends |= {partition: end + 1 for partition, end in log.end_offsets().items()}
        number = number if began_earlier else next_import_id(store)
        note_import(store, Note(id=number, step="done", description=description))
        leader.tick()
        assert kept_versions(store) == []
        service.sell(["ab"], prefix="last")
        eventually(lambda: leader.tick() or kept_versions(store), 20)
        lease.release()
        assert service.status()["baskets"] == 7


def test_a_job_can_be_followed(service):
    service.sell(PAIRS)
    job = service.admin("POST", "remine", expect=202)
    assert job["state"] == "queued"
    eventually(lambda: service.admin("GET", f"remine/{job['id']}")["state"] == "done")
    assert service.status()["baskets"] == 6
    service.admin("GET", "remine/unknown", expect=404)


def test_a_job_waits_for_the_events_that_came_before_it(settings):
    with running(settings, workers=[wiring.remine]) as service:
        service.sell(PAIRS)
        job = service.admin("POST", "remine", expect=202)
        eventually(lambda: service.status()["miner_running"])
        assert service.status()["events"]["lag"] == 6
        with in_thread(wiring.consume, service.settings):
            version = eventually(lambda: service.admin("GET", f"remine/{job['id']}")["version"])
        assert [(v["version"], v["baskets"]) for v in service.status()["versions"]] == [
            (version, 6)
        ]


def test_the_same_baskets_keep_their_version_also_after_a_restart(settings):
    order = {"type": "checkout", "order_id": 1, "items": ["a"], "time": 1_700_000_000}
    with running(settings) as service:
        service.send(order)
        version = service.remine()
    with running(settings) as service:
        service.send(order)
        assert service.remine() == version
    with running(settings, min_count=1) as service:
        assert service.remine() != version


def test_rollback_serves_the_previous_version_until_a_remine_is_requested(settings):
    with running(settings, remine_interval=0.05) as service:
        service.sell(PAIRS)
        good = service.remine()
        service.admin("POST", "rollback", expect=409)
        service.sell(["ac"] * 3, prefix="bad")
        bad = service.remine()
        assert "Another" in service.admin("POST", f"rollback?from={good}", expect=409)["detail"]
        status = service.admin("POST", f"rollback?from={bad}")
        assert (status["version"], status["paused"]) == (good, True)
        service.sell(["ad"] * 3, prefix="more")
        eventually(lambda: service.status()["events"]["accepted"] == 12)
        assert (service.suggested("a"), service.answer("a")["version"]) == (["b"], good)
        service.remine()
        assert (service.suggested("a"), service.status()["paused"]) == (["b", "c", "d"], False)


def test_a_failed_run_leaves_the_live_version_alone(settings):
    with running(settings, min_count=1, max_length=4) as service:
        service.sell(PAIRS)
        version = service.remine()
        service.sell([range(2_000)], prefix="huge")
        assert "minimum count" in service.admin("POST", "remine?wait=true", expect=409)["detail"]
        assert service.answer("a")["version"] == version
        assert "minimum count" in service.status()["last_error"]
        service.send({"type": "order_cancelled", "order_id": "huge0"})
        assert (service.remine(), service.status()["last_error"]) == (version, None)


def test_a_failed_request_is_tried_again_on_schedule_though_no_order_is_new(settings, monkeypatch):
    def fail(_):
        raise ClusterError("An executor was lost.")

    with running(settings, remine_interval=0.05) as service:
        service.sell(PAIRS)
        service.remine()
        with monkeypatch.context() as patch:
            patch.setattr(LocalEngine, "snapshot", fail)
            service.admin("POST", "remine?wait=true", expect=409)
            assert service.status()["health"] == "failing"
        eventually(lambda: service.status()["health"] == "ok")


def test_a_second_reminer_stands_by_and_takes_over(settings):
    with running(settings, workers=[wiring.consume]) as service:
        first = in_thread(wiring.remine, service.settings)
        first.__enter__()
        service.sell(PAIRS)
        service.remine()
        with in_thread(wiring.remine, service.settings):
            first.__exit__(None, None, None)
            service.sell(["ac"] * 3, prefix="more")
            service.remine()
        assert service.suggested("a") == ["b", "c"]


def test_a_job_is_finished_although_the_lease_ran_out_midway(service, monkeypatch):
    store, snapshot, runs = service.store, LocalEngine.snapshot, []

    def held_up_once(engine):
        if not runs:
            store.call("DEL", store.keys.miner_lease)
        runs.append(engine)
        return snapshot(engine)

    monkeypatch.setattr(LocalEngine, "snapshot", held_up_once)
    service.sell(PAIRS)
    version = service.remine()
    assert (len(runs), kept_versions(store), service.suggested("a")) == (2, [version], ["b"])
    assert service.status()["last_error"] is None


def test_a_reminer_that_lost_its_lease_can_not_publish(settings):
    with running(settings, workers=[wiring.consume], remine_interval=1e-9) as service:
        store = service.store
        service.sell(PAIRS)
        eventually(lambda: service.status()["events"]["accepted"])
        lease = Lease.take(store, store.keys.miner_lease)
        assert Lease.take(store, store.keys.miner_lease) is None
        store.call("SET", store.keys.miner_lease, "another")
        with pytest.raises(FencedError):
            Leader(service.settings, store, lease, dict).tick()
        lease.release()
        assert kept_versions(store) == []
        assert store.call("GET", store.keys.miner_lease) == b"another"


@pytest.mark.slow
def test_patched_versions_equal_a_fresh_mining_and_old_ones_are_deleted(service):
    rng, sold, store = random.Random(1), {}, service.store
    lagging = None
    for turn in range(12):
        new = {f"{turn}-{n}": rng.sample(range(6 + turn), rng.randint(1, 4)) for n in range(20)}
        gone = rng.sample(sorted(sold), len(sold) // 3)
        service.send(
            *[{"type": "checkout", "order_id": key, "items": new[key]} for key in new],
            *[{"type": "order_cancelled", "order_id": key} for key in gone],
        )
        sold = {key: items for key, items in (sold | new).items() if key not in gone}
        version = service.remine()
        rules = association_rules(frequent_itemsets(Baskets.from_lists(sold.values())))
        assert service.status()["rules"] == len(rules)
        for cart in (["0"], ["1", "2"], ["3", "4", "5"]):
            expected = [found.item for found in rules.recommend(cart, 99)]
            assert service.suggested(*cart, limit=99) == expected
        if turn % 3 == 0:
            lagging = load_version(store, version, lagging)
            assert dict(lagging.table.rows()) == dict(load_version(store, version).table.rows())
    kept = kept_versions(store)
    assert 5 < len(kept) < 12
    stored = store.call("KEYS", f"{service.settings.namespace}:*:about")
    assert set(stored) == {store.keys.version(version).about.encode() for version in kept}


def test_a_rule_can_be_read_by_the_documented_format(service):
    service.sell(PAIRS)
    keys = service.store.keys.version(service.remine())
    row = service.store.call("HGET", keys.rules, json.dumps(["a"]))
    length, _, antecedent_count, rules, consequent, count = struct.unpack_from("<6i", row)
    assert (length, antecedent_count, rules, count) == (1, 3, 1, 3)
    assert service.store.call("LINDEX", keys.items, consequent) == b"b"


def test_the_recipe_is_tuned_once_there_is_enough_data_and_not_for_every_order(settings):
    rng = random.Random(5)
    baskets = [
        [first := rng.randrange(40), first // 4 + 100, rng.randrange(40)] for _ in range(4_000)
    ]
    with running(settings) as service:
        service.sell(baskets[:100])
        service.remine()
        assert service.status()["tuning"]["hit_rate"] is None
        service.sell(baskets)
        service.remine()
        tuning = service.status()["tuning"]
        assert tuning["hit_rate"] >= tuning["default_hit_rate"] > 0.5
    with running(settings) as service:
        service.sell(["ab"], prefix="next")
        service.remine()
        assert (service.status()["baskets"], service.status()["tuning"]) == (4_001, tuning)


def test_a_small_change_is_mined_incrementally_with_the_result_of_a_new_reminer(settings):
    rng = random.Random(7)
    baskets = [rng.sample(range(start, start + 6), 3) for start in rng.choices(range(60), k=900)]

    def live_rules(service):
        service.remine()
        return stored_rules(service.settings, weights=True)

    with running(settings) as service:
        service.sell(baskets)
        service.remine()
        service.sell([[0, 1, "new"]] * 3 + [[2]])
        service.send({"type": "order_cancelled", "order_id": "o500"})
        patched = live_rules(service)
        assert service.status()["versions"][0]["incremental"]
        assert service.suggested("new") != []
    with running(settings, mining_memory_mb=2_000) as service:
        assert live_rules(service) == patched
        assert not service.status()["versions"][0]["incremental"]


def test_items_that_have_left_the_window_are_forgotten(settings):
    window = {"window_days": 1, "window_min_baskets": 1, "remine_interval": 1e-9}
    with running(settings, workers=[wiring.consume], **window) as service:
        store = service.store
        service.admin("POST", "catalog", json=[{"item": "small cup", "parent": "cup"}])
        with ExitStack() as stack:
            stack.callback((lease := Lease.take(store, store.keys.miner_lease)).release)
            leader = Leader(service.settings, store, lease, dict)
            for week in range(10):
                baskets = [["small cup", f"tea {week}"], [f"jam {week}", f"bun {week}"]] * 3
                at = {"type": "checkout", "time": 1_700_000_000 + week * 604_800}
                service.send(
                    *[at | {"order_id": f"{week}-{n}", "items": b} for n, b in enumerate(baskets)]
                )
                eventually(lambda: service.status()["events"]["lag"] == 0)
                leader.clean_up()
                leader.tick()
                eventually(lambda tea=f"tea {week}": service.suggested("cup") == [tea])
                assert service.suggested(f"jam {week}") == [f"bun {week}"]
                assert store.call("LLEN", store.keys.version(kept_versions(store)[0]).items) <= 10
