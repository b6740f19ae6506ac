"""Itemsets, and itemsets with rules, against the fastest peer on each workload."""

import gc
import multiprocessing
import signal
import sys
import time
from functools import cache, partial
from statistics import geometric_mean

import numpy as np

from boughtwith.miner import association_rules, frequent_itemsets
from boughtwith.miner.files import read_orders
from tests.bench import mining_peers as peers
from tests.bench import report
from tests.shared_data import FOLDER

# File, minimum count, maximum length.
SPARSE = [
    ("groceries.csv.gz", 10, 3),
    ("online_retail.csv.gz", 100, 3),
    ("online_retail.csv.gz", 40, 3),
    ("retail.dat.gz", 10, 3),
    ("T10I4D100K.dat.gz", 20, 3),
]
OTHER_LENGTHS = [
    (name, count, length) for name, count, _ in SPARSE if count != 40 for length in (2, 4)
]
DENSE = [
    ("chess.dat.gz", 2000, None),
    ("chess.dat.gz", 1600, None),
    ("mushroom.dat.gz", 1600, None),
    ("mushroom.dat.gz", 800, None),
]
MIN_CONFIDENCE = 0.3

_SECONDS_OF_REPEATS = 0.15
_PATIENCE = 2
"""A peer is stopped once it has taken this many times as long as the best one so far."""
_GRACE_SECONDS = 1
"""On top of that, so that a slow first call does not rule out the quickest peer."""


@cache
def load(name):
    return read_orders(FOLDER / name, times=False, names=False).baskets


def best_time(call):
    """The best of at least two runs, with neither garbage collection nor freeing timed."""
    times, result = [], None
    gc.disable()
    while len(times) < 2 or sum(times) < _SECONDS_OF_REPEATS:
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    gc.enable()
    return min(times), result


def fastest(candidates, expected, best=(float("inf"), None)):
    """The quickest's seconds and name. Each runs in a process that ends itself if it is slow."""

    def run(call, counts, seconds):
        def limited():
            signal.setitimer(signal.ITIMER_REAL, min(30, _GRACE_SECONDS + _PATIENCE * best[0]))
            result = call()
            signal.setitimer(signal.ITIMER_REAL, 0)
            return result

        seconds.value, result = best_time(limited)
        assert np.array_equal(np.sort(counts(result)), np.sort(expected)), "the counts differ"

    forking = multiprocessing.get_context("fork")
    for name, peer in candidates.items():
        seconds = forking.Value("d", float("inf"))
        process = forking.Process(target=run, args=(*peer, seconds), name=name)
        process.start()
        process.join()
        if process.exitcode not in (0, -signal.SIGALRM):
            sys.exit(f"{name} failed or disagrees")
        if seconds.value < best[0]:
            best = seconds.value, name
    return best


def line(workload, found, ours, theirs, peer):
    name, count, length = workload
    what = f"{name.partition('.')[0]} {count}/{length or 'any'}, {found:,}"
    return f"{what}: {ours * 1e3:.1f} ms, {peer} {theirs * 1e3:.1f}", theirs / ours


def compare_itemsets(workload):
    name, count, length = workload
    baskets = load(name)
    ours, found = best_time(partial(frequent_itemsets, baskets, min_count=count, max_length=length))
    best = fastest(peers.itemsets(baskets, count, length), found.counts)
    longest = [level for level in found.levels if len(level)][-1]
    others = peers.longest_itemsets(baskets, count, longest.items.shape[1])
    return line(workload, len(found), ours, *fastest(others, longest.counts, best))


def compare_rules(workload):
    """Each peer is set against our run that gives the same rules. The closer one is reported."""
    name, count, length = workload
    baskets = load(name)

    def mine(widest):
        itemsets = frequent_itemsets(baskets, min_count=count, max_length=length)
        rules = association_rules(itemsets, min_confidence=MIN_CONFIDENCE, max_consequent=widest)
        return rules.counts, rules.confidence, rules.lift

    lines = []
    for widest, others in ((1, peers.single_item_rules), (length - 1, peers.all_rules)):
        ours, (counts, *_) = best_time(partial(mine, widest))
        best = fastest(others(baskets, count, length, MIN_CONFIDENCE), counts)
        lines.append(line(workload, len(counts), ours, *best))
    return min(lines, key=lambda line: line[1])


def section(title, compare, workloads, each=None, mean=None):
    report.heading(f"{title} (data count/length, results: our time, the fastest peer's)")
    ratios = []
    for what, ratio in map(compare, workloads):
        report.ratio(what, ratio, at_least=each)
        ratios.append(ratio)
    report.ratio("geometric mean", geometric_mean(ratios), at_least=mean)


def main():
    if not FOLDER.exists():
        print("The mining benchmark needs the public data sets, which are absent.")
        return
    section("Sparse itemsets", compare_itemsets, SPARSE + OTHER_LENGTHS, each=3, mean=10)
    section("Dense itemsets", compare_itemsets, DENSE, each=2)
    section(f"Rules at confidence {MIN_CONFIDENCE}", compare_rules, SPARSE, each=6)


if __name__ == "__main__":
    main()
