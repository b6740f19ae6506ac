import socket
from datetime import UTC, datetime
from itertools import product

import pytest

from boughtwith.service import wiring
from boughtwith.service.settings import Settings
from boughtwith.service.status import notices
from boughtwith.service.status.history import as_history
from boughtwith.service.status.models import CartCounts, EventCounts, Status
from boughtwith.service.status.notices import TREND_READINGS, Diagnostics, notices_for
from boughtwith.service.store.connection import Store
from boughtwith.service.store.health import history
from boughtwith.service.store.health.history import StatusReading
from boughtwith.service.store.health.order_counts import OrderCounts
from tests.e2e.processes import User
from tests.servers.process import HOST, free_port
from tests.servers.redis import RedisServer
from tests.service.pipeline import add, cancel, checkout
from tests.service.running import in_thread, running
from tests.waiting import eventually

HEALTHY = {
    "version": "v",
    "rules": 10,
    "mining_seconds": 1,
    "looks_like_noise": False,
    "paused": False,
    "miner_running": True,
    "last_error": None,
    "carts": CartCounts(open=0, abandoned=0),
}


def reading(events=100, lag=0):
    figures = {"open_carts": 0, "abandoned_carts": 0, "baskets": 0}
    return StatusReading(events=events, lag=lag, rule_age_seconds=None, hit_rate=None, **figures)


def codes(recent=(), unmined=None, accepted=100, rejected=0, missed=0, lag=0, **fields):
    events = EventCounts(
        accepted=accepted, rejected=rejected, missed=missed, lag=lag, rerouted=0, tombstones=0
    )
    status = Status.model_construct(**HEALTHY | fields, events=events)
    status.orders = OrderCounts.of(Settings())
    return [
        notice.code for notice in notices_for(status, Diagnostics(list(recent), unmined, False, 30))
    ]


def course(events_per_step, lag_per_step):
    return [reading(n * events_per_step, (n + 1) * lag_per_step) for n in range(TREND_READINGS)]


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, []),
        ({"lag": None}, ["log_away"]),
        ({"lag": 5, "recent": [reading(lag=5)] * 4}, ["no_consumer"]),
        ({"lag": 5, "recent": [reading(lag=0)] * 4}, []),
        ({"lag": 5, "recent": [reading(99, lag=5)] * 4}, []),
        ({"lag": 13_000, "recent": course(1_000, 1_000)}, ["lag_growing"]),
        ({"lag": 13, "recent": course(1_000, 1)}, []),
        ({"lag": 8_000, "recent": course(1_000, 1_000)}, []),
        ({"unmined": 100}, []),
        ({"unmined": 1_000}, ["stale_rules"]),
        ({"unmined": 1_000, "paused": True}, ["paused"]),
        ({"miner_running": False}, ["no_miner"]),
        (
            {"missed": 1, "looks_like_noise": True, "last_error": "Too large."},
            ["mining_failed", "looks_like_noise", "missed_offsets"],
        ),
    ],
)
def test_notices_name_what_is_wrong_worst_first(facts, expected):
    assert codes(**facts) == expected


def test_without_a_version_there_is_always_a_notice():
    choices = {
        "accepted": (0, 9),
        "rejected": (0, 9),
        "lag": (None, 0, 9),
        "unmined": (None, 0, 9_999),
        "miner_running": (False, True),
    }
    for values in product(*choices.values()):
        assert codes(version=None, rules=0, **dict(zip(choices, values, strict=True)))


