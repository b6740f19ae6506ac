"""A new re-miner on default settings: its first run, from reading Redis on, and its next two."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from boughtwith.service.domain import orders
from boughtwith.service.domain.progress import Changes, Progress
from boughtwith.service.reminer.loop import Leader
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.partitions import OwnedPartition
from boughtwith.service.store.rules.versions import kept_versions, live_info
from boughtwith.service.wiring import engine_for
from tests.bench import report
from tests.bench.shops import shop
from tests.bench.stocking import stock
from tests.servers.redis import RedisServer


def fill(settings, size):
    with closing(Store(settings)) as store:
        stock(store, shop(size))


def remine(settings):
    with closing(Store(settings)) as store:
        lease = Lease.take(store, store.keys.miner_lease)
        leader, seconds = Leader(settings, store, lease, dict, open_engine=engine_for(settings)), []
        partition = OwnedPartition(store, 0)
        order = orders.listed("new", time.time(), ["SKU000500", "SKU000900"])
        for row in (order, orders.cancellation("new"), None):
            started = time.perf_counter()
            leader.tick()
            seconds.append(time.perf_counter() - started)
            if row:
                partition.write(Progress(), Changes(chunk=orders.pack(orders.to_frame([row]))))
        lease.release()
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def in_own_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def measure(size):
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        settings = Settings(redis_url=redis.url, remine_interval=1e-9)
        with closing(Store(settings)) as store:

            def redis_bytes():
                return store.call("INFO", "memory")["used_memory"]

            empty = redis_bytes()
            in_own_process(fill, settings, size)
            stocked = redis_bytes()
            seconds, peak = in_own_process(remine, settings)
            rules = [store.keys.version(version).rules for version in kept_versions(store)]
            info, mined = live_info(store), (redis_bytes() - stocked) / store.call("EXISTS", *rules)
    assert info.baskets == size
    report.figure(f"{size:,} baskets, {info.rules:,} rules: first run", f"{seconds[0]:.1f} s")
    report.figure("  after a new order, counting only the change", f"{seconds[1]:.1f} s")
    report.figure("  after a cancellation", f"{seconds[2]:.1f} s")
    report.figure("  the re-miner's peak memory", f"{peak / 1e9:.2f} GB")
    report.figure("  Redis bytes a basket", f"{(stocked - empty) / size:.0f}")
    report.figure("  Redis bytes a rule, in each whole version", f"{mined / info.rules:.0f}")
    return seconds[0], peak, seconds[2]


if __name__ == "__main__":
    report.heading("Scale, with 200,000 products")
    small, large = measure(1_000_000), measure(10_000_000)
    report.ratio("time for ten times the baskets", large[0] / small[0], at_most=12)
    report.ratio("  for a full re-mine of a window in memory", large[2] / small[2], at_most=12)
    report.ratio("memory ÷ 4 GB", large[1] / 4e9, at_most=1)
