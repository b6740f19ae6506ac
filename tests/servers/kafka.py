"""A native Apache Kafka, run from its jars."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path

from kafka import KafkaAdminClient

from boughtwith.service.programs import cache_folder, find_java, find_program
from tests.servers.process import HOST, Server, free_port

POM = Path(__file__).with_name("pom.xml")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
QUICK_START = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
SINGLE_BROKER = {
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "auto.create.topics.enable": "false",
}


class KafkaServer(Server):
    """One process as broker and controller.

    `config` holds broker properties. `brokers` is the address of the plain listener. Each of
    `protocols`, such as "SASL_SSL", gets a further listener of that name in `addresses`.
    """

    def __init__(
        self,
        folder: Path,
        config: Mapping[str, object] | None = None,
        protocols: tuple[str, ...] = (),
    ) -> None:
        super().__init__(folder)
        self.brokers = f"{HOST}:{self.port}"
        self.addresses = {"PLAINTEXT": self.brokers} | {
            name: f"{HOST}:{free_port()}" for name in ("CONTROLLER", *protocols)
        }
        self.format_options: list[str] = []
        self.config = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": ",".join(f"{name}://{at}" for name, at in self.addresses.items()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in self.addresses
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "log.dirs": folder / "data",
            # After a kill, the broker can't register again until its old session has run out.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "log.cleaner.dedupe.buffer.size": 2**21,
            **SINGLE_BROKER,
            **(config or {}),
        }

    def command(self) -> list[str | Path]:
        file = self.folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in self.config.items()))
        java = [find_java(), *QUICK_START, "-cp", find_jars() / "*"]
        if not (self.folder / "data").exists():
            options = [f"--cluster-id={uuid.uuid4().hex[:22]}", *self.format_options]
            _run([*java, "kafka.tools.StorageTool", "format", "--config", file, *options])
        return [*java, "kafka.Kafka", file]

    def is_ready(self, output: str) -> bool:
        return "Kafka Server started" in output

    def set_quotas(self, client_id: str, **quotas: float) -> None:
        """With Kafka's own tool, since kafka-python has no call for it."""
        tool = [find_java(), *QUICK_START, "-cp", find_jars() / "*", "kafka.admin.ConfigCommand"]
        listed = ",".join(f"{name}={value}" for name, value in quotas.items())
        target = [f"--bootstrap-server={self.brokers}", f"--client={client_id}"]
        _run([*tool, *target, "--alter", f"--add-config={listed}"])


def create_topic(brokers: str, name: str, partitions: int) -> None:
    with KafkaAdminClient(bootstrap_servers=brokers) as admin:
        admin.create_topics({name: {"num_partitions": partitions}}, wait_for_metadata=True)


def find_jars(pom: Path = POM) -> Path:
    """The folder of jars that the file asks for, fetched once into the user's cache."""
    jars = cache_folder() / "kafka" / hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
    jars.parent.mkdir(parents=True, exist_ok=True)
    with (jars.parent / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            maven = find_program("mvn", "maven")
            print(f"Fetching the jars of {pom.name} into {jars}", file=sys.stderr)
            unfinished = jars.with_suffix(".part")
            shutil.rmtree(unfinished, ignore_errors=True)
            _run(
                [maven, "-B", "-q", "-f", pom, COPY_JARS, f"-DoutputDirectory={unfinished}"],
                PATH=f"{find_java().parent}{os.pathsep}{os.environ['PATH']}",
            )
            unfinished.rename(jars)
    return jars


def _run(command: list[str | Path], **variables: str) -> None:
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
