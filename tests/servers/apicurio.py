"""A real schema registry: Apicurio Registry, in memory."""

import subprocess
from pathlib import Path

from boughtwith.service.programs import find_java
from tests.servers.kafka import QUICK_START, find_jars
from tests.servers.process import HOST, Server

POM = Path(__file__).with_name("apicurio.xml")


class ApicurioServer(Server):
    """`url` is that of its Confluent-compatible API. A kill loses its schemas."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"http://{HOST}:{self.port}/apis/ccompat/v6"
        self.own_url = f"http://{HOST}:{self.port}/apis/registry/v2"

    def command(self) -> list[str | Path]:
        [archive] = find_jars(POM).glob("*.tar.gz")
        subprocess.run(["tar", "xzf", archive], cwd=self.folder, check=True)
        [runner] = self.folder.glob("*-runner.jar")
        address = [f"-Dquarkus.http.host={HOST}", f"-Dquarkus.http.port={self.port}"]
        return [find_java(), *QUICK_START, *address, "-jar", runner]

    def is_ready(self, output: str) -> bool:
        return "Listening on" in output
