"""Puts a shop's baskets into Redis as the consumer would have, but quickly."""

import time

import numpy as np
import polars as pl

from boughtwith.service.domain import orders
from boughtwith.service.domain.progress import Changes, Progress
from boughtwith.service.store.partitions import OwnedPartition

_PARTITION = 99
_CHUNK = 10_000
_SPAN_SECONDS = 80 * 86_400


def stock(store, baskets):
    partition, ids = OwnedPartition(store, _PARTITION), pl.Series(baskets.ids)
    times = time.time() + np.linspace(-_SPAN_SECONDS, 0, len(baskets))
    for start in range(0, len(baskets), _CHUNK):
        numbers = np.arange(start, min(start + _CHUNK, len(baskets)))
        part = baskets.take(numbers)
        lines = pl.DataFrame(
            {"order": np.repeat(numbers, np.diff(part.offsets)), "items": ids.gather(part.items)}
        )
        rows = lines.group_by("order", maintain_order=True).agg("items")
        rows = rows.with_columns(time=times[numbers], source=orders.LISTED, revision=0)
        rows = rows.with_columns(updated="time", has_id=True, clock=orders.SENDERS, customer=0)
        rows = rows.with_columns(import_id=0, as_of=0.0, unique_id=0, placed=0)
        partition.write(Progress(), Changes(chunk=orders.pack(rows)))
