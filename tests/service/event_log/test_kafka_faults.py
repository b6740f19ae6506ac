"""What can happen to a topic, from the API to the stored baskets."""

import json
import random
import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.errors import TopicAlreadyExistsError

from boughtwith.service import wiring
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.event_log import open_log
from boughtwith.service.event_log.kafka.log import KafkaLog
from boughtwith.service.store.partitions import read_progress, unread
from tests.servers.kafka import create_topic
from tests.servers.redis import RedisServer
from tests.servers.redis_groups import ask
from tests.service.pipeline import add, checkout, sale
from tests.service.running import INGEST, changed, in_thread, running
from tests.stored import stored_baskets, stored_rules
from tests.waiting import eventually

pytestmark = [
    pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning"),
    pytest.mark.usefixtures("_failed_sockets"),
]


@pytest.fixture
def admin(kafka_brokers):
    with KafkaAdminClient(bootstrap_servers=kafka_brokers) as admin:
        yield admin


def make_topic(settings, partitions):
    def created():
        try:
            create_topic(settings.kafka_brokers, settings.kafka_topic, partitions)
        except TopicAlreadyExistsError:  # It is still being deleted.
            return False
        return True

    eventually(created, seconds=20)


def orders(prefix, count):
    return {f"{prefix}{number}" for number in range(count)}


def losses(service):
    letters = service.admin("GET", "dead-letters")
    return {one["partition"]: one["detail"] for one in letters if one["reason"] == "missed"}


def test_a_smaller_recreated_topic_that_was_refilled_is_reported_and_read_whole(
    kafka_settings, admin, store
):
    make_topic(kafka_settings, 3)
    with running(kafka_settings, [wiring.remine]) as service:
        with in_thread(wiring.consume, service.settings):
            service.sell(["ab"] * 30, "read")
            service.remine()
        service.sell(["ab"] * 30, "lost")
        assert service.status()["events"]["lag"] == 30
        job = service.admin("POST", "remine", expect=202)
    admin.delete_topics([kafka_settings.kafka_topic])
    make_topic(kafka_settings, 2)
    with running(kafka_settings, [wiring.remine]) as service:
        service.sell(["ab"] * 200, "new")
        assert service.status()["events"]["lag"] == 200
        with in_thread(wiring.consume, service.settings):
            service.remine()
            eventually(lambda: len(losses(service)) == 3)
        assert service.status()["events"] == {
            "accepted": 230,
            "rejected": 0,
            "missed": 30,
            "rerouted": 0,
            "tombstones": 0,
            "lag": 0,
        }
        assert all("replaced" in detail for detail in losses(service).values())
        assert service.admin("GET", f"remine/{job['id']}")["state"] == "done"
    assert stored_baskets(kafka_settings).keys() == orders("read", 30) | orders("new", 200)


def test_a_topic_deleted_under_a_running_service_is_made_again_and_reported(kafka_settings, admin):
    with running(kafka_settings) as service:
        service.sell(["ab"] * 20, "old")
        service.remine()
        admin.delete_topics([kafka_settings.kafka_topic])
        eventually(lambda: len(losses(service)) == 4)
        assert "can't say whether anything was unread" in losses(service)[0]
        events = [sale(order, "ab") for order in orders("new", 100)]
        eventually(lambda: service.http.post("/v1/events", json=events, headers=INGEST).is_success)
        service.remine()
    assert stored_baskets(kafka_settings).keys() == orders("old", 20) | orders("new", 100)


def test_moving_between_logs_misses_nothing_and_keeps_open_carts(settings, kafka_settings, caplog):
    other_topic = changed(kafka_settings, kafka_topic=f"{kafka_settings.kafka_topic}-other")
    for topic in (kafka_settings, other_topic):
        make_topic(topic, 1)
    expected = set()
    for move, log in enumerate(
        [settings, kafka_settings, other_topic, changed(kafka_settings, event_log="redis")]
    ):
        with running(log) as service:
            service.send(add(move))
            service.sell(["ab"] * (10 + move), f"{move}-")
            service.send(*[checkout("o")] * (move == 3))
            service.remine()
            expected |= orders(f"{move}-", 10 + move)
            assert stored_baskets(log).keys() - {"o"} == expected
            assert (service.status()["events"]["missed"], losses(service)) == (0, {})
    assert stored_baskets(settings)["o"] == ["0", "1", "2", "3"]
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_what_was_left_in_a_topic_is_counted_though_no_status_saw_it(settings, kafka_settings):
    make_topic(kafka_settings, 1)
    with running(kafka_settings) as service:
        service.sell(["ab"] * 3, "read")
        service.remine()
    with KafkaProducer(bootstrap_servers=kafka_settings.kafka_brokers) as producer:
        for order in orders("left", 5):
            producer.send(kafka_settings.kafka_topic, json.dumps(sale(order, "ab")).encode())
    with running(changed(kafka_settings, event_log="redis")) as service:
        eventually(lambda: losses(service), 20)
        assert service.status()["events"]["missed"] == 5


