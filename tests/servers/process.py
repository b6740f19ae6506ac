"""A server process on loopback that a test can kill and start again."""

import secrets
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
START_SECONDS = 180
_PORTS = range(11_000, 32_000)
"""Below those that outgoing connections get."""
_TURNS = count(secrets.randbelow(len(_PORTS)))


def free_port() -> int:
    """The system's own choice may come twice, or go to a connection before the server binds it."""
    for turn in islice(_TURNS, len(_PORTS)):
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, _PORTS[turn % len(_PORTS)]))
            return probe.getsockname()[1]
    raise RuntimeError("No port is free.")


class Server(ABC):
    """Runs inside a `with` block. Its data and port stay the same across `kill` and `start`."""

    user: str | None = None

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.output = folder / "output.log"

    @abstractmethod
    def command(self) -> list[str | Path]: ...

    @abstractmethod
    def is_ready(self, output: str) -> bool:
        """Whether the output since the latest start says that the server takes requests."""

    def start(self) -> None:
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        try:
            self._wait_until_ready()
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def pause(self) -> None:
        """Freeze the server. Its connections stay open, and nothing is answered."""
        self.process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready(output := self.output.read_text(errors="replace")):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{output[-4000:]}")
            time.sleep(0.02)
