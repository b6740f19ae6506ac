"""The mapper between a company's topics and the rest of the service, on real servers."""

import json
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from boughtwith.service import wiring
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import FencedError, UnavailableError
from boughtwith.service.domain.progress import MappedProgress
from boughtwith.service.event_log.kafka import fetches
from boughtwith.service.mapper import waiting
from boughtwith.service.status.heartbeat import Heartbeat
from boughtwith.service.store.catalog import read_entry
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_topics import OwnedOffsets, note_ends
from tests.serializers import MAPPING, order, serialized
from tests.servers.kafka import create_topic
from tests.servers.registry import Registry
from tests.service.pipeline import sale
from tests.service.running import ADMIN, in_thread, running
from tests.stored import stored_baskets
from tests.waiting import eventually

CARTS = """
[[source]]
topic = "{topic}"
type = "item_added"
where = "did == 'add'"
cart_id = "cart"
item = "sku"

[[source]]
topic = "{topic}"
type = "item_removed"
where = "did == 'remove'"
cart_id = "cart"
item = "sku"
quantity = "`1`"

[[source]]
topic = "{topic}"
type = "checkout"
where = "did == 'pay'"
cart_id = "cart"
"""
PRODUCTS = """
[[source]]
topic = "{topic}.products"
type = "catalog"
item = "sku"
name = "title"
"""


class Company:
    def __init__(self, settings, folder):
        self.settings, self.topic = settings, f"{settings.namespace}.theirs"
        self.brokers, self.mapping = settings.kafka_brokers, folder / "mapping.toml"

    def create(self, partitions=1, suffix=""):
        create_topic(self.brokers, self.topic + suffix, partitions)

    def send(self, *records, suffix="", **options):
        with closing(KafkaProducer(bootstrap_servers=self.brokers)) as producer:
            for one in records:
                value = json.dumps(one).encode() if isinstance(one, dict) else one
                producer.send(self.topic + suffix, value, **options)

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.brokers)

    @contextmanager
    def served(self, mapping=MAPPING, mappers=1, **changes):
        self.mapping.write_text(mapping.format(topic=self.topic))
        workers = (wiring.consume, wiring.remine, *[wiring.map_topics] * mappers)
        with running(self.settings, workers, kafka_mapping=self.mapping, **changes) as service:
            yield service


@pytest.fixture
def company(kafka_settings, tmp_path):
    return Company(kafka_settings, tmp_path)


def baskets(service):
    service.remine()
    return {name: "".join(items) for name, items in stored_baskets(service.settings).items()}


def topic_of(service):
    return service.status()["topics"][0]


def notices(service):
    return {notice["code"]: notice["message"] for notice in service.status()["notices"]}


def test_records_are_counted_and_no_content_reaches_our_log_or_a_dead_letter(company):
    company.create()
    bought = order("o1", "ab") | {"buyer": "ada@example.com"}
    broken = order("o3", "") | {"buyer": "ada@example.com"}
    company.send(bought, order("o2", "cd", status="pending"), b"ada@example.com", broken)
    company.send(None, key=b"o1")
    mapping = MAPPING + 'customer_id = "buyer"'
    with company.served(mapping, customer_secret="s" * 16) as service:
        assert baskets(service) == {"o1": "ab"}
        status, letters = service.status(), service.admin("GET", "dead-letters")
        metrics = service.http.get("/metrics", headers=ADMIN).text
        eventually(lambda: service.status()["customers"]["known"] == 1)
    counts = {"mapped": 1, "passed_over": 2, "rejected": 2, "lag": 0, "state": "reading"}
    assert counts.items() <= status["topics"][0].items()
    assert status["events"]["rejected"] == 2
    assert f'records_total{{outcome="passed_over",topic="{company.topic}"}} 2.0' in metrics
    places = [(one["topic"], one["partition"], one["offset"], one["reason"]) for one in letters]
    assert places == [(company.topic, 0, offset, "unmappable") for offset in (3, 2)]
    assert "items" in letters[0]["detail"]
    [logged] = logged_values(company.settings, 1)
    assert b"customer_digest" in logged
    assert "ada@" not in f"{letters}{status}{logged}"