def test_expired_offsets_are_reported_and_aborted_orders_are_not_read(kafka_settings, admin):
    make_topic(kafka_settings, 1)
    topic, brokers = kafka_settings.kafka_topic, kafka_settings.kafka_brokers
    with running(kafka_settings, [wiring.remine]) as service:
        service.sell(["ab"] * 7, "expired")
        service.sell(["ab"] * 3, "kept")
        admin.delete_records({TopicPartition(topic, 0): 7})
        with KafkaProducer(bootstrap_servers=brokers, transactional_id=topic) as producer:
            producer.init_transactions()
            for order, end in [
                ("committed", producer.commit_transaction),
                ("aborted", producer.abort_transaction),
            ]:
                producer.begin_transaction()
                producer.send(topic, json.dumps(sale(order, "ab")).encode()).get()
                end()
        with in_thread(wiring.consume, service.settings):
            service.remine()
            eventually(lambda: service.status()["events"]["lag"] == 0)
        assert service.status()["events"]["missed"] == 7
        assert losses(service) == {0: "the log had deleted 7 offsets before they were read"}
    assert stored_baskets(kafka_settings).keys() == orders("kept", 3) | {"committed"}


def test_carts_stay_whole_when_partitions_are_added(settings, kafka_settings, admin, store):
    def visits(step):
        carts = {f"c{number}": random.Random(number).sample("abcdefgh", 3) for number in range(90)}
        if step == 3:
            return [checkout(cart=cart, at=step) for cart in carts]
        return [add(items[step], step, cart) for cart, items in carts.items()]

    with running(changed(settings, namespace=f"{settings.namespace}-calm")) as calm:
        calm.send(*visits(0), *visits(1), *visits(2), *visits(3))
        calm.remine()
    make_topic(kafka_settings, 2)
    with running(kafka_settings) as service:
        service.send(*visits(0))
        service.remine()
        admin.create_partitions({kafka_settings.kafka_topic: 5})
        eventually(lambda: len(read_progress(store)) == 5)
        service.send(*visits(1))
        with running(kafka_settings, []) as started_later:
            started_later.send(*visits(2))
        service.send(*visits(3))
        service.remine()
        assert stored_baskets(kafka_settings) == stored_baskets(calm.settings)
        assert stored_rules(kafka_settings) == stored_rules(calm.settings)

        with running(kafka_settings, [], kafka_routed_partitions=5) as widened:
            widened.sell(["ab"] * 50, "wide")
        service.remine()
        assert all(partition.accepted for partition in read_progress(store).values())
        assert stored_baskets(kafka_settings).keys() == orders("c", 90) | orders("wide", 50)


def test_only_a_plain_producers_open_carts_are_rerouted_when_partitions_are_added(
    kafka_settings, admin, store
):
    old, new, topic = orders("old", 60), orders("new", 60), kafka_settings.kafka_topic
    order_ids = {cart: cart for cart in sorted(old | new)[::2]}

    def send(carts, items, checks_out=True):
        events = [add(item, cart=cart) for cart in carts for item in items]
        events += [checkout(order_ids.get(cart), cart=cart) for cart in carts if checks_out]
        with KafkaProducer(bootstrap_servers=kafka_settings.kafka_brokers) as producer:
            for event in events:
                producer.send(topic, json.dumps(event).encode(), event["cart_id"].encode())

    def rerouted_by(accepted):
        eventually(lambda: service.status()["events"]["accepted"] == accepted, 40)
        return service.status()["events"]["rerouted"]

    def is_noticed():
        return "partitions_added" in {notice["code"] for notice in service.status()["notices"]}

    make_topic(kafka_settings, 2)
    with running(kafka_settings) as service:
        send(old, "ab", checks_out=False)
        assert (rerouted_by(120), is_noticed()) == (0, False)
        admin.create_partitions({topic: 5})
        eventually(lambda: len(read_progress(store)) == 5, 40)
        send(new, "abc")  # These need no write, and are in the log once for a replay.
        assert (rerouted_by(360), is_noticed()) == (0, True)
        send(old, "c")
        assert rerouted_by(480)
        assert stored_baskets(kafka_settings) == {cart: list("abc") for cart in old | new}

        with running(kafka_settings, [], kafka_routed_partitions=5) as widened:
            widened.send(add("a", cart="wide"))
        assert not is_noticed()

    with running(kafka_settings, namespace=f"{kafka_settings.namespace}-replay") as replay:
        replay.remine()
    assert stored_baskets(replay.settings) == stored_baskets(kafka_settings)
    assert stored_rules(replay.settings)[0] == len(old | new)


