"""Real loops behind real probe ports, with a clock that the test can put forward."""

import logging
import socket
import threading
import time
from contextlib import contextmanager
from functools import partial

import httpx
import pytest

from boughtwith.service import wiring
from boughtwith.service.api.hosting.probe_server import serving_probes
from boughtwith.service.consumer.partition import Partition
from boughtwith.service.reminer.mining import Miner
from boughtwith.service.reminer.window import Window
from boughtwith.service.status import heartbeat
from tests.servers.process import HOST
from tests.servers.redis import RedisServer
from tests.service.running import changed, in_thread, running
from tests.service.scraping import Scrape
from tests.waiting import eventually

ROLES = pytest.mark.parametrize("role", [wiring.consume, wiring.remine])
TOO_LONG = heartbeat.SILENT_SECONDS + 1


class Probed:
    def __init__(self, url):
        self.url, self.skipped = url, 0
        self.heartbeat = heartbeat.Heartbeat(lambda: time.monotonic() + self.skipped)

    def health(self):
        return httpx.get(f"{self.url}/healthz", trust_env=False, timeout=60)

    def shows(self, state):
        return Scrape(self.url, {})(f"loop_{state}")

    def stays_healthy(self):
        for _ in range(2):
            self.skipped += 2 * heartbeat.COMPUTING_SECONDS
            eventually(lambda: self.health().is_success, 60)


@contextmanager
def probed(role, settings):
    with socket.create_server((HOST, 0)) as listener:
        one = Probed(f"http://{HOST}:{listener.getsockname()[1]}")
        with (
            serving_probes(listener, settings, "any", one.heartbeat),
            in_thread(partial(role, heartbeat=one.heartbeat), settings),
        ):
            yield one


@pytest.fixture
def processor(monkeypatch):
    """The processor time that the heartbeat sees, since other roles share this process."""
    used = [0.0]
    monkeypatch.setattr(time, "process_time", lambda: used[0])
    return used


@contextmanager
def blocked(monkeypatch, owner, name):
    reached, freed, original = threading.Event(), threading.Event(), getattr(owner, name)

    def block(*arguments):
        reached.set()
        freed.wait()
        return original(*arguments)

    monkeypatch.setattr(owner, name, block)
    try:
        yield reached
    finally:
        freed.set()


@ROLES
@pytest.mark.slow
def test_an_idle_copy_and_its_standby_are_healthy(settings, role):
    with probed(role, settings) as first:
        eventually(lambda: first.shows("active"))
        with probed(role, settings) as second:
            first.stays_healthy()
            second.stays_healthy()
            assert second.shows("active") == 0


@ROLES
@pytest.mark.slow
def test_waiting_for_redis_is_healthy_and_shows(settings, role, tmp_path, caplog):
    caplog.set_level(logging.INFO, "boughtwith")
    with RedisServer(tmp_path) as redis, probed(role, changed(settings, redis_url=redis.url)) as it:
        eventually(lambda: it.shows("active"))
        redis.kill()
        eventually(lambda: it.shows("waiting"))
        it.stays_healthy()
        redis.start()
        eventually(lambda: it.shows("active") and not it.shows("waiting"))
        assert "Working again" in caplog.messages


def test_a_stuck_consumer_fails_until_it_moves_however_busy(settings, monkeypatch, processor):
    with probed(wiring.consume, settings) as it:
        with blocked(monkeypatch, Partition, "apply") as reached:
            eventually(reached.is_set)
            it.skipped += TOO_LONG
            processor[0] += TOO_LONG
            assert it.health().status_code == 503
            assert "while applying" in it.health().json()["detail"]
            assert it.shows("stuck") == 1
        eventually(lambda: it.health().is_success)


@pytest.mark.parametrize("ending", ["hangs", "spins"])
def test_a_long_remine_is_healthy_until_it(ending, settings, monkeypatch, processor):
    with (
        running(settings, [wiring.consume], remine_interval=0.01) as service,
        probed(wiring.remine, service.settings) as it,
        blocked(monkeypatch, Miner, "mine") as reached,
    ):
        service.sell(["ab"] * 30)
        eventually(reached.is_set)
        for _ in range(10):
            it.skipped += TOO_LONG
            processor[0] += TOO_LONG / 10
            assert it.health().is_success
        it.skipped += TOO_LONG if ending == "hangs" else heartbeat.COMPUTING_SECONDS
        processor[0] += 0.1 if ending == "hangs" else heartbeat.COMPUTING_SECONDS
        assert "while mining" in it.health().json()["detail"]


def test_a_slow_first_read_is_healthy_while_chunks_keep_coming(settings, monkeypatch, processor):
    verdicts, add = [], Window.add

    def slowly(chunks):
        for chunk in chunks:
            verdicts.append(it.health().status_code)
            it.skipped += TOO_LONG
            yield chunk

    with running(settings, [wiring.consume]) as service:
        for count in range(1, 4):
            service.sell(["ab"], prefix=str(count))
            eventually(lambda: service.status()["events"]["lag"] == 0)
        monkeypatch.setattr(Window, "add", lambda window, chunks: add(window, slowly(chunks)))
        with probed(wiring.remine, service.settings) as it:
            service.remine()
    assert verdicts == [200] * 3


@pytest.mark.parametrize(
    ("role", "lease"), [(wiring.consume, "log_lease"), (wiring.remine, "miner_lease")]
)
def test_each_lost_lease_is_logged_without_blaming_a_rival(role, lease, settings, store, caplog):
    def losses():
        return sum("Lost its place: this process was held up" in one for one in caplog.messages)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("boughtwith.service.store.lease.LEASE_SECONDS", 2)
        with probed(role, settings) as it:
            for _ in range(2):
                eventually(lambda: it.shows("active") and it.heartbeat._setback is None)
                before = losses()
                store.call("DEL", getattr(store.keys, lease))
                eventually(lambda: losses() > before)  # noqa: B023


def test_a_loop_that_may_wait_longer_for_kafka_is_stuck_that_much_later(settings):
    now = [0.0]
    patient = settings.model_copy(update={"kafka_properties": "request.timeout.ms=10000"})
    loop = heartbeat.Heartbeat(lambda: now[0], patient.stretched(heartbeat.SILENT_SECONDS))
    now[0] = TOO_LONG
    assert not loop.why_stuck()
    now[0] = 2 * TOO_LONG
    assert loop.why_stuck()
