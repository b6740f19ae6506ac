"""A real HDFS: Hadoop's NameNode and one DataNode, run from their jars."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from boughtwith.service.programs import find_java
from tests.servers.kafka import QUICK_START, find_jars
from tests.servers.process import HOST, Server, free_port

POM = Path(__file__).with_name("hdfs.xml")
_ADDRESSES = "namenode.http-address", "datanode.address", "datanode.http.address"


class _Node(Server):
    def __init__(self, folder: Path, main: str, ready: str, url: str) -> None:
        super().__init__(folder)
        self._main, self._ready, self._url = main, ready, url

    def command(self) -> list[str | Path]:
        config = {
            "fs.defaultFS": self._url,
            "hadoop.tmp.dir": self.folder,
            "dfs.replication": 1,
            "dfs.blocksize": 2**22,
            "dfs.datanode.hostname": HOST,
            **{f"dfs.{name}": f"{HOST}:0" for name in (*_ADDRESSES, "datanode.ipc.address")},
        }
        java = [find_java(), *QUICK_START, "-cp", find_jars(POM) / "*"]
        main = f"org.apache.hadoop.hdfs.server.{self._main}"
        return [*java, main, *(f"-D{name}={value}" for name, value in config.items())]

    def is_ready(self, output: str) -> bool:
        return self._ready in output


@contextmanager
def hdfs_cluster(folder: Path) -> Iterator[str]:
    """Gives its URL. The user who runs the tests is its superuser."""
    url = f"hdfs://{HOST}:{free_port()}"
    names = _Node(folder / "names", "namenode.NameNode", "RPC up at", url)
    subprocess.run([*names.command(), "-format"], check=True, capture_output=True)
    with names, _Node(folder / "data", "datanode.DataNode", "Successfully sent block report", url):
        yield url
