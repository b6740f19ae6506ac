"""A re-miner on Spark publishes what a local one does."""

import time
from contextlib import ExitStack

from boughtwith.service import wiring
from boughtwith.service.reminer.window import rows_of
from boughtwith.service.settings import variable
from boughtwith.service.store.chunks import ChunkStreams
from boughtwith.service.store.rules import versions
from tests.e2e.processes import User
from tests.service.running import ADMIN, running
from tests.spark.shop import orders
from tests.stored import stored_baskets, stored_rules
from tests.waiting import eventually

DAY = 86_400
START = 1_700_000_000
CHOSEN = {"window_days": 20, "window_min_baskets": 5_000, "rule_budget_mb": 1, "max_length": 5}
CHOSEN["order_budget_mb"] = 0


def checkouts(count, first_day, seed):
    return [
        {"type": "checkout", "order_id": f"{seed}-{n}", "items": items}
        | {"time": START + first_day * DAY + n * 200}
        for n, items in enumerate(orders(count, seed))
    ]


def published(service):
    info = versions.read_info(service.store, service.remine())
    facts = info.model_dump(exclude={"version", "mined_at", "mining_seconds", "incremental"})
    answers = [service.answer("p0", "p11", limit=30, order="evidence")["recommendations"]]
    return facts, stored_rules(service.settings, weights=True), answers


def test_versions_equal_a_local_reminers_as_the_window_moves(cluster, settings, tmp_path):
    theirs = settings.model_copy(update={"namespace": f"{settings.namespace}-spark"})
    given = CHOSEN | {"engine": "spark", "namespace": theirs.namespace, "remine_interval": 3_600}
    given["redis_url"] = settings.redis_url.get_secret_value()
    environment = cluster.environment | {variable(name): str(it) for name, it in given.items()}
    with ExitStack() as stack:
        local = stack.enter_context(running(settings, **CHOSEN))
        spark = stack.enter_context(running(theirs, workers=[wiring.consume], **CHOSEN))
        miner = stack.enter_context(User(tmp_path).role("miner", **environment))
        eventually(lambda: spark.status()["miner_running"])
        assert spark.remine() is None

        def send(*events):
            for service in (local, spark):
                for start in range(0, len(events), 1_000):
                    service.send(*events[start : start + 1_000])

        old, new = checkouts(3_000, 0, seed=1), checkouts(10_000, 30, seed=2)
        replaced = [event | {"items": ["p0", "p1"], "time": event["time"] + 1} for event in new]
        cancelled = [{"type": "order_cancelled", "order_id": it["order_id"]} for it in new]
        send(*old, *new, *new[-50:], *replaced[-300::3], *cancelled[-500::7])
        facts, *_ = expected = published(local)
        assert 8_000 < facts["baskets"] < 9_000
        assert facts["tuning"]["trials"] > 0
        assert published(spark) == expected

        # What is past the budget leaves Redis, and nothing else does.
        eventually(lambda: spark.remine() and spark.status()["orders"]["deleted"] == len(old))
        assert "1-0" not in stored_baskets(spark.settings)
        assert published(spark) == expected
        eventually(lambda: local.status()["orders"] == spark.status()["orders"])
        assert stored_baskets(spark.settings) == stored_baskets(local.settings)
        assert spark.status()["orders"]["outside_window"] > 1_000

        # A trial order moves the window only until it is cancelled.
        send(new[0] | {"order_id": "trial", "time": START + 200 * DAY})
        assert published(spark)[0]["baskets"] == published(local)[0]["baskets"] == 5_000
        assert spark.status()["orders"] == local.status()["orders"]
        send({"type": "order_cancelled", "order_id": "trial"})
        assert published(spark) == published(local)
        assert spark.status()["baskets"] == facts["baskets"]

        catalog = [{"item": "bag", "ignored": True}, {"item": "p1", "parent": "p0"}]
        for service in (local, spark):
            service.admin("POST", "catalog", json=catalog)
        send(*checkouts(2_000, 55, seed=3), new[0] | {"order_id": "n", "items": ["a", "p0"]})
        assert published(spark) == published(local) != expected
        assert miner.stop() == 0, miner.output


def test_customers_are_mined_and_forgotten_as_by_a_local_reminer(cluster, settings, tmp_path):
    on = {"customer_secret": "a secret of these tests"}
    theirs = settings.model_copy(update={"namespace": f"{settings.namespace}-spark"})
    given = on | {"engine": "spark", "namespace": theirs.namespace, "remine_interval": 3_600}
    given["redis_url"] = settings.redis_url.get_secret_value()
    environment = cluster.environment | {variable(name): str(it) for name, it in given.items()}
    events = [it | {"customer_id": 1 + n % 40} for n, it in enumerate(checkouts(1_000, 0, seed=3))]
    with ExitStack() as stack:
        local = stack.enter_context(running(settings, **on))
        spark = stack.enter_context(running(theirs, workers=[wiring.consume], **on))
        stack.enter_context(User(tmp_path).role("miner", **environment))
        for service in (local, spark):
            service.send(*events)
        eventually(lambda: spark.status()["customers"]["known"] == 40)
        for service in (local, spark):
            service.send({"type": "customer_forgotten", "customer_id": 1})
        digest = spark.settings.customer_key().digest("1")
        eventually(
            lambda: digest not in rows_of(list(ChunkStreams(spark.store).read_new()))["customer"]
        )
        assert published(spark) == published(local)


def test_an_undone_import_leaves_the_rules_and_the_chunks(cluster, settings, tmp_path):
    given = {"engine": "spark", "namespace": settings.namespace, "remine_interval": 3_600}
    given["redis_url"] = settings.redis_url.get_secret_value()
    environment = cluster.environment | {variable(name): str(it) for name, it in given.items()}
    with (
        running(settings, workers=[wiring.consume]) as spark,
        User(tmp_path).role("miner", **environment),
    ):
        eventually(lambda: spark.status()["miner_running"])
        spark.send(*(events := checkouts(500, 0, seed=1)))
        before = published(spark)
        description = {"kind": "orders", "source": "wrong.csv", "entries": len(events)}
        number = spark.http.post("/v1/imports", json=description, headers=ADMIN).json()["id"]
        wrong = {"items": ["x", "y"], "_import": number, "_as_of": time.time()}
        spark.send(*(event | wrong for event in events))
        assert published(spark)[0]["items"] == 2
        spark.admin("POST", f"imports/{number}/undo")
        assert published(spark) == before
        eventually(lambda: len(rows_of(list(ChunkStreams(spark.store).read_new()))) == len(events))
