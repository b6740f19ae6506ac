"""What `mine` and the re-miner take with each engine, on default thresholds.

`python -m tests.bench.spark_sizing 100000 3000000` takes other numbers of baskets. The first is
also that of each file, and of the re-miner.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from boughtwith.service.settings import Settings
from tests.bench import report, scale
from tests.bench.shops import order_lines, shop
from tests.servers.redis import RedisServer
from tests.servers.spark import spark_cluster

MILLION = 1_000_000


def peak_bytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def mine(cluster, folder, files, engine):
    """Its seconds, peak sizes and result."""
    output, peaks = folder / f"{engine}.csv", Counter()
    command = [sys.executable, "-m", "boughtwith.service", "mine", *files, "--engine", engine]
    started = time.perf_counter()
    with subprocess.Popen([*command, "-o", output], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError, psutil.Error):  # Processes and files come and go.
                peaks |= {"driver": peak_bytes(process.pid)}
                for executor in cluster.executors():
                    for worker in psutil.Process(executor).children(recursive=True):
                        peaks |= {"task": peak_bytes(worker.pid)}
                spilled = (folder / "worker").rglob("*")
                peaks |= {"disk": sum(path.stat().st_size for path in spilled)}
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
    assert process.returncode == 0
    return time.perf_counter() - started, peaks, output.read_bytes()


def remine(folder, count):
    with RedisServer(folder / "redis") as redis:
        settings = Settings(redis_url=redis.url, remine_interval=1e-9, engine="spark")
        scale.in_own_process(scale.fill, settings, count)
        (first, later, _), _ = scale.in_own_process(scale.remine, settings)
    report.figure(
        f"The re-miner on Spark, {count:,} baskets", f"{first:.0f} s, and then {later:.0f} s a run"
    )


def main(sizes):
    report.heading("Spark: `mine` as a whole process, from Parquet to a rules file")
    with tempfile.TemporaryDirectory() as name, spark_cluster(Path(name), memory_gb=2) as cluster:
        os.environ.update(cluster.environment)
        folder, files, each = Path(name), [], sizes[0]
        for size in sizes:
            while len(files) * each < size:
                files.append(folder / f"{len(files)}.parquet")
                # A shop of another size has other baskets, and the same tastes.
                lines = order_lines(shop(each + len(files)), first_id=2 * each * len(files))
                lines.write_parquet(files[-1])
            (alone, memory, expected), (seconds, peaks, rules) = (
                mine(cluster, folder, files, engine) for engine in ("local", "spark")
            )
            assert rules == expected
            used = ", ".join(f"{what} {peak / 1e9:.2f} GB" for what, peak in peaks.items())
            report.figure(
                f"{size:,} baskets, local", f"{alone:.0f} s, {memory['driver'] / 1e9:.2f} GB"
            )
            report.figure(f"{size:,} baskets, Spark", f"{seconds:.0f} s, {used}")
        remine(folder, each)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [MILLION, 10 * MILLION])