def test_the_api_and_a_plain_producer_choose_the_same_partition(kafka_settings, store):
    with (
        closing(KafkaLog(kafka_settings, store)) as log,
        KafkaProducer(bootstrap_servers=kafka_settings.kafka_brokers) as producer,
    ):
        keys = [f"cart-{number}" for number in range(200)]
        log.append([(key, b"") for key in keys])
        ours = log.end_offsets()
        for key in keys:
            producer.send(kafka_settings.kafka_topic, b"", key.encode())
        producer.flush()
        assert log.end_offsets() == {partition: 2 * end for partition, end in ours.items()}


def test_routing_over_more_partitions_than_there_are_is_refused(kafka_settings, store):
    with (
        closing(open_log(changed(kafka_settings, kafka_routed_partitions=9), store)) as log,
        pytest.raises(UnavailableError, match=r"KAFKA_ROUTED_PARTITIONS is 9, .* has 4 partitions"),
    ):
        log.append([("key", b"")])


def test_bad_records_from_a_plain_producer_are_dead_letters_and_the_partition_goes_on(
    kafka_settings,
):
    make_topic(kafka_settings, 1)
    email, now = "jo@example.com", time.time()

    def event(**fields):
        good = {"type": "item_added", "cart_id": "c", "item": email, "email": email, "time": now}
        return json.dumps(good | fields).encode()

    bad = {
        b"": "unreadable",
        b"\xff\x00" + email.encode(): "unreadable",
        b"[" * 100_000: "unreadable",
        event()[:-9]: "unreadable",
        event(type=email): "unreadable",
        event(time=email): "unreadable",
        event(time=-1): "unreadable",
        event(time=1e300): "unreadable",
        event(quantity=float("nan")): "unreadable",
        event(cart_id=email * 50): "unreadable",
        event(type="cart_updated", items=[email] * (limits.BASKET_ITEMS + 1)): "unreadable",
        event(note=email * limits.EVENT_BYTES): "over_limit",  # It compresses to fit the broker.
        event(time="2999-01-01T00:00:00Z"): "future_time",
    }
    topic, options = kafka_settings.kafka_topic, {"max_request_size": 2**25}
    with KafkaProducer(
        bootstrap_servers=kafka_settings.kafka_brokers, compression_type="gzip", **options
    ) as producer:
        for value in (event(item="a"), *bad):
            producer.send(topic, value, email.encode()).get()
        # Nor may the record's own timestamp, however wrong, move a clock.
        producer.send(topic, event(item="b"), email.encode(), timestamp_ms=1).get()
        producer.send(topic, event(type="checkout", order_id="o"), email.encode()).get()
    with running(kafka_settings) as service:
        service.remine()
        letters = service.admin("GET", "dead-letters")
        assert service.status()["events"]["rejected"] == len(bad)
    assert {one["offset"]: one["reason"] for one in letters} == dict(enumerate(bad.values(), 1))
    assert "example.com" not in json.dumps(letters)
    assert stored_baskets(kafka_settings) == {"o": ["a", "b"]}


def test_a_stream_backlog_that_has_filled_redis_drains(settings, tmp_path):
    with (
        RedisServer(tmp_path) as redis,
        running(settings, [], redis_url=redis.url) as service,
    ):
        ask(redis, "CONFIG", "SET", "maxmemory", "6mb")

        def accepts(prefix):
            events = [sale(order, ["a" * 200, "b" * 200]) for order in orders(prefix, 500)]
            return service.http.post("/v1/events", json=events, headers=INGEST).is_success

        sent = next(number for number in range(100) if not accepts(f"{number}-"))
        ask(redis, "CONFIG", "SET", "maxmemory", "4mb")
        with in_thread(wiring.consume, service.settings):
            eventually(lambda: service.status()["events"]["lag"] == 0, seconds=30)
            assert len(stored_baskets(service.settings)) == 500 * sent > 0
            eventually(lambda: accepts("later"), seconds=30)


def test_a_full_stream_refuses_events_until_they_are_read(settings, store, monkeypatch):
    monkeypatch.setattr(limits, "BACKLOG_BYTES", 1_000)
    with running(settings, []) as service, closing(open_log(settings, store)) as log:
        service.sell(["ab"] * 50)
        refused = service.http.post("/v1/events", json=sale("later", "ab"), headers=INGEST)
        assert refused.status_code == 503
        assert "until the consumer catches up" in refused.text
        assert unread(read_progress(store), log.end_offsets()) == 50
        with in_thread(wiring.consume, settings):
            eventually(lambda: not store.call("XLEN", store.keys.log_entries))
        service.send(sale("later", "ab"))
