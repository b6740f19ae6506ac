"""Kafka Connect with Debezium's PostgreSQL connector, run from its jars."""

from collections.abc import Mapping
from pathlib import Path

from boughtwith.service.programs import find_java
from tests.servers.apicurio import ApicurioServer
from tests.servers.kafka import QUICK_START, find_jars
from tests.servers.postgres import PostgresServer
from tests.servers.process import HOST, Server

POM = Path(__file__).with_name("debezium.xml")
WITHOUT_SCHEMAS = {
    "key.converter": "org.apache.kafka.connect.json.JsonConverter",
    "value.converter": "org.apache.kafka.connect.json.JsonConverter",
    "key.converter.schemas.enable": "false",
    "value.converter.schemas.enable": "false",
}
FLATTENED = {
    "transforms": "flatten",
    "transforms.flatten.type": "io.debezium.transforms.ExtractNewRecordState",
}


def as_avro(registry: ApicurioServer) -> dict[str, str]:
    """Apicurio's converter, with Confluent's framing."""
    options = {
        "": "io.apicurio.registry.utils.converter.AvroConverter",
        ".apicurio.registry.url": registry.own_url,
        ".apicurio.registry.auto-register": "true",
        ".apicurio.registry.as-confluent": "true",
        ".apicurio.registry.use-id": "contentId",
        ".apicurio.registry.headers.enabled": "false",
    }
    return {"schema.name.adjustment.mode": "avro"} | {
        f"{side}.converter{name}": value
        for side in ("key", "value")
        for name, value in options.items()
    }


class DebeziumServer(Server):
    """`connectors` has each connector's properties, by the prefix of its topics.

    It is ready when all have taken their snapshots. Every start takes them again.
    """

    def __init__(
        self,
        folder: Path,
        brokers: str,
        database: PostgresServer,
        connectors: Mapping[str, Mapping[str, str]],
    ) -> None:
        super().__init__(folder)
        self._worker = {
            "bootstrap.servers": brokers,
            "listeners": f"http://{HOST}:{self.port}",
            "key.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "offset.storage.file.filename": folder / "offsets",
            "plugin.discovery": "service_load",
        }
        self._connectors = [
            {
                "name": prefix,
                "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
                "plugin.name": "pgoutput",
                "database.hostname": HOST,
                "database.port": database.port,
                "database.user": "postgres",
                "database.dbname": "postgres",
                "slot.name": f"slot_{number}",
                "publication.name": f"publication_{number}",
                "snapshot.mode": "always",
                "topic.prefix": prefix,
                "topic.creation.default.partitions": 3,
                "topic.creation.default.replication.factor": 1,
                **properties,
            }
            for number, (prefix, properties) in enumerate(connectors.items())
        ]

    def command(self) -> list[str | Path]:
        files = []
        for number, properties in enumerate([self._worker, *self._connectors]):
            files.append(file := self.folder / f"{number}.properties")
            file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        java = [find_java(), *QUICK_START, "-cp", find_jars(POM) / "*"]
        return [*java, "org.apache.kafka.connect.cli.ConnectStandalone", *files]

    def is_ready(self, output: str) -> bool:
        if "Task threw an uncaught" in output:
            raise RuntimeError(f"A connector failed:\n{output[-4000:]}")
        return output.count("Processing messages") >= len(self._connectors)
