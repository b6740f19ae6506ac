import pytest

from boughtwith.service.domain.errors import PermanentError, SettingsError
from boughtwith.service.store.connection import Store
from tests.servers import redis_groups
from tests.servers.redis import RedisServer
from tests.service.running import changed, running
from tests.waiting import eventually

PASSWORD = "redis-secret"
PAIRS = ["ab"] * 3 + ["x"] * 3

# Clients leave the sockets of dead servers to the garbage collector.
pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),
]


def check(settings, url):
    store = Store(changed(settings, redis_url=url))
    try:
        store.check()
    finally:
        store.close()


@pytest.mark.parametrize("log", ["settings", "kafka_settings"])
def test_everything_works_on_a_cluster_also_after_a_node_restarts(request, log, tmp_path):
    with redis_groups.cluster(tmp_path) as (url, nodes):
        settings = request.getfixturevalue(log)
        with running(settings, redis_url=url) as service:
            service.sell(PAIRS)
            service.admin("POST", "catalog", json={"item": "b", "name": "Bee"})
            first = service.remine()
            nodes[1].kill()
            assert service.suggested("a") == ["b"]
            nodes[1].start()
            service.patiently(lambda: service.sell(["ac"] * 3, prefix="more"))
            service.patiently(service.remine)
            names = [line.get("name") for line in service.answer("a")["recommendations"]]
            assert (names, service.status()["baskets"]) == (["Bee", None], 9)
            assert service.admin("POST", "rollback")["version"] == first
            [named] = service.admin("GET", "changes?item=b")["changes"]
            service.admin("POST", f"changes/{named['id']}/undo")
            service.admin("GET", "catalog/b", 404)
            service.admin("POST", "uploads/products", content="item,name\nb,Bean\n")
            [imported] = service.admin("GET", "changes?kind=import")["changes"]
            service.admin("POST", f"changes/{imported['id']}/undo")
            service.admin("GET", "catalog/b", 404)
        assert sum(redis_groups.ask(node, "DBSIZE") > 0 for node in nodes) > 1
        with pytest.raises(SettingsError, match=r"redis\+cluster://"):
            check(settings, nodes[0].url)


def test_writes_that_a_failover_loses_are_replayed_from_kafka(kafka_settings, tmp_path):
    with (
        redis_groups.behind_sentinel(tmp_path, PASSWORD) as (url, master, replica),
        running(kafka_settings, redis_url=url) as service,
    ):
        service.sell(PAIRS)
        service.remine()
        replica.pause()
        redis_groups.ask(master, "CLIENT", "KILL", "TYPE", "replica", password=PASSWORD)
        service.sell(["ac"] * 3, prefix="lost")
        service.remine()
        master.kill()
        replica.resume()

        def is_promoted():
            assert service.suggested("a") == ["b", "c"]
            return redis_groups.ask(replica, "INFO", password=PASSWORD)["role"] == "master"

        eventually(is_promoted)
        service.sell(["ad"] * 3, prefix="later")
        service.patiently(service.remine)
        assert service.suggested("a") == ["b", "c", "d"]
        assert (service.status()["baskets"], service.status()["events"]["accepted"]) == (12, 12)


def test_tls_checks_the_server_and_errors_keep_the_password(settings, tmp_path):
    with redis_groups.with_tls(tmp_path, PASSWORD) as (url, authority):
        with running(settings, redis_url=f"{url}?ssl_ca_certs={authority}") as service:
            service.sell(PAIRS)
            service.remine()
            assert service.suggested("a") == ["b"]
        wrong = f"{url.replace(PASSWORD, PASSWORD * 2)}?ssl_ca_certs={authority}"
        for bad, cause in [(url, "certificate verify failed"), (wrong, "password")]:
            with pytest.raises(PermanentError, match=cause) as refusal:
                check(settings, bad)
            assert PASSWORD not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    ["http://:{}@host", "redis://:{}@host:port", "redis+sentinel://:{}@host", "redis+x://:{}@h"],
)
def test_a_malformed_url_is_refused_without_being_repeated(settings, url):
    with pytest.raises(SettingsError, match="should look like") as refusal:
        check(settings, url.format(PASSWORD))
    assert PASSWORD not in str(refusal.value)


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
def test_an_eviction_policy_is_refused_with_the_fix(settings, tmp_path, policy):
    with (
        RedisServer(tmp_path, {"maxmemory-policy": policy}) as redis,
        pytest.raises(SettingsError, match=f"{policy}. Set maxmemory-policy to noeviction"),
    ):
        check(settings, redis.url)
