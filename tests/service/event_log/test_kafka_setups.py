"""Permissions, quotas, compaction and default topics, on a native broker of this module's own."""

import json
import random
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ConfigResource,
    ConfigResourceType,
    ResourcePattern,
    ResourceType,
)

from boughtwith.service import wiring
from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.event_log.kafka import log as kafka_log
from boughtwith.service.event_log.kafka import topic as kafka_topic
from boughtwith.service.event_log.kafka.log import KafkaLog
from tests.servers.kafka import KafkaServer, create_topic
from tests.servers.reading import Reading, poll_until
from tests.service.pipeline import add, checkout, sale
from tests.service.running import INGEST, changed, in_thread, running
from tests.stored import stored_baskets
from tests.waiting import eventually

pytestmark = [
    pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning"),
    pytest.mark.usefixtures("_failed_sockets"),
]

CONFIG = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
    "log.cleaner.backoff.ms": 100,
}
EAGER_CLEANING = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with KafkaServer(tmp_path_factory.mktemp("kafka"), CONFIG) as server:
        yield server


@pytest.fixture
def admin(server):
    with KafkaAdminClient(bootstrap_servers=server.brokers) as admin:
        yield admin


@pytest.fixture
def shop(settings, server, namespace):
    create_topic(server.brokers, namespace, partitions=1)
    return changed(settings, kafka_brokers=server.brokers, kafka_topic=namespace)


def notices(service):
    return {notice["code"]: notice["message"] for notice in service.status()["notices"]}


def deny(admin, kind, name, operation):
    """Gives the function that allows it again."""
    resource = ResourcePattern(kind, name)
    denial = "User:*", "*", operation, ACLPermissionType.DENY, resource
    rest = ACL("User:*", "*", ACLOperation.ALL, ACLPermissionType.ALLOW, resource)
    assert not admin.create_acls([rest, ACL(*denial)])["failed"]
    eventually(lambda: admin.describe_acls(ACLFilter(*denial))[0])
    return lambda: admin.delete_acls([ACLFilter(*denial)])


@pytest.mark.parametrize("kind", [ResourceType.GROUP, ResourceType.TOPIC])
def test_a_consumer_that_may_not_read_says_so_and_loses_nothing(shop, admin, kind, monkeypatch):
    monkeypatch.setattr(wiring, "RECHECK_SECONDS", 0.5, raising=False)
    allow = deny(admin, kind, shop.namespace, ACLOperation.READ)
    with running(shop) as service:
        service.sell(["ab"])
        cause = eventually(lambda: notices(service).get("permanent_error"), 30)
        assert f"{kind.name.title()}AuthorizationFailed" in cause
        allow()
        service.remine()
        eventually(lambda: "permanent_error" not in notices(service))
    assert stored_baskets(shop) == {"o0": ["a", "b"]}


@pytest.mark.parametrize("operation", [ACLOperation.WRITE, ACLOperation.ALL])
def test_an_api_that_may_not_write_says_so(shop, admin, operation):
    deny(admin, ResourceType.TOPIC, shop.kafka_topic, operation)
    with running(shop, workers=()) as service:
        answer = service.http.post("/v1/events", json=sale("o", "ab"), headers=INGEST)
        assert (answer.status_code, "TopicAuthorizationFailed" in answer.text) == (500, True)
        eventually(lambda: list(notices(service)) == ["permanent_error"])
        assert service.answer("a")["reason"] == "no_rules_yet"


def test_quotas_slow_everything_down_and_fail_nothing(shop, server, store, monkeypatch):
    server.set_quotas(shop.namespace, request_percentage=0.1, producer_byte_rate=2_000)
    monkeypatch.setattr(kafka_log, "APPEND_SECONDS", 2)
    values = [random.Random(number).randbytes(15_000) for number in range(2)]
    with closing(KafkaLog(shop, store)) as log:
        for count, value in enumerate(values, 1):
            log.append([("key", value)])
            assert log.end_offsets() == {0: count}
        with Reading(log) as reading:
            poll_until(lambda: reading.held, reading)
            # On a slow machine, the group's heartbeats alone would use up so small a quota.
            server.set_quotas(shop.namespace, request_percentage=1_000)
            assert reading.catch_up() == values


def test_compaction_is_named_spares_the_apis_events_and_its_losses_are_counted(
    shop, server, admin, store, monkeypatch
):
    monkeypatch.setattr(kafka_topic, "POLICY_SECONDS", 0, raising=False)
    topic = shop.kafka_topic
    with (
        running(shop, [wiring.remine]) as service,
        KafkaProducer(bootstrap_servers=server.brokers) as producer,
    ):
        service.send(sale("before", "ab"))
        assert "topic_compacted" not in notices(service)
        configs = {"cleanup.policy": "compact", **EAGER_CLEANING}
        admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, configs)])
        eventually(lambda: "topic_compacted" in notices(service), 30)

        service.send(add("a"), add("b"), checkout("by-api"))
        for event in (add("deleted", cart="direct"), add("kept", cart="direct")):
            producer.send(topic, json.dumps(event).encode(), b"direct").get()

        def is_cleaned():
            service.send(sale("filler", "ab"))  # The newest segment is never cleaned.
            with closing(KafkaLog(shop, store)) as log, Reading(log) as reading:
                return b"deleted" not in b"".join(reading.catch_up())

        eventually(is_cleaned)
        with in_thread(wiring.consume, service.settings):
            service.remine()
        status = service.status()
        assert (status["health"], status["events"]["missed"]) == ("failing", 1)
    assert stored_baskets(shop)["by-api"] == ["a", "b"]


def test_a_user_who_may_not_see_the_policy_works_and_is_warned(shop, admin, store, caplog):
    deny(admin, ResourceType.TOPIC, shop.kafka_topic, ACLOperation.DESCRIBE_CONFIGS)
    with closing(KafkaLog(shop, store)) as log:
        log.append([("key", b"hello")])
        assert log.end_offsets() == {0: 1}
    assert "Check yourself" in caplog.text


def test_two_shops_on_default_topics_keep_their_orders_apart(settings, server):
    tea, toys = (
        changed(settings, kafka_brokers=server.brokers, namespace=f"{settings.namespace}-{name}")
        for name in ("tea", "toys")
    )
    with running(tea) as one, running(toys) as other:
        one.sell(["ab"], "tea")
        other.sell(["xy"], "toy")
        one.remine()
        other.remine()
    assert (list(stored_baskets(tea)), list(stored_baskets(toys))) == (["tea0"], ["toy0"])


@pytest.mark.parametrize("stored", [("id", "cart-events:its-id"), ("routed:cart-events", 4)])
def test_a_shop_on_the_once_shared_topic_must_choose(settings, server, store, stored, monkeypatch):
    monkeypatch.setattr(wiring, "start_logging", lambda *_: None)
    store.call("HSET", store.keys.log_state, *stored)
    upgraded = changed(settings, kafka_brokers=server.brokers)
    step = "Set BOUGHTWITH_KAFKA_TOPIC=cart-events to go on"
    with pytest.raises(SettingsError, match=step):
        wiring.run_role("api", upgraded)
    with running(upgraded, workers=()) as started_without_redis:
        answer = started_without_redis.http.post("/v1/events", json=sale("o", "a"), headers=INGEST)
        assert step in answer.text
    with running(upgraded, workers=(), kafka_topic="cart-events") as chosen:
        chosen.sell(["ab"])
