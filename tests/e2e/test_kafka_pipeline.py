"""The same orders give the same rules, imported or sent to Kafka as the carts that made them."""

import json
from contextlib import ExitStack, closing

from kafka import KafkaProducer

from boughtwith.miner.files import read_orders
from boughtwith.service.store.connection import Store
from boughtwith.service.store.partitions import read_progress
from tests.e2e.processes import User
from tests.servers.kafka import create_topic
from tests.service.running import changed
from tests.stored import stored_rules
from tests.waiting import eventually


def cart_events(path):
    """In time order. Each shopper also picks up something that they then put back."""
    events = []
    for order, time, items in read_orders([path]).to_polars().iter_rows():
        cart, at = f"cart-{order}", time.timestamp()
        changes = [("item_added", item) for item in ["decoy", *items]] + [("item_removed", "decoy")]
        for step, (kind, item) in enumerate(changes, -len(changes)):
            events.append({"type": kind, "cart_id": cart, "item": item, "time": at + step})
        events.append({"type": "checkout", "cart_id": cart, "order_id": order, "time": at})
    return sorted(events, key=lambda event: event["time"])


def test_two_consumers_of_four_partitions_give_the_rules_of_an_import(
    orders_file, tmp_path, settings, kafka_settings
):
    user = User(
        tmp_path / "home",
        BOUGHTWITH_REDIS_URL=settings.redis_url.get_secret_value(),
        BOUGHTWITH_REMINE_INTERVAL="3600",  # So that both tune their recipe on all the orders.
    )
    imported = changed(settings, namespace=f"{settings.namespace}-imported")
    with user.up(BOUGHTWITH_NAMESPACE=imported.namespace):
        user.run("import", orders_file)
        user.run("remine")
        expected = user.json("status")

    brokers, topic = kafka_settings.kafka_brokers, kafka_settings.kafka_topic
    create_topic(brokers, topic, partitions=4)
    variables = {
        "BOUGHTWITH_NAMESPACE": settings.namespace,
        "BOUGHTWITH_KAFKA_BROKERS": brokers,
        "BOUGHTWITH_KAFKA_TOPIC": topic,
    }
    events = cart_events(orders_file)
    with ExitStack() as stack:
        up = stack.enter_context(user.up(**variables))
        eventually(lambda: "Reading partition 3" in up.output)
        second = stack.enter_context(user.role("consumer", **variables))
        eventually(lambda: second.output.count("Reading partition") == 2)
        with closing(KafkaProducer(bootstrap_servers=brokers, linger_ms=20)) as producer:
            for event in events:
                producer.send(topic, json.dumps(event).encode(), event["cart_id"].encode())
        user.run("remine")
        status = user.json("status")

    assert {name: count for name, count in status["events"].items() if count != 0} == {
        "accepted": len(events)
    }
    with closing(Store(settings)) as store:
        assert sum(progress.accepted > 0 for progress in read_progress(store).values()) == 4
    assert (status["baskets"], status["rules"]) == (expected["baskets"], expected["rules"])
    assert status["rules"] > 500
    assert stored_rules(settings, weights=True) == stored_rules(imported, weights=True)
