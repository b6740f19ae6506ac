"""A recorder, a consumer's partition and a joiner on a real Redis, each stepped by hand."""

import json
import time
from itertools import count
from types import SimpleNamespace

import polars as pl

from boughtwith.service.api.routes.results import results
from boughtwith.service.consumer.partition import Partition
from boughtwith.service.domain import limits, sales
from boughtwith.service.domain.visits import is_held_out
from boughtwith.service.event_log.interface import Batch, Record
from boughtwith.service.ingest.batches import parse_records
from boughtwith.service.proof import joiner
from boughtwith.service.proof.carts import read_batch
from boughtwith.service.proof.recorder import Recorder
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.partitions import OwnedPartition
from boughtwith.service.store.proof import is_recording
from tests.service.running import changed

HOLDOUT = 0.5


def carts(number, *, held_out, prefix="cart-"):
    named = (f"{prefix}{n}" for n in count())
    fitting = (cart for cart in named if is_held_out(cart, 0, HOLDOUT) == held_out)
    return [next(fitting) for _ in range(number)]


SHOWN, OTHER = carts(2, held_out=False)
[HELD] = carts(1, held_out=True)


def order(order_id="o", cart=SHOWN, total=10, **fields):
    items = ["tea", {"item": "cup", "quantity": 2, "price": 3}]
    event = {"type": "checkout", "order_id": order_id, "cart_id": cart, "items": items}
    return event | {"total": total, "currency": "eur"} | fields


def money(amounts):
    return {one.currency: one.amount for one in amounts}


class Shop:
    def __init__(self, settings, store):
        self.settings = changed(
            settings, holdout=HOLDOUT, customer_secret="a secret of some length"
        )
        self.store, self.key = store, self.settings.customer_key()
        self.recorder = Recorder(HOLDOUT, store)
        self._owned = OwnedPartition(store, 0)
        self._partition = Partition(self.settings, self._owned.claimed_progress, {})
        self.lease = Lease.take(store, store.keys.proof.lease)
        self.restart()

    def restart(self):
        self.joiner = joiner.Joiner(self.settings, self.store, self.lease)

    def ask(self, *cart_ids, shown=("cup", "pot"), customer=None, worker=None):
        worker = worker or self.recorder
        known = self.key.digest(customer) if customer else 0
        for cart in cart_ids:
            worker.note(cart, known, [] if worker.holds_out(cart, known) else shown)
        worker.flush()

    def send(self, *events):
        self.consume(parse_records(json.dumps(events).encode(), self.key))

    def consume(self, logged):
        time.sleep(0.002)  # The log's times have only milliseconds.
        now, start = time.time(), self._partition.progress.next_offset or 0
        records = [Record(at, now * 1000, value) for at, (_, value) in enumerate(logged, start)]
        self._partition.is_recording = is_recording(self.store)
        changes = self._partition.apply(Batch(0, records, start + len(records), True), now)
        self._owned.write(self._partition.progress, changes)

    def results(self, days_later=0):
        self.joiner._rest_until = 0
        while self.joiner.step(time.time() + days_later * 86_400):
            self.joiner._rest_until = 0
        return results(SimpleNamespace(store=self.store, settings=self.settings))

    def save(self):
        self.results()
        self.joiner._stored.unsaved_bytes = limits.WAITING_ANSWER_BYTES
        return self.results()

    def stored(self):
        """Every record that Redis holds for the results, as text."""
        keys, call = self.store.keys, self.store.call
        pieces = call("LRANGE", keys.proof.saved, 0, -1)
        frames = [pl.read_ipc_stream(piece.partition(b":")[2]) for piece in pieces]
        frames += [read_batch(0, it[1][1]) for it in call("XRANGE", keys.proof.answers, "-", "+")]
        for _, (_, chunk) in call("XRANGE", keys.partition(0).sales, "-", "+"):
            frames += sales.unpack(chunk)
        return str([frame.rows() for frame in frames])