def test_an_oversized_batch_is_refused_on_either_topic_and_reading_goes_on(company, monkeypatch):
    monkeypatch.setattr(limits, "KAFKA_BATCH_BYTES", 100_000)
    monkeypatch.setattr(fetches, "POLL_BYTES", 100_000)
    company.create()
    create_topic(company.brokers, ours := company.settings.kafka_topic, 1)
    with closing(KafkaProducer(bootstrap_servers=company.brokers, compression_type="zstd")) as out:
        for topic, sound in [(company.topic, order("o1", "ab")), (ours, sale("o2", "cd"))]:
            for value in (bytes(200_000), bytes(200_000), json.dumps(sound).encode()):
                out.send(topic, value).get()
    with company.served() as service:
        assert baskets(service) == {"o1": "ab", "o2": "cd"}
        assert service.status()["events"]["rejected"] == 4
        letters = service.admin("GET", "dead-letters")
    assert [(one["reason"], "batch.size" in one["detail"]) for one in letters] == [
        ("over_limit", True)
    ] * 4


def test_a_truncated_table_loses_its_own_products_but_for_those_that_are_reloaded(company, store):
    def send(op, partition, at, sku=None, table="products"):
        row = sku and {"sku": sku, "title": sku}
        change = {"op": op, "before": None, "after": row, "source": {"table": table}}
        company.send(change, suffix=".products", partition=partition, timestamp_ms=now_ms + at)

    now_ms = int(time.time() * 1000)
    company.create(2, ".products")
    for sku, partition in [("tea", 0), ("jam", 0), ("pot", 1), ("cup", 1)]:
        send("r", partition, 0, sku)
    send("r", 0, 0, "map", table="books")
    send("r", 1, 0, "hat", table="clothes")
    send("t", 1, 5)
    send("c", 0, 5, "tea")
    send("c", 1, 5, "cup")
    send("t", 1, 9, table="clothes")
    with company.served(PRODUCTS) as service:
        eventually(lambda: topic_of(service)["mapped"] == 10, 30)
    skus = "tea", "jam", "pot", "cup", "map", "hat"
    assert [sku for sku in skus if read_entry(store, sku).unlisted] == ["jam", "pot", "hat"]


def logged_values(settings, count):
    values = []
    options = {"bootstrap_servers": settings.kafka_brokers, "auto_offset_reset": "earliest"}
    with closing(KafkaConsumer(settings.kafka_topic, **options)) as consumer:
        while len(values) < count:
            values += [one.value for some in consumer.poll(1_000).values() for one in some]
    return values


def test_a_topic_may_come_late_grow_and_be_recreated_while_we_own_no_topic(company):
    with company.served(MAPPING + PRODUCTS, event_log="redis") as service:
        eventually(lambda: "does not exist" in notices(service).get("topic_paused", ""))
        assert baskets(service) == {}
        with company.admin() as admin:
            assert not [name for name in admin.list_topics() if company.settings.namespace in name]
            company.create()  # The other topic stays missing.
            company.send(order("o1", "ab"))
            assert baskets(service) == {"o1": "ab"}
            admin.create_partitions({company.topic: 2})
            eventually(lambda: topic_of(service)["partitions"] == 2)
            company.send(order("o2", "bc"), partition=1)
            assert baskets(service) == {"o1": "ab", "o2": "bc"}
            admin.delete_topics([company.topic])
            eventually(lambda: company.topic not in admin.list_topics())
        company.create()
        company.send(order("o3", "cd"), order("o4", "de"))
        assert baskets(service).keys() == {"o1", "o2", "o3", "o4"}
        [letter] = service.admin("GET", "dead-letters")
        assert (letter["reason"], letter["topic"]) == ("missed", company.topic)
        assert [one["state"] for one in service.status()["topics"]] == ["reading", "paused"]


def test_cart_events_count_once_through_a_failed_write_and_an_emptied_redis(company, monkeypatch):
    write, failures = OwnedOffsets.write, [UnavailableError("Redis: away")]

    def failing_once(offsets, progress, letters):
        if progress.mapped and failures:
            raise failures.pop()
        write(offsets, progress, letters)

    monkeypatch.setattr(OwnedOffsets, "write", failing_once)
    company.create()
    steps = [("add", "a"), ("add", "a"), ("remove", "a"), ("add", "b"), ("remove", "b")]
    steps += [("remove", "c"), ("add", "c"), ("pay", None), ("add", "d"), ("pay", None)]
    records = [{"did": did, "cart": "c1", "sku": sku} for did, sku in steps]
    company.send(*records, timestamp_ms=int(time.time() * 1000))  # All in one millisecond.
    for copies in (2, 3):
        with company.served(CARTS) as service:
            service.remine()
            status = service.status()
            assert status["events"]["accepted"] == copies * len(steps)
            assert (status["baskets"], status["items"], status["carts"]["open"]) == (2, 3, 0)
        for key in service.store.call("KEYS", f"{company.settings.namespace}:*"):
            service.store.call("DEL", key)
        service.store.close()


