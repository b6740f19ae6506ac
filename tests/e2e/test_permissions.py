"""The whole flow, with each role signed in as itself and holding only its documented rights."""

import json
import re
from contextlib import ExitStack, closing, suppress

import httpx
import pytest
import redis
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from boughtwith.service.domain.errors import PermanentError
from boughtwith.service.event_log.kafka.topic import Topic
from boughtwith.service.settings import Settings, variable
from tests.e2e.processes import User
from tests.e2e.test_customers import ADA, SECRET, orders_of_regulars
from tests.permissions import ROLES, Right, kafka_rights, redis_rules
from tests.servers import redis_groups
from tests.servers.kafka import create_topic
from tests.servers.oauth import CLIENT_SECRET, TokenServer
from tests.servers.process import HOST, free_port
from tests.servers.redis import RedisServer
from tests.servers.secure_kafka import SecureKafkaServer
from tests.service.proof.shop import HOLDOUT, SHOWN, order
from tests.service.proof.test_whole_service import follow_a_sale
from tests.service.running import ADMIN, Service
from tests.waiting import eventually

DECISION = re.compile(
    r"User:(\S+) is (Allowed|Denied) operation = (\w+) .* resource = (\w+):LITERAL:(\S+)"
)
MAPPING = """
[[source]]
topic = "{topic}"
type = "checkout"
where = "number"
order_id = "number"
items = "lines[].sku"

[[source]]
topic = "{topic}"
type = "catalog"
where = "title"
item = "sku"
name = "title"
"""


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded-kafka")
    with TokenServer() as issuer, SecureKafkaServer(folder, issuer) as server:
        yield server


def as_granted(right, namespace):
    """With the names of this test's principals, topics and groups, and as the broker spells it."""
    names = {"OURS": namespace, "THEIRS": f"{namespace}-orders"}
    name = names.get(right.name, right.name.replace("NAMESPACE", namespace))
    operation = re.sub(r"\B(?=[A-Z])", "_", right.operation).upper()
    return Right(f"{namespace}-{right.role}", right.resource, name, operation)


def grant(kafka, rights):
    with KafkaAdminClient(bootstrap_servers=kafka.brokers) as admin:
        for principal, resource, name, operation in rights:
            match = ACLResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"]
            pattern = ResourcePattern(ResourceType[resource.upper()], name.rstrip("*"), match)
            acl = (
                f"User:{principal}",
                "*",
                ACLOperation[operation],
                ACLPermissionType.ALLOW,
                pattern,
            )
            assert not admin.create_acls([ACL(*acl)])["failed"]
        eventually(lambda: admin.describe_acls(ACLFilter(*acl))[0])


def decisions(kafka, namespace, verdict):
    """What the broker's authorizer has allowed or denied to this test's principals."""
    return {
        Right(principal, resource, re.sub(r"(?<=\.mapper\.).*", "*", name), operation)
        for principal, said, operation, resource, name in DECISION.findall(kafka.output.read_text())
        if said == verdict and principal.startswith(namespace)
    }


def add_redis_user(server, name, rules, namespace):
    filled = [rule.replace("NAMESPACE", namespace) for rule in rules]
    redis_groups.ask(server, "ACL", "SETUSER", name, "on", ">redis-password", *filled)


def redis_denials(server):
    with redis.Redis.from_url(server.url, decode_responses=True, protocol=2) as client:
        denied = {(entry["username"], entry["object"]) for entry in client.acl_log(128)}
    return {(user, command) for user, command in denied if command != "client|setinfo"}


def is_ready(http):
    with suppress(httpx.TransportError):
        return http.get("/readyz").is_success


def import_and_undo(user, shop):
    (user.home / "orders.csv").write_text(orders_of_regulars())
    (user.home / "mistake.csv").write_text("order,sku\nm1,tea\nm1,oops\nm2,tea\nm2,oops\n")
    (user.home / "products.csv").write_text("sku,name\ntea,Tea\ncup,Cup\n")
    user.run("import", "orders.csv")
    user.run("catalog", "products.csv")
    first = shop.remine()
    user.run("import", "mistake.csv")
    assert shop.remine() != first
    assert shop.status()["baskets"] == 802
    shop.admin("POST", "rollback", json={})
    user.run("import", "--undo", "last")
    shop.remine()
    assert shop.status()["baskets"] == 800
    assert shop.suggested("tea")[0] == "cup"


def change_and_undo(shop):
    shop.admin("PUT", "pins", params={"item": "tea", "pin": "jam"})
    eventually(lambda: shop.suggested("tea")[0] == "jam")
    change = shop.admin("GET", "changes", params={"item": "tea"})["changes"][0]
    shop.admin("POST", f"changes/{change['id']}/undo")
    eventually(lambda: shop.suggested("tea")[0] == "cup")


def earn(shop):
    assert "cup" in shop.suggested("tea", cart_id=SHOWN, headers={})
    shop.send(order())
    eventually(lambda: shop.admin("GET", "results")["totals"]["attributed_revenue"])


