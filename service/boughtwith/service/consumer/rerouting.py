"""Cart events that came to the wrong partition, written again to their cart's.

Without a key, a cart's events are scattered over the partitions, and none sees the whole cart.
With one, so are those of a cart that was open when the topic gained partitions.
"""

from hashlib import blake2b
from typing import Any

from pydantic_core import to_json

from boughtwith.service.domain.events import CHECK_OUT, EVENT_TYPES, MICROSECOND, REPLACE, Event

REROUTED = "rerouted:"
"""The prefix of a rerouted event's id."""
UNTIMED = REROUTED + "untimed:"
"""The prefix if the event came with neither a time nor an id."""


def is_senders_id(event_id: str) -> bool:
    return bool(event_id) and not event_id.startswith(UNTIMED)


def rerouted_id(event: Event) -> str:
    """It is the same for events with one id, or without one, for those equal in every field."""
    identity = event["id"].encode() if event.get("id") else to_json(event)
    return REROUTED + blake2b(identity, digest_size=12).hexdigest()


def rerouted(event: Any, time: float, place: str) -> tuple[str, bytes]:
    """Give the new key and value. The time restores the order, and the id exposes a repeat.

    `time` and `place`, which names the record in the log, serve an event that lacks its own.
    """
    own = event.get("time")
    event_id = rerouted_id(event) if event.get("id") or own is not None else UNTIMED + place
    return event["cart_id"], to_json(event | {"id": event_id, "time": time if own is None else own})


class Rerouter:
    """For records without a key, whose order across partitions only their timestamps tell."""

    def __init__(self) -> None:
        self._sent_at = 0.0
        self._latest: dict[str, tuple[float, int]] = {}
        """Each cart's last time and action, within the millisecond of `_sent_at`."""

    def record(self, event: Any, sent_at: float, place: str) -> tuple[str, bytes]:
        time = self._time_of(event, sent_at) if event.get("time") is None else sent_at
        return rerouted(event, time, place)

    def _time_of(self, event: Any, sent_at: float) -> float:
        """Events of one millisecond tie with other partitions', unless a tie would reorder them."""
        if sent_at != self._sent_at:
            self._sent_at, self._latest = sent_at, {}
        action = EVENT_TYPES[event["type"]].action
        time, last_action = self._latest.get(event["cart_id"], (sent_at, -1))
        if action < last_action or (action == last_action and action in (REPLACE, CHECK_OUT)):
            time += MICROSECOND
        self._latest[event["cart_id"]] = time, action
        return time
