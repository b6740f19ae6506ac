"""A native PostgreSQL with logical decoding."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from boughtwith.service.programs import find_program
from tests.servers.process import HOST, Server

_CONFIG = {"wal_level": "logical", "fsync": "off", "unix_socket_directories": ""}


class PostgresServer(Server):
    """Its user and database are both `postgres`, with no password."""

    def __init__(self) -> None:
        # PostgreSQL refuses to run as root, and no other user can enter pytest's folders.
        super().__init__(Path(tempfile.mkdtemp(prefix="postgres-")))
        if os.geteuid() == 0:
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        self._programs = find_program("postgres", "postgresql").resolve().parent

    def command(self) -> list[str | Path]:
        if not (data := self.folder / "data").exists():
            options = ["--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync"]
            self._run("initdb", *options, str(data))
        config = [f"--{name}={value}" for name, value in _CONFIG.items()]
        return [self._programs / "postgres", "-D", data, "-h", HOST, f"-p{self.port}", *config]

    def is_ready(self, output: str) -> bool:
        return "ready to accept connections" in output

    def execute(self, sql: str) -> str:
        """Each statement is a transaction of its own, unless it is inside BEGIN and COMMIT."""
        address = f"postgresql://postgres@{HOST}:{self.port}"
        return self._run("psql", "-qAtX", "--set=ON_ERROR_STOP=1", address, text=sql).strip()

    def kill(self) -> None:
        """SIGKILL would leave its other processes and its shared memory behind."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder)

    def _run(self, program: str, *arguments: str, text: str = "") -> str:
        command = [str(self._programs / program), *arguments]
        done = subprocess.run(
            command, input=text, cwd=self.folder, user=self.user, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stderr}")
        return done.stdout
