"""What the rest of the service knows of the event log.

A failure of the server behind it is raised as `UnavailableError`, or its `PermanentError`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

Router = Callable[[bytes], int]
"""The partition to which the log appends a key's events."""


class Record(NamedTuple):
    offset: int
    timestamp: int
    """When the record was sent, in epoch milliseconds."""
    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()


class Oversized(Record):
    """Stands in for a record of a batch that is too large to unpack. Only its offset is known."""

    __slots__ = ()


class Batch(NamedTuple):
    partition: int
    records: Sequence[Record]
    """They are in log order."""
    next_offset: int
    """Where reading goes on. It may move without records, since offsets have gaps."""
    caught_up: bool
    """The server has just confirmed that the partition holds nothing further."""
    missed: int = 0
    """How many offsets before these the log had already deleted."""
    replaced: bool = False
    """The log was replaced or cut short, and is read from its start. More may have been missed."""
    needs_keys: bool = False
    """The log has several partitions, so only their keys keep a cart's events together."""
    router: Router | None = None
    """Given if the log has more partitions than it appends to, so that other senders differ."""
    strays: frozenset[bytes] = frozenset()
    """The keys of carts that another partition holds, since they began before the log grew."""


class Reader(Protocol):
    """One of the copies that share the log's partitions. For use by one thread."""

    def poll(self) -> list[Batch]:
        """Wait up to a second for records, then give one batch for each partition held.

        A partition that is left out is no longer held. After an error, close the reader and
        open a new one.
        """

    def acknowledge(self, partition: int, next_offset: int) -> None:
        """Tell the log that everything before this offset is safely stored. Best effort."""

    def close(self) -> None: ...


class EventLog(Protocol):
    """Connects on first use, reconnects by itself, and may be shared between threads."""

    fills_redis: bool
    """Unread events take up Redis's memory, so that only reading them can free it."""

    def append(self, events: Sequence[tuple[str, bytes]]) -> None:
        """Return once the log holds every (key, one-line JSON) pair, in order for each key."""

    def end_offsets(self) -> dict[int, int]:
        """For each partition that holds records, the offset that the next one will get."""

    def is_compacted(self) -> bool:
        """The log is known to delete all but the last event with each key."""

    def reader(self, claim: Callable[[int], int | None]) -> Reader:
        """Join the readers.

        Inside `poll`, `claim` is called with each newly held partition, and returns the offset
        to read from, or None for the start.
        """

    def close(self) -> None: ...


class Description(NamedTuple):
    id: str
    """Differs for a topic that was recreated under the same name."""
    partitions: int


class Source(EventLog, Protocol):
    """One topic or stream, with its own offsets."""

    def describe(self) -> Description: ...

    def router(self, partitions: int) -> Router | None:
        """For `Batch.router`, given how many partitions there are now."""
