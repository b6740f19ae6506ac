"""What `boughtwith mine` does, as a script of Polars and a peer, written for one known file.

python mine_command_peer.py PEER ORDERS.csv RULES.csv MIN_SUPPORT MIN_CONFIDENCE

It takes each order's lines to be together, and checks nothing. Rules are derived by joins, which
is quicker than either peer's own way.
"""

import gc
import importlib.machinery
import importlib.util
import math
import sys
from fractions import Fraction
from itertools import chain, pairwise

import numpy as np
import polars as pl


def read(path, min_support):
    """N, the items' ids, and the baskets of frequent items as offsets and codes."""
    known = pl.Categories.random()
    lines = (
        pl.scan_csv(path, infer_schema=False, schema_overrides={"quantity": pl.Int32})
        .filter(pl.col("quantity") > 0)
        .select(
            starts=pl.col("order_id").ne_missing(pl.col("order_id").shift()),
            item=pl.col("sku").cast(pl.Categorical(known)),
        )
        .collect(engine="streaming")
    )
    items, starts = lines["item"].to_physical().to_numpy(), lines["starts"].arg_true().to_numpy()
    ids = known.to_series()  # while a column still keeps them
    del lines
    min_count = math.ceil(min_support * len(starts))
    kept = (np.bincount(items) >= min_count)[items]
    offsets = np.append(0, np.add.reduceat(kept, starts, dtype=np.int32).cumsum())
    return len(starts), min_count, ids, offsets, items[kept].view(np.int32)


def with_pyfim(offsets, items, products, min_count):
    import fim

    items = np.arange(products).astype(object)[items].tolist()
    baskets = [items[start:end] for start, end in pairwise(offsets.tolist())]
    itemsets, counts = zip(*fim.eclat(baskets, supp=-min_count, zmax=3), strict=True)
    ends = np.cumsum([0, *map(len, itemsets)])
    return np.array(counts), ends, np.fromiter(chain.from_iterable(itemsets), np.uint32)


def with_rusket(offsets, items, products, min_count):
    # Only its compiled part: importing the package would also load pandas.
    folders = importlib.util.find_spec("rusket").submodule_search_locations
    spec = importlib.machinery.PathFinder.find_spec("_rusket", folders)
    rusket = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(rusket)
    return rusket.fpgrowth_from_csr(offsets.astype(np.int32), items, products, min_count, 3)


def rules(counts, offsets, items, ids, baskets, min_confidence):
    def level(length, names):
        rows = np.flatnonzero(np.diff(offsets) == length)
        columns = np.sort(items[offsets[rows, None] + np.arange(length)])
        frame = pl.DataFrame(columns, schema=list(names), orient="row")
        return frame.with_columns(count=counts[rows].astype(np.int64)).lazy()

    def cell(names):
        texts = [pl.lit(ids).gather(pl.col(name)) for name in names]
        return pl.format('["{}"]', pl.concat_str(texts, separator='","'))

    count, least = pl.col("count"), min_confidence
    parts = [
        level(len(names), names)
        .join(level(len(left), left), on=list(left), suffix="_x")
        .filter(count * least.denominator >= pl.col("count_x") * least.numerator)
        .join(level(1, right), on=right, suffix="_y")
        .select(
            antecedent=cell(left),
            consequent=cell(right),
            count=count,
            support=count / baskets,
            confidence=count / pl.col("count_x"),
            lift=count * baskets / (pl.col("count_x") * pl.col("count_y")),
        )
        for names in ("ab", "abc")
        for right in names
        for left in [names.replace(right, "")]
    ]
    return pl.concat(parts).sort("lift", descending=True)


def main(peer, orders, output, min_support, min_confidence):
    gc.disable()
    baskets, min_count, ids, offsets, items = read(orders, Fraction(min_support))
    miner = {"pyfim": with_pyfim, "rusket": with_rusket}[peer]
    found = miner(offsets, items, len(ids), min_count)
    rules(*found, ids, baskets, Fraction(min_confidence)).sink_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
