"""Play the demo shop against the service, through the same API that a real shop uses."""

import time
from concurrent.futures import Future
from contextlib import closing, suppress
from threading import Thread

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.importing.client import EVENTS_PATH, REMINE_PATH, Client
from boughtwith.service.importing.sending import Display
from boughtwith.service.importing.target import Target
from boughtwith.service.importing.updates import send_updates
from boughtwith.service.up.demo_catalog import products
from boughtwith.service.up.demo_shop import history, visits

SECONDS_BETWEEN_SHOPPERS = 0.5


def open_shop(target: Target, display: Display) -> Future[None]:
    """Start in the background. The future is done once the shop's past orders are mined."""
    mined: Future[None] = Future()
    Thread(target=_play, args=[target, display, mined], daemon=True).start()
    return mined


def _play(target: Target, display: Display, mined: Future[None]) -> None:
    try:
        client = Client(target)
        # Names that a visitor has set outlast a restart.
        send_updates(client, products(), display, overwrite=False)
        client.call("POST", EVENTS_PATH, json=history(time.time()))
        client.call("POST", REMINE_PATH, params={"wait": True})
    except Exception as error:
        mined.set_exception(error)
        return
    mined.set_result(None)
    with closing(client):
        for events in visits(run=str(time.time_ns())):
            with suppress(BoughtwithError):  # the API is restarting; more shoppers will come
                client.call("POST", EVENTS_PATH, json=events)
            time.sleep(SECONDS_BETWEEN_SHOPPERS)