def forget(user, shop):
    def is_known():
        lines = shop.answer("tea", customer_id=ADA, limit=50)["recommendations"]
        return "history" in [line["source"] for line in lines]

    eventually(is_known)
    user.run("forget", ADA)
    eventually(lambda: not is_known())


def sell_in_a_transaction(kafka, topic):
    """It leaves a gap in the offsets, at which the consumer asks whether the topic is compacted."""
    event = {"type": "checkout", "order_id": "own", "items": ["bread", "jam"]}
    with closing(
        KafkaProducer(bootstrap_servers=kafka.brokers, transactional_id=topic)
    ) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(topic, json.dumps(event).encode(), b"own")
        producer.commit_transaction()


def map_a_topic(kafka, topic, shop):
    pairs = [{"number": f"n{n}", "lines": [{"sku": "pen"}, {"sku": "ink"}]} for n in range(30)]
    with closing(KafkaProducer(bootstrap_servers=kafka.brokers)) as producer:
        for record in [*pairs, {"sku": "ink", "title": "Ink"}, {"number": "no lines"}]:
            producer.send(topic, json.dumps(record).encode())
    shop.remine()
    assert shop.suggested("pen")[0] == "ink"
    assert shop.admin("GET", "catalog/ink")["name"] == "Ink"
    assert topic in json.dumps(shop.admin("GET", "dead-letters"))


@pytest.mark.parametrize("event_log", ["kafka", "redis"])
def test_the_documented_rights_are_enough_for_everything(kafka, namespace, tmp_path, event_log):
    theirs, port, has_topic = f"{namespace}-orders", free_port(), event_log == "kafka"
    rights = {
        as_granted(right, namespace)
        for right in kafka_rights()
        if has_topic or (right.name != "OURS" and right.role != "consumer")
    }
    grant(kafka, rights)
    for topic in [theirs, namespace] if has_topic else [theirs]:
        create_topic(kafka.brokers, topic, partitions=2)
    (tmp_path / "mapping.toml").write_text(MAPPING.format(topic=theirs))
    url = f"http://{HOST}:{port}"
    user = User(tmp_path, BOUGHTWITH_URL=url, BOUGHTWITH_ADMIN_TOKEN="admin-token")

    def signed_in(role, **more):
        given = kafka.oauth_settings(f"{namespace}-{role}") | more
        return {variable(name): str(value) for name, value in given.items()}

    with ExitStack() as stack:
        store, processes = stack.enter_context(RedisServer(tmp_path / "redis")), []
        for role in ROLES:
            add_redis_user(store, role, redis_rules(role), namespace)
            variables = signed_in(
                role,
                redis_url=f"redis://{role}:redis-password@{HOST}:{store.port}",
                namespace=namespace,
                event_log=event_log,
                kafka_topic=namespace,
                kafka_mapping="mapping.toml",
                port=port,
                ingest_token="ingest-token",
                customer_secret=SECRET,
                holdout=HOLDOUT,
                remine_interval=3_600,
            )
            processes.append(stack.enter_context(user.role(role, **variables)))
        http = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=120))
        eventually(lambda: is_ready(http))
        shop = Service(None, http, None)

        import_and_undo(user, shop)
        change_and_undo(shop)
        if has_topic:
            sell_in_a_transaction(kafka, namespace)
        earn(shop)
        forget(user, shop)
        map_a_topic(kafka, theirs, shop)
        assert "lines[].sku" in user.run("inspect", theirs, **signed_in("inspect"))
        assert shop.status()["health"] != "failing"
        assert http.get("/metrics", headers=ADMIN).is_success
        shop.admin("GET", "history")

        for process in processes:
            process.stop()
        assert not redis_denials(store)
    output = "".join(process.output for process in processes)
    assert not re.search("WARNING|ERROR|CRITICAL", output), output
    assert not [secret for secret in (CLIENT_SECRET, *kafka.issuer.issued) if secret in output]
    assert not decisions(kafka, namespace, "Denied")
    assert rights <= decisions(kafka, namespace, "Allowed")


def test_a_missing_right_is_denied_and_named(kafka, namespace, tmp_path):
    create_topic(kafka.brokers, namespace, partitions=1)
    given = kafka.oauth_settings(f"{namespace}-inspect")
    variables = {variable(name): value for name, value in given.items()}
    assert "we may not read it" in User(tmp_path).refusal("inspect", namespace, **variables)
    with (
        closing(Topic(Settings(**given), namespace)) as topic,
        pytest.raises(PermanentError, match="TopicAuthorizationFailed"),
    ):
        topic.describe()
    denied = Right(f"{namespace}-inspect", "Topic", namespace, "DESCRIBE")
    assert decisions(kafka, namespace, "Denied") == {denied}


def test_the_rules_for_a_redis_cluster_are_enough(settings, tmp_path):
    rules = {rule for role in ROLES for rule in redis_rules(role, on_cluster=True)}
    with redis_groups.cluster(tmp_path) as (url, nodes):
        for node in nodes:
            add_redis_user(node, "shop", rules, settings.namespace)
        follow_a_sale(settings, redis_url=url.replace("://", "://shop:redis-password@"))
        assert not any(map(redis_denials, nodes))