def test_two_copies_share_the_partitions_and_read_only_what_was_committed(company):
    company.create(partitions=4)
    options = {"bootstrap_servers": company.brokers, "transactional_id": company.topic}
    with company.served(mappers=0) as service, ExitStack() as stack:
        for heartbeat in (copies := [Heartbeat(), Heartbeat()]):
            mapper = partial(wiring.map_topics, heartbeat=heartbeat)
            stack.enter_context(in_thread(mapper, service.settings))
        eventually(lambda: all(copy.active for copy in copies))
        producer = stack.enter_context(closing(KafkaProducer(**options)))
        producer.init_transactions()
        endings = {"a": producer.abort_transaction, "b": producer.commit_transaction, "c": bool}
        for name, end in endings.items():
            producer.begin_transaction()
            for number in range(4):
                value = json.dumps(order(f"{name}{number}", "xy")).encode()
                producer.send(company.topic, value, partition=number)
            producer.flush()
            end()
        assert baskets(service).keys() == {"b0", "b1", "b2", "b3"}
        producer.commit_transaction()
        assert len(baskets(service)) == 8
        assert {"mapped": 8, "missed": 0}.items() <= topic_of(service).items()


def test_a_registry_that_is_away_pauses_reading_and_a_waiting_re_mine_says_so(company, monkeypatch):
    company.create()
    with Registry() as registry:
        [(_, value)] = serialized([order("o1", "ab")], "avro", registry.url, company.topic)
        company.send(value)
        registry.status = 503
        with company.served(schema_registry_url=registry.url) as service:
            assert "registry" in eventually(lambda: notices(service).get("topic_paused"))
            assert {"lag": 1, "rejected": 0}.items() <= topic_of(service).items()
            with monkeypatch.context() as patch:
                patch.setattr(waiting, "_PATIENCE_SECONDS", 0)
                assert "registry" in service.admin("POST", "remine?wait=true", 503)["detail"]
            registry.status = None
            assert baskets(service) == {"o1": "ab"}
            eventually(lambda: "topic_paused" not in notices(service))


def test_a_wrong_mapping_shows_and_reading_again_replaces_what_it_gave(company):
    company.create()
    company.create(suffix=".products")
    company.send(order("o1", "ab") | {"tags": list("xyz")})
    company.send({"sku": "a", "title": "Apple"}, suffix=".products")
    wrong = MAPPING.replace("lines[].sku", "tags") + PRODUCTS + 'where = "is_listed"'
    with company.served(wrong, mappers=0) as service, ExitStack() as mapper:
        assert company.topic in notices(service)["no_mapper"]
        mapper.enter_context(in_thread(wiring.map_topics, service.settings))
        assert baskets(service) == {"o1": "xyz"}
        assert f"{company.topic}.products: 1 were" in notices(service)["topic_unmatched"]
        mapper.close()
        company.mapping.write_text((MAPPING + PRODUCTS).format(topic=company.topic))
        mapper.enter_context(in_thread(wiring.map_topics, service.settings))
        assert baskets(service) == {"o1": "xyz"}
        for name, status in [
            ("other", 404),
            (company.topic, 204),
            (f"{company.topic}.products", 204),
        ]:
            answer = service.http.post(f"/v1/admin/topics/{name}/reread", headers=ADMIN)
            assert answer.status_code == status
        assert baskets(service) == {"o1": "ab"}
        assert read_entry(service.store, "a").name == "Apple"
        assert not notices(service).keys() & {"topic_unmatched", "no_mapper"}


def test_a_mapper_that_lost_its_partition_stores_nothing(settings):
    with closing(Store(settings)) as store:
        first, second = OwnedOffsets(store, "orders", 0), OwnedOffsets(store, "orders", 0)
        second.write(MappedProgress(next_offset=7), [])
        with pytest.raises(FencedError):
            first.write(MappedProgress(next_offset=3), [])
        assert OwnedOffsets(store, "orders", 0).progress.next_offset == 7


def test_the_first_scheduled_rules_wait_for_a_topics_backlog(company):
    with company.served(mappers=0, remine_interval=0.05) as service:
        note_ends(service.store, company.topic, "id", {0: 5})
        service.sell(["ab"] * 5)
        eventually(lambda: service.status()["events"]["accepted"] == 5)
        time.sleep(0.5)  # Ten scheduled runs would have come.
        assert service.status()["version"] is None
        OwnedOffsets(service.store, company.topic, 0).write(MappedProgress("id", 5), [])
        eventually(lambda: service.status()["baskets"] == 5)
