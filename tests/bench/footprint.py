"""How long the first `up` after an install takes, and how much memory all of `up` holds."""

import compileall
import tempfile
import time
from pathlib import Path

import psutil

import boughtwith.miner
import boughtwith.service
from tests.bench import report
from tests.e2e.processes import User
from tests.shared_data import FOLDER

FIRST_START_SECONDS, MEMORY_MB = 8.5, 550
SETTLE_SECONDS = 6
"""A role gives freed memory back every five seconds."""
PROCESSES = ("run api", "run consumer", "run miner", "redis-server", "watchdog")


def first_start(user):
    started = time.perf_counter()
    with user.up("--demo") as up:
        assert up.suggestions("spaghetti")
        return time.perf_counter() - started


def time_and_memory(user, orders):
    """The seconds to the first suggestion, and then each process's proportional set size in MB."""
    started = time.perf_counter()
    with user.up() as up:
        user.run("import", orders)
        user.run("remine")
        assert up.suggestions("22423")
        seconds = time.perf_counter() - started
        time.sleep(SETTLE_SECONDS)
        supervisor = psutil.Process(up.process.pid)
        names = {up.child(name): name for name in PROCESSES} | {supervisor.pid: "up itself"}
        return seconds, {
            names.get(process.pid, process.pid): process.memory_full_info().pss / 2**20
            for process in (supervisor, *supervisor.children(recursive=True))
        }


def main(folder):
    def new_user(name, kernels):
        return User(folder / name, NUMBA_CACHE_DIR=str(folder / kernels))

    report.heading("The first start, and memory")
    for package in (boughtwith.miner, boughtwith.service):  # As pip does when it installs them.
        compileall.compile_dir(package.__path__[0], quiet=1)
    first = first_start(new_user("demo", "demo kernels"))
    report.figure("the first `up --demo`, to its first suggestion", f"{first:.1f} s")
    report.ratio(f"that ÷ {FIRST_START_SECONDS} s", first / FIRST_START_SECONDS, at_most=1)
    if not (orders := FOLDER / "online_retail.csv.gz").exists():
        report.figure("online_retail", "absent, so memory is not measured")
        return
    for run in ("the first", "a later"):
        seconds, held = time_and_memory(new_user(run, "kernels"), orders)
        total = sum(held.values())
        report.figure(f"{run} `up`, `import` of online_retail and `remine`", f"{seconds:.1f} s")
        for name, megabytes in {**held, "every process": total}.items():
            report.figure(f"    memory of {name}", f"{megabytes:.0f} MB")
        report.ratio(f"that ÷ {MEMORY_MB} MB", total / MEMORY_MB, at_most=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
