"""A company's orders give the rules of an import in every format, with the mapper killed.

Set ORDERS_FILE to a file's path to use its orders.
"""

import os
import signal
from contextlib import closing

import pytest
from kafka import KafkaProducer

from boughtwith.miner.files import read_orders
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_topics import read_topic
from tests.e2e.imported import after_import
from tests.serializers import FORMATS, MAPPING, order, serialized
from tests.servers.kafka import create_topic
from tests.servers.registry import Registry
from tests.service.running import changed
from tests.stored import stored_rules
from tests.waiting import eventually


@pytest.mark.parametrize("orders_file", [os.environ.get("ORDERS_FILE", "generated")], indirect=True)
def test_each_format_gives_the_rules_of_an_import(orders_file, tmp_path, settings, kafka_brokers):
    user = after_import(orders_file, tmp_path, settings)
    expected = stored_rules(settings, weights=True)
    orders = [
        order(number, items, round(time.timestamp() * 1000))
        for number, time, items in read_orders([orders_file]).to_polars().iter_rows()
    ]
    orders.append(order("unpaid", ["decoy", "p1"], status="pending"))

    for name in FORMATS:
        mapped = changed(settings, namespace=f"{settings.namespace}-{name}")
        topic = f"{mapped.namespace}.orders"
        create_topic(kafka_brokers, topic, partitions=3)
        (mapping := tmp_path / f"{name}.toml").write_text(MAPPING.format(topic=topic))
        with (
            Registry() as registry,
            user.up(
                BOUGHTWITH_NAMESPACE=mapped.namespace,
                BOUGHTWITH_KAFKA_BROKERS=kafka_brokers,
                BOUGHTWITH_KAFKA_MAPPING=str(mapping),
                BOUGHTWITH_SCHEMA_REGISTRY_URL=registry.url,
            ) as up,
        ):
            send_and_kill(
                serialized(orders, name, registry.url, topic), topic, kafka_brokers, up, mapped
            )
            user.run("remine")
            [status] = user.json("status")["topics"]
            assert f"{topic}: reading, {len(orders) - 1:,} mapped" in user.run("status")
        assert (status["passed_over"], status["rejected"], status["lag"]) == (1, 0, 0), name
        assert stored_rules(mapped, weights=True) == expected, name


def send_and_kill(records, topic, brokers, up, settings):
    """The kill comes while records are arriving, after the mapper has stored some offsets."""
    with closing(KafkaProducer(bootstrap_servers=brokers)) as producer:
        for number, (key, value) in enumerate(records):
            producer.send(topic, value, key)
            if number == len(records) // 3:
                with closing(Store(settings)) as store:
                    eventually(
                        lambda: any(p.mapped for p in read_topic(store, topic).progress.values())
                    )
                mapper = up.child("run mapper")
            elif number == 2 * len(records) // 3:
                os.kill(mapper, signal.SIGKILL)
