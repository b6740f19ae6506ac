"""Tables in PostgreSQL give the rules of an import, through Debezium, with the mapper killed.

The records are Avro, and the registry is real. Set ORDERS_FILE to a file's path to use its orders.
"""

import csv
import io
import os
import signal
from contextlib import closing

import pytest

from boughtwith.miner.files import read_orders
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_topics import read_topic
from tests.e2e.imported import after_import
from tests.servers.apicurio import ApicurioServer
from tests.servers.debezium import DebeziumServer, as_avro
from tests.servers.postgres import PostgresServer
from tests.service.running import changed
from tests.stored import stored_rules
from tests.waiting import eventually

MAPPING = """
[[source]]
topic = "{prefix}.public.orders"
type = "checkout"
where = "status == 'paid'"
order_id = "id"
time = "placed"

[[source]]
topic = "{prefix}.public.lines"
type = "checkout"
order_id = "order_id"
item = "sku"
"""
TABLES = """
CREATE TABLE orders (id text PRIMARY KEY, placed timestamp NOT NULL, status text DEFAULT 'paid');
CREATE TABLE lines (id serial PRIMARY KEY, order_id text NOT NULL, sku text NOT NULL);
"""
# The snapshot finds mistakes of each kind, and the changes put them right.
MISTAKES = """
UPDATE orders SET status = 'pending' WHERE hashtext(id) % 10 = 0;
UPDATE lines SET sku = '!' || sku WHERE id % 50 = 0;
INSERT INTO lines (order_id, sku) SELECT id, 'decoy' FROM orders WHERE hashtext(id) % 7 = 0;
INSERT INTO orders SELECT n, max(placed) FROM orders, unnest('{gone,void}'::text[]) n GROUP BY n;
INSERT INTO lines (order_id, sku) VALUES ('gone', 'other'), ('void', 'other');
"""
CHANGES = """
UPDATE orders SET status = 'paid' WHERE status = 'pending';
UPDATE lines SET sku = substr(sku, 2) WHERE sku LIKE '!%';
DELETE FROM lines WHERE sku = 'decoy';
DELETE FROM orders WHERE id = 'gone';
UPDATE orders SET status = 'cancelled' WHERE id = 'void';
INSERT INTO lines (order_id, sku) VALUES ('void', 'late');
"""
COUNTS = """
SELECT count(*) + count(*) FILTER (WHERE status = 'pending') + 3 FROM orders;
SELECT count(*) + count(*) FILTER (WHERE sku LIKE '!%')
  + 2 * count(*) FILTER (WHERE sku = 'decoy') + 1 FROM lines;
"""
"""The records that each topic will hold. A delete is followed by a tombstone."""


@pytest.mark.parametrize("orders_file", [os.environ.get("ORDERS_FILE", "generated")], indirect=True)
def test_order_lines_give_the_rules_of_an_import(orders_file, tmp_path, settings, kafka_brokers):
    user = after_import(orders_file, tmp_path, settings)
    orders = read_orders([orders_file]).to_polars().rows()
    mapped = changed(settings, namespace=(prefix := f"{settings.namespace}-tables"))
    (mapping := tmp_path / "mapping.toml").write_text(MAPPING.format(prefix=prefix))

    with (
        PostgresServer() as database,
        ApicurioServer(tmp_path / "registry") as registry,
        closing(Store(mapped)) as store,
    ):

        def read(table):
            progress = read_topic(store, f"{prefix}.public.{table}").progress
            return sum(partition.next_offset or 0 for partition in progress.values())

        database.execute(
            TABLES
            + copy("orders (id, placed)", (order[:2] for order in orders))
            + copy("lines (order_id, sku)", ((it[0], item) for it in orders for item in it[2]))
            + MISTAKES
        )
        counts = list(map(int, database.execute(COUNTS).split()))
        connectors = {prefix: as_avro(registry)}
        with (
            DebeziumServer(tmp_path / "connect", kafka_brokers, database, connectors),
            user.up(
                BOUGHTWITH_NAMESPACE=mapped.namespace,
                BOUGHTWITH_KAFKA_BROKERS=kafka_brokers,
                BOUGHTWITH_KAFKA_MAPPING=str(mapping),
                BOUGHTWITH_SCHEMA_REGISTRY_URL=registry.url,
            ) as up,
        ):
            eventually(lambda: read("lines"))
            mapper = up.child("run mapper")
            database.execute(CHANGES)
            os.kill(mapper, signal.SIGKILL)
            eventually(lambda: read("lines") > counts[1] / 2)
            eventually(lambda: [read("orders"), read("lines")] == counts)
            user.run("remine")
            assert [topic["rejected"] for topic in user.json("status")["topics"]] == [0, 0]
    assert stored_rules(mapped, weights=True) == stored_rules(settings, weights=True)


def copy(table, rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return f"COPY {table} FROM STDIN CSV;\n{text.getvalue()}\\.\n"
