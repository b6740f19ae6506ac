"""End the children of an `up` that was killed before it could stop them.

Each child inherits the lock on a file that holds its process id, so an id is only ever signalled
while it is still that child's. Run as a program, this waits for `up` to end and then cleans up.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from boughtwith.service.up.locks import hold, read_if_held

STOP_ORDER = ("api", "mapper", "consumer", "miner", "redis")
DRAIN_SECONDS = 15
"""How long a child has between SIGTERM and SIGKILL."""
PYTHON_MODULE = (sys.executable, "-P", "-m")  # -P: never import from the current folder


@contextmanager
def watched(pid_files: Path) -> Iterator[None]:
    """End whatever the last run left, and have a watchdog do the same after this one."""
    pid_files.mkdir(exist_ok=True)
    with hold(
        pid_files / "watchdog",
        refusal=f"The last run's processes have not ended. Their ids are in {pid_files}",
        wait_seconds=DRAIN_SECONDS * (len(STOP_ORDER) + 1),
    ) as lock:
        end_leftovers(pid_files)
        with subprocess.Popen(
            [*PYTHON_MODULE, __name__, pid_files],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            process_group=0,
        ):
            yield


def end_leftovers(pid_files: Path) -> None:
    for name in STOP_ORDER:
        if pid := read_if_held(pid_files / name):
            signal_group(int(pid), signal.SIGTERM)
            deadline = time.monotonic() + DRAIN_SECONDS
            while read_if_held(pid_files / name) and time.monotonic() < deadline:
                time.sleep(0.05)
            signal_group(int(pid), signal.SIGKILL)


def signal_group(leader: int, number: signal.Signals) -> None:
    """Signal a child and the processes that it started, if any are left."""
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
        os.killpg(leader, number)


if __name__ == "__main__":
    sys.stdin.read()  # returns when `up` ends, in whatever way
    end_leftovers(Path(sys.argv[1]))
