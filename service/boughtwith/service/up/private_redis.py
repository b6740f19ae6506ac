"""A Redis that only the data folder's owner can reach, and that syncs before each reply."""

import os
import shutil
import signal
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.programs import find_redis
from boughtwith.service.up.append_only import repair
from boughtwith.service.up.child import Program
from boughtwith.service.up.outage import announce_outage

SOCKET_PATH_BYTES = 103  # macOS's limit; Linux allows 107
SOCKET_NAME = "socket"
ROOM_BYTES = 2**20
"""With less room on the disk, Redis would load all its data only to exit again."""
# Redis exits when it can't write or sync, rather than acknowledge what is not on the disk.
_WRITE_FAILURES = ("AOF write error", "Can't persist AOF", f"signal {signal.SIGXFSZ:d} ")


@dataclass(frozen=True, kw_only=True)
class PrivateRedis(Program):
    data: Path
    address: Path

    @property
    def url(self) -> str:
        return f"unix://{quote(str(self.address))}"

    def prepare(self, report: Callable[[str], None]) -> None:
        if shutil.disk_usage(self.data).free < ROOM_BYTES:
            raise BoughtwithError(self._disk_is_full)
        if repaired := repair(self.data):
            report(repaired)

    def explain(self, last_words: str) -> str:
        if not any(failure in last_words for failure in _WRITE_FAILURES):
            return last_words
        if shutil.disk_usage(self.data).free < ROOM_BYTES:
            return self._disk_is_full
        return (
            f"A write to {self.data} failed. The disk is full or failing, "
            "or a quota or file size limit has been reached."
        )

    def while_down(self, cause: str) -> AbstractContextManager[object]:
        return announce_outage(self.address, cause)

    @property
    def _disk_is_full(self) -> str:
        return f"The disk is full. Nothing can be stored in {self.data} until there is room."

    def is_ready(self) -> bool:
        """Not until it listens and has loaded its file."""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(1)
            connection.connect(str(self.address))
            connection.sendall(b"PING\r\n")
            return connection.recv(64).startswith(b"+PONG")
        return False


@contextmanager
def private_redis(data: Path) -> Iterator[PrivateRedis]:
    """Prepare a Redis that keeps its files in `data`. The caller runs it."""
    server = find_redis()
    data.mkdir(exist_ok=True)
    data.chmod(0o700)
    with ExitStack() as stack:
        address = data / SOCKET_NAME
        if len(os.fsencode(address)) > SOCKET_PATH_BYTES:
            short = tempfile.TemporaryDirectory(prefix="boughtwith-", dir="/tmp")
            address = Path(stack.enter_context(short), SOCKET_NAME)
        options = {
            "port": "0",
            "unixsocket": str(address),
            "unixsocketperm": "600",
            "dir": str(data),
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            # Redis would take a damaged length in the middle for the end, and cut the file there.
            "aof-load-truncated": "no",
            "auto-aof-rewrite-min-size": "8mb",  # A restart replays the file. The default is 64.
            "maxmemory-policy": "noeviction",
            "loglevel": "warning",
        }
        arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
        # Redis exits on a locale that the machine lacks, which ssh often brings along.
        environment = {**os.environ, "LC_ALL": "C"}
        command: list[str | Path] = [server, *arguments]
        yield PrivateRedis("redis", command, environment, chatty=True, data=data, address=address)
