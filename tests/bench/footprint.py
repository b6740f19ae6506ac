"""How long the first `up` after an install takes, and how much memory all of `up` holds."""

import tempfile
import time
from pathlib import Path

import psutil

from tests.bench import report
from tests.e2e.processes import User
from tests.shared_data import FOLDER

FIRST_START_SECONDS, MEMORY_MB = 8.5, 550
SETTLE_SECONDS = 12
"""Longer than the re-miner's wait between clean-ups."""
PROCESSES = ("run api", "run consumer", "run miner", "redis-server", "watchdog")


def first_start(user):
    started = time.perf_counter()
    with user.up("--demo") as up:
        assert up.suggestions("spaghetti")
        return time.perf_counter() - started


def memory(user, orders):
    """Each process's proportional set size, in MB."""
    with user.up() as up:
        user.run("import", orders)
        user.run("remine")
        assert up.suggestions("22423")
        time.sleep(SETTLE_SECONDS)
        supervisor = psutil.Process(up.process.pid)
        names = {up.child(name): name for name in PROCESSES} | {supervisor.pid: "up itself"}
        return {
            names.get(process.pid, process.pid): process.memory_full_info().pss / 2**20
            for process in (supervisor, *supervisor.children(recursive=True))
        }


def main(folder):
    report.heading("The first start, and memory")
    user = User(folder / "home", NUMBA_CACHE_DIR=str(folder / "kernels"))
    first = first_start(user)
    report.figure("the first `up --demo`, to its first suggestion", f"{first:.1f} s")
    report.ratio(f"that ÷ {FIRST_START_SECONDS} s", first / FIRST_START_SECONDS, at_most=1)
    if not (orders := FOLDER / "online_retail.csv.gz").exists():
        report.figure("online_retail", "absent, so memory is not measured")
        return
    runs = {"the first": {"NUMBA_CACHE_DIR": str(folder / "more kernels")}, "a later": {}}
    for run, variables in runs.items():
        held = memory(User(folder / run, **variables), orders)
        for name, megabytes in held.items():
            report.figure(f"    {name}", f"{megabytes:.0f} MB")
        total = sum(held.values())
        report.figure(f"all of {run} `up`, with online_retail", f"{total:.0f} MB")
        report.ratio(f"that ÷ {MEMORY_MB} MB", total / MEMORY_MB, at_most=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
