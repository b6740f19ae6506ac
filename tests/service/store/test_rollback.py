"""Rolling back, as an operator does it."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from boughtwith.service import wiring
from boughtwith.service.reminer import mining
from boughtwith.service.reminer.tuner import Tuner
from tests.servers.redis import RedisServer
from tests.service.running import in_thread, running
from tests.waiting import eventually


def add_version(service, partner):
    service.sell([["a", partner]] * 3 + [["x"]] * 3, prefix=partner)
    return service.remine()


def versions_at(service, monkeypatch, unit, times):
    """Makes a version at each of these times after a noon, and gives them by their time."""

    class Clock(datetime):
        time = 0

        @classmethod
        def now(cls, _):
            return datetime(2027, 1, 1, 12, tzinfo=UTC) + timedelta(**{unit: cls.time})

    monkeypatch.setattr(mining, "datetime", Clock)
    versions = {}
    for Clock.time in times:
        versions[Clock.time] = add_version(service, f"at {Clock.time}.")
    return versions


def ended(service, job):
    def read():
        found = service.admin("GET", f"remine/{job['id']}")
        return found["state"] in ("done", "failed") and found

    return eventually(read)


def kept(service):
    return [one["version"] for one in service.status()["versions"]]


@pytest.mark.parametrize("cancelled", [False, True], ids=["new rules", "the same rules"])
def test_a_rollback_during_a_requested_remine_holds(service, monkeypatch, cancelled):
    good, _ = add_version(service, "b"), add_version(service, "c")
    if cancelled:
        service.send(*[{"type": "order_cancelled", "order_id": f"c{n}"} for n in range(6)])
    reached, go_on, tuned_for = threading.Event(), threading.Event(), Tuner.tuned_for

    def held_up(*arguments, **options):
        reached.set()
        go_on.wait(60)
        return tuned_for(*arguments, **options)

    monkeypatch.setattr(Tuner, "tuned_for", held_up)
    job = service.admin("POST", "remine", expect=202)
    assert reached.wait(60)
    service.admin("POST", "rollback")
    go_on.set()
    job, status = ended(service, job), service.status()
    assert (status["version"], status["paused"], status["last_error"]) == (good, True, None)
    assert (job["state"], job["version"]) == ("failed", None)
    assert "A rollback came after this request" in job["error"]
    assert service.suggested("a") == ["b"]

    assert (service.remine() == good) == cancelled
    assert not service.status()["paused"]


def test_a_rollback_overrules_a_queued_request_but_not_a_later_one(settings):
    with running(settings, workers=[wiring.consume]) as service:
        with in_thread(wiring.remine, service.settings):
            add_version(service, "b")
            add_version(service, "c")
        earlier = service.admin("POST", "remine", expect=202)
        service.admin("POST", "rollback")
        later = service.admin("POST", "remine", expect=202)
        with in_thread(wiring.remine, service.settings):
            assert [ended(service, job)["state"] for job in (earlier, later)] == ["failed", "done"]
        assert (service.status()["baskets"], service.status()["paused"]) == (12, False)
        assert not service.store.call("EXISTS", service.store.keys.overruled_jobs)


def test_the_operator_picks_the_version(service):
    first, second, third, _ = [add_version(service, partner) for partner in "bcde"]
    assert "not kept" in service.admin("POST", "rollback?to=unknown", expect=409)["detail"]
    service.admin("POST", "rollback?to=", expect=422)
    service.admin("POST", f"rollback?to={first}&from={third}", expect=409)
    assert (len(kept(service)), service.status()["paused"]) == (4, False)
    for _ in range(2):  # As after a lost reply.
        status = service.admin("POST", f"rollback?to={second}")
        assert (status["version"], status["paused"]) == (second, True)
        assert (kept(service), service.suggested("a")) == ([second, first], ["b", "c"])


@pytest.mark.slow
def test_a_busy_shops_rollback_goes_to_the_offer_and_not_back_a_moment(service, monkeypatch):
    versions = versions_at(service, monkeypatch, "seconds", [0, 60, *range(120, 126)])
    offer = service.status()["rollback_offer"]
    assert service.admin("POST", "rollback")["version"] == offer == versions[60]
    assert service.admin("POST", "rollback")["version"] == versions[0]
    service.admin("POST", "rollback", expect=409)


@pytest.mark.slow
def test_yesterdays_version_outlasts_many_newer_ones(service, monkeypatch):
    versions = versions_at(service, monkeypatch, "hours", range(0, 63, 3))
    assert kept(service) == [versions[hours] for hours in (60, 57, 54, 51, 48, 36)]
    service.admin("POST", f"rollback?to={versions[36]}")
    assert set(service.suggested("a", limit=99)) == {f"at {n}." for n in range(0, 39, 3)}


@pytest.mark.slow
def test_a_small_change_is_little_for_redis_to_log_replay_and_hold(settings, tmp_path):
    with (
        RedisServer(tmp_path, {"appendonly": "yes"}) as redis,
        running(settings, redis_url=redis.url, min_count=1, max_length=2, pick="lift") as service,
    ):
        store = service.store
        service.sell([range(start, start + 100) for start in range(0, 2_000, 100)])
        size = store.call("MEMORY", "USAGE", store.keys.version(service.remine()).rules)
        memory = store.call("INFO", "memory")["used_memory"]
        [log] = tmp_path.rglob("*.incr.aof")
        logged = log.stat().st_size
        for number in range(8):
            add_version(service, f"new {number}.")
        assert b"\r\nCOPY\r\n" not in log.read_bytes()  # Short to log, and long to replay.
        assert log.stat().st_size - logged < size / 4
        assert store.call("INFO", "memory")["used_memory"] - memory < size
