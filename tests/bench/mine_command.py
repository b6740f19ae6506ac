"""`boughtwith mine` as a whole process, from ten million order lines to a file of rules."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from boughtwith.service.cli.mine import TUNING
from tests.bench import report

LINES = 10_000_000
MIN_SUPPORTS = ["0.001", "0.0001", "0.00002"]
"""The bestsellers' rules, a usual choice, and the long tail's: about 1,000, 100 and 20 orders."""
MIN_CONFIDENCE = "0.1"
PEERS = ["pyfim", "rusket"]
RUNS = 2


def write_export(path):
    import numpy as np
    import polars as pl

    from tests.bench.shops import shop

    baskets = shop(LINES // 9)
    order = np.repeat(np.arange(len(baskets)), np.diff(baskets.offsets))[:LINES]
    # As they were put in the cart, not by product.
    rng = np.random.default_rng(0)
    product = baskets.items[np.argsort(order + rng.random(LINES), kind="stable")]
    units = rng.geometric(0.7, LINES) * np.where(rng.random(LINES) < 0.01, -1, 1)  # some returns
    number, seconds = pl.col("order"), 1_735_689_600 + pl.col("order") * 30
    pl.LazyFrame({"order": order, "product": product, "units": units}).select(
        order_id=pl.format("ORD-{}", number + 1_000_000),
        created_at=pl.from_epoch(seconds),
        customer_id=pl.format("C{}", number * 7919 % 300_000),
        sku=pl.lit(pl.Series(baskets.ids)).gather(pl.col("product")),
        quantity="units",
        unit_price=(pl.col("product") % 90 * 100 + 99) / 100,
    ).sink_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def count_same_rules(paths):
    import polars as pl
    from polars.testing import assert_frame_equal

    sides = pl.col("antecedent", "consequent")
    ids = sides.str.json_decode(pl.List(pl.String)).list.sort().list.join(" ")
    ours, *others = (pl.read_csv(path).with_columns(ids).sort(sides) for path in paths)
    for theirs in others:
        assert_frame_equal(ours, theirs)
    return len(ours)


def elsewhere(function, *arguments):
    """This process stays small, because a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def run(command):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(said)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(orders, support):
    outputs = {name: orders.with_name(f"{name}.csv") for name in ["boughtwith", *PEERS]}
    thresholds = "--min-support", support, "--min-confidence", MIN_CONFIDENCE
    program = Path(sys.executable).with_name("boughtwith")
    script = sys.executable, Path(__file__).with_name("mine_command_peer.py")
    commands = {"boughtwith": [program, "mine", orders, *thresholds, "-o", outputs["boughtwith"]]}
    for peer in PEERS:
        commands[peer] = [*script, peer, orders, outputs[peer], support, MIN_CONFIDENCE]
    best = {name: min(run(command) for _ in range(RUNS)) for name, command in commands.items()}

    rules = elsewhere(count_same_rules, list(outputs.values()))
    report.heading(f"{LINES:,} lines to {rules:,} rules: {' '.join(thresholds)}")
    for name, (seconds, megabytes) in best.items():
        report.figure(name, f"{seconds:.2f} s, {megabytes:,.0f} MB")
    ours, theirs = best.pop("boughtwith"), min(best.values())
    report.ratio("the faster script's time ÷ ours", theirs[0] / ours[0], at_least=1.5)
    report.ratio("our peak memory ÷ that script's", ours[1] / theirs[1], at_most=1)


def main():
    os.environ.update(TUNING)  # The scripts get what `mine` sets for itself.
    with tempfile.TemporaryDirectory() as folder:
        orders = Path(folder, "orders.csv")
        elsewhere(write_export, orders)
        for support in MIN_SUPPORTS:
            compare(orders, support)


if __name__ == "__main__":
    main()
