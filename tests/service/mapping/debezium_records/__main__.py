import gzip
import json
import tempfile
from pathlib import Path

from tests.servers.kafka import KafkaServer
from tests.service.mapping.debezium_records import SAVED, capture

with tempfile.TemporaryDirectory() as folder, KafkaServer(Path(folder, "kafka")) as kafka:
    records = capture(Path(folder, "connect"), kafka.brokers)
SAVED.write_bytes(gzip.compress(json.dumps(records).encode(), mtime=0))