@pytest.mark.slow
def test_a_new_shop_is_told_each_step_to_its_first_rules(settings):
    with running(settings, workers=(), min_confidence=0.1) as service:

        def told(health, *expected):
            def is_told():
                status = service.status()
                found = [notice["code"] for notice in status["notices"]]
                return status if (status["health"], *found) == (health, *expected) else None

            return eventually(is_told)

        assert told("ok", "no_events")["rule_age_seconds"] is None
        service.send(add("tea") | {"time": 4 * 10**9})
        assert service.status()["notices"][0]["code"] == "reading_events"
        eventually(lambda: service.status()["recent_events"]["sent"])
        with in_thread(wiring.consume, service.settings):
            told("failing", "unusable_events")
            service.send(add("tea"))
            told("ok", "no_checkouts")
            service.send(checkout("first"))
            told("failing", "no_miner")
            with in_thread(wiring.remine, service.settings):
                told("ok", "first_run_pending")
                service.remine()
                told("warning", "single_item_baskets")
                service.send(cancel("first"))
                service.remine()
                told("warning", "no_baskets")
                service.sell(["ab"] * 2)
                service.remine()
                [notice] = told("warning", "below_thresholds")["notices"]
                assert "3 or more baskets with a confidence of 10%" in notice["message"]
                service.sell(["ab"] * 3 + ["c"])
                service.remine()
                asked_at = datetime.now(UTC)
                service.remine()
                status = told("ok")
                age = asked_at - datetime.fromisoformat(status["mined_at"])
                assert status["rule_age_seconds"] >= round(age.total_seconds(), 3)
                assert 0 <= status["checked_age_seconds"] <= status["rule_age_seconds"]
                assert status["window"].items() <= status["versions"][0].items()
            told("warning", "no_miner")

            def sampled():
                samples = service.admin("GET", "history")["samples"]
                return samples and samples[-1]["baskets"] == 4

            eventually(sampled)


def notices_of(service):
    return [notice["code"] for notice in service.status()["notices"]]


def test_events_that_nobody_reads_are_noticed_until_a_consumer_starts(settings, monkeypatch):
    monkeypatch.setattr(history, "STEP_SECONDS", 1)
    with running(settings, workers=()) as service:
        service.send(add("tea"))
        eventually(lambda: notices_of(service) == ["no_consumer"])
        with in_thread(wiring.consume, service.settings):
            eventually(lambda: notices_of(service) == ["no_checkouts"])


def test_orders_that_wait_too_long_are_noticed_until_they_are_mined(service, monkeypatch):
    service.sell(["ab"] * 3 + ["c"])
    service.remine()
    monkeypatch.setattr(notices, "_TUNING_SECONDS", -(10**6))
    assert notices_of(service) == []
    service.sell(["ab"], "later")
    eventually(lambda: notices_of(service) == ["stale_rules"])
    service.remine()
    assert notices_of(service) == []


@pytest.mark.slow
def test_a_kafka_that_is_away_is_noticed(redis_url, namespace, tmp_path):
    """In a process of its own, since kafka-python leaves refused sockets to the collector."""
    user = User(
        tmp_path,
        BOUGHTWITH_REDIS_URL=redis_url,
        BOUGHTWITH_NAMESPACE=namespace,
        BOUGHTWITH_PORT=str(free_port()),
        BOUGHTWITH_ADMIN_TOKEN="admin-token",
        BOUGHTWITH_INGEST_TOKEN="ingest-token",
    )
    with socket.socket() as refusing:
        refusing.bind((HOST, 0))
        with user.role("api", BOUGHTWITH_KAFKA_BROKERS="{}:{}".format(*refusing.getsockname())):
            assert "the log is away" in eventually(lambda: user.attempt("status").stdout)
            status = user.json("status")
    assert (status["health"], status["events"]["lag"]) == ("failing", None)
    assert [notice["code"] for notice in status["notices"]] == ["log_away"]


def test_a_rate_is_unknown_after_a_reset_or_a_gap():
    counts = {0: 100, 5: 150, 10: 20, 14: 30, 600: 900, 605: 900}
    samples = as_history([(at, reading(events)) for at, events in counts.items()]).samples
    assert [sample.events_per_second for sample in samples] == [None, 10, None, 2.5, None, 0]
    assert as_history([]).samples == []


def test_only_one_sampler_gets_each_turn(store, monkeypatch):
    monkeypatch.setattr(history, "STEP_SECONDS", 10**9)
    assert [history.take_turn(store) for _ in range(3)] == [True, False, False]


def test_the_history_is_bounded_and_goes_on_in_a_full_redis(tmp_path):
    with RedisServer(tmp_path, {"maxmemory": "1"}) as redis:
        store = Store(Settings(redis_url=redis.url))
        assert history.take_turn(store)
        for number in range(1_000):
            history.add_reading(store, reading(number))
        kept = history.read_readings(store, 1_000)
        assert [one.events for _, one in kept] == list(range(280, 1_000))
        assert all(store.call("TTL", key) != -1 for key in store.call("KEYS", "*"))
        store.close()
