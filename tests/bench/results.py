"""What recording costs a worker, and how the joiner does with a million carts.

python -m tests.bench.results [CARTS]
"""

import random
import resource
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from boughtwith.service.store.proof import count_records
from tests.servers.redis import RedisServer
from tests.service.proof.shop import Shop, order

CARTS_A_FLUSH, CARTS_A_STEP, CARTS_AN_ORDER = 2_500, 25_000, 25


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(shop, carts):
    products, chance = [f"SKU-{number:05}" for number in range(5_000)], random.Random(1)
    answers = [chance.sample(products, 10) for _ in range(CARTS_A_FLUSH)]
    recorder, recording, joining = shop.recorder, 0.0, 0.0
    for start in range(0, carts, CARTS_A_FLUSH):
        named = [f"cart-{number}" for number in range(start, start + CARTS_A_FLUSH)]
        began = time.thread_time()
        for cart, shown in zip(named, answers, strict=True):
            recorder.note(cart, 0, [] if recorder.holds_out(cart, 0) else shown)
        recorder.flush()
        recording += time.thread_time() - began
        buying = zip(named[::CARTS_AN_ORDER], answers[::CARTS_AN_ORDER], strict=True)
        shop.send(*(order(cart, cart, items=["tea", shown[0]]) for cart, shown in buying))
        if not (start + CARTS_A_FLUSH) % CARTS_A_STEP:
            began = time.process_time()
            shop.joiner.step(time.time())
            joining += time.process_time() - began
    print(f"Recording, with its flush: {recording / carts * 1e6:.1f} µs of CPU a cart")
    print(f"Joining: {joining / carts * 1e6:.1f} µs of CPU a cart")
    shop.send(order("last", "cart-1"))
    print(f"From a checkout to its result: {timed(shop.results):.2f} s")
    print(f"Reading the result: {timed(shop.results) * 1000:.0f} ms")
    print(f"Saving: {timed(shop.save):.2f} s. Loading: {timed(shop.restart):.2f} s")
    print(shop.results().totals, count_records(shop.store))
    memory = shop.store.call("INFO", "memory")
    print(f"Redis: {memory['used_memory_human']}, at most {memory['used_memory_peak_human']}")
    print(f"This process: at most {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as redis:
        settings = Settings(redis_url=redis.url)
        with closing(Store(settings)) as store:
            opened = Shop(settings, store)
            measure(opened, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
            opened.lease.release()
