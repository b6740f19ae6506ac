"""Runs the joiner beside the re-miner, so that a long re-mine delays no result."""

import threading
import time

from boughtwith.service.proof.joiner import Joiner
from boughtwith.service.settings import Settings
from boughtwith.service.status.heartbeat import Heartbeat
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease

_TICK_SECONDS = 0.5


def keep_results(
    settings: Settings, store: Store, stop: threading.Event, heartbeat: Heartbeat
) -> None:
    """Stand by until the lease is free, then keep them until stopped."""
    while not (lease := Lease.take(store, store.keys.proof.lease)):
        if stop.wait(_TICK_SECONDS):
            return
    try:
        joiner = Joiner(settings, store, lease)
        while not stop.is_set():
            lease.check()
            if not joiner.step(time.time()):
                stop.wait(_TICK_SECONDS)
            heartbeat.note_success()
    finally:
        lease.release()
