"""Whole batches, handed to the producer."""

from contextlib import closing

from kafka import KafkaAdminClient

from boughtwith.service.event_log import open_log
from boughtwith.service.store.connection import Store


def test_a_batch_that_is_too_large_for_the_topic_is_split_and_arrives_in_order(kafka_settings):
    small = {"num_partitions": 1, "configs": {"max.message.bytes": "1000"}}
    with KafkaAdminClient(bootstrap_servers=kafka_settings.kafka_brokers) as admin:
        admin.create_topics({kafka_settings.kafka_topic: small}, wait_for_metadata=True)
    values = [str(7**number).encode() for number in range(120)]
    with closing(Store(kafka_settings)) as store, closing(open_log(kafka_settings, store)) as log:
        log.append([("cart", value) for value in values])
        assert log.end_offsets() == {0: len(values)}
        read = []
        with closing(log.reader(lambda _: None)) as reader:
            while len(read) < len(values):
                read += [record.value for batch in reader.poll() for record in batch.records]
    assert read == values
