import json
import tomllib
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from typer.testing import CliRunner

from boughtwith.miner.errors import InputError
from boughtwith.service.cli import make_app
from tests.servers.kafka import create_topic
from tests.service.mapping.debezium_records import saved


def inspect(*arguments, **variables):
    command = ["inspect", *map(str, arguments)]
    return CliRunner().invoke(make_app("inspect"), command, env=variables, catch_exceptions=False)


@pytest.fixture
def fill(kafka_brokers, namespace):
    """Gives the address of a topic with these keys and values."""

    def send(records):
        create_topic(kafka_brokers, namespace, 2)
        with closing(KafkaProducer(bootstrap_servers=kafka_brokers)) as producer:
            for key, value in records:
                producer.send(namespace, key=key and key.encode(), value=value and value.encode())
        return f"kafka://{kafka_brokers}/{namespace}"

    return send


def test_the_output_is_a_mapping_and_kafka_is_as_it_was(fill, kafka_brokers, namespace, tmp_path):
    order = {"status": "paid", "customer_id": "ada", "lines": [{"sku": "tea"}]}
    records = [(str(n), json.dumps({"number": n, **order})) for n in range(1, 21)]
    address = fill([*records, ("1", None), ("2", "not JSON")])
    with closing(KafkaAdminClient(bootstrap_servers=kafka_brokers)) as admin:
        before = admin.list_groups()
        (path := tmp_path / "m.toml").write_text(text := inspect(address).stdout)
        assert "22 records: 20 checkout. Passed over: 1. Dead letters: 1." in text
        assert "ada" not in text
        path.write_text(text.replace("'paid'", "'sent'"))
        options = "--mapping", path, "--format", "json"
        tried = inspect(namespace, *options, BOUGHTWITH_KAFKA_BROKERS=kafka_brokers)
        assert json.loads(tried.stdout)["passed_over"] == 21
        with pytest.raises(InputError, match="has no topic"):
            inspect(f"{address}-misspelt")
        assert f"{namespace}-misspelt" not in admin.list_topics()
        assert [group for group in admin.list_groups() if group not in before] == []


@pytest.mark.parametrize(
    ("form", "table", "expected", "kind"),
    [
        ("schemas", "orders", {"order_id": "number", "items": "lines[].sku"}, "checkout"),
        ("bare", "order_lines", {"order_id": "order_id", "item": "sku"}, "checkout"),
        ("rewritten", "products", {"item": "sku", "name": "title"}, "catalog"),
        ("bare", "stock", {"item": "sku", "available": "on_hand > `0`"}, "catalog"),
    ],
)
def test_debeziums_tables_get_a_mapping(fill, form, table, expected, kind):
    address = fill((it.key, it.value) for it in saved() if (it.form, it.table) == (form, table))
    outcome = json.loads(inspect(address, "--format", "json").stdout)
    [source] = tomllib.loads(outcome["mapping"])["source"]
    assert expected.items() <= source.items()
    assert (outcome["counts"][kind] > 1, outcome["faults"]) == (True, {})


def test_a_table_of_orders_asks_for_its_lines(fill):
    change = {"op": "c", "after": {"id": 1, "number": "A1", "total": 3}}
    text = inspect(fill([('{"id": 1}', json.dumps(change))])).stdout
    assert (tomllib.loads(text)["source"][0]["order_id"], "their lines" in text) == ("id", True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["kafka://orders"], "set BOUGHTWITH_KAFKA_BROKERS"),
        (["kafka://orders", "--item-column", "sku"], "a topic goes with only"),
        (["orders.csv", "--mapping", "m.toml"], "--mapping goes with a topic"),
    ],
)
def test_a_wrong_call_says_what_to_write(arguments, cause):
    with pytest.raises(InputError, match=cause):
        inspect(*arguments)
