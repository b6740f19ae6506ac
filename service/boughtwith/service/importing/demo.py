"""Play the demo shop against the service, through the same API that a real shop uses."""

import time
from concurrent.futures import Future
from contextlib import closing, suppress
from random import Random
from threading import Thread

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.importing.client import CARTS_PATH, EVENTS_PATH, REMINE_PATH, Client
from boughtwith.service.importing.sending import Display
from boughtwith.service.importing.target import Target
from boughtwith.service.importing.updates import send_updates
from boughtwith.service.up.demo_catalog import links, products
from boughtwith.service.up.demo_shop import Event, checkout, history, take_up, visits

SECONDS_BETWEEN_SHOPPERS = 0.5


def open_shop(target: Target, storefront_url: str, display: Display) -> Future[None]:
    """Start in the background. The future is done once the shop's past orders are mined."""
    mined: Future[None] = Future()
    Thread(target=_play, args=[target, storefront_url, display, mined], daemon=True).start()
    return mined


def _play(target: Target, storefront_url: str, display: Display, mined: Future[None]) -> None:
    try:
        client = Client(target)
        # Names that a visitor has set outlast a restart.
        send_updates(client, products(), display, overwrite=False)
        send_updates(client, links(storefront_url), display)
        client.call("POST", EVENTS_PATH, json=history(time.time()))
        client.call("POST", REMINE_PATH, params={"wait": True})
    except Exception as error:
        mined.set_exception(error)
        return
    mined.set_result(None)
    with closing(client):
        for events in visits(run=str(time.time_ns())):
            with suppress(BoughtwithError):  # the API is restarting; more shoppers will come
                _visit(client, events)
            time.sleep(SECONDS_BETWEEN_SHOPPERS)


def _visit(client: Client, events: list[Event]) -> None:
    """The shopper sees the cart page, and may take up a suggestion before paying."""
    cart_id = events[0]["cart_id"]
    removed = {event["item"] for event in events if event["type"] == "item_removed"}
    items = [e["item"] for e in events if e["type"] == "item_added" and e["item"] not in removed]
    answer = client.call("POST", CARTS_PATH, json={"items": items, "cart_id": cart_id, "limit": 4})
    items += take_up([line["item"] for line in answer["recommendations"]], Random(cart_id))
    if events[-1]["type"] == "checkout":
        events[-1] |= checkout(dict.fromkeys(items, 1))
    client.call("POST", EVENTS_PATH, json=events)
