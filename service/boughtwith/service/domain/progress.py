"""What the consumer and the mapper store about a partition, besides carts and baskets."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from boughtwith.service.domain.imports import Note

Reason = Literal[
    "unreadable", "unmappable", "too_late", "future_time", "empty_checkout", "over_limit", "missed"
]

GENERATION_OFFSETS = 10**15
"""The offsets set aside for each log that a namespace reads: see its generations.py."""


def generation_start(offset: int) -> int:
    return offset - offset % GENERATION_OFFSETS


@dataclass(slots=True)
class Progress:
    """Times are epoch seconds."""

    next_offset: int | None = None
    received_at: float = 0.0
    """The newest record's time of receipt, made to differ from those of the same moment."""
    watermark: float = 0.0
    """The newest event time, but no later than that event's receipt."""
    settled_until: float = 0.0
    """The median time of some events ago, so that one clock's jump settles no cart at once."""
    settling_until: float = 0.0
    """The next `settled_until`."""
    sampled_times: list[float] = field(default_factory=list)
    """The next `settling_until` is their median."""
    watermark_moved_at: float = 0.0
    clock: float = 0.0
    """The watermark, running on while the partition is quiet. Idleness is measured by it."""
    accepted: int = 0
    rejected: int = 0
    missed: int = 0
    tombstones: int = 0
    rerouted: int = 0
    open_carts: int = 0
    abandoned_carts: int = 0
    fingerprint: str | None = None
    """That of its consumer's customer secret, or empty if it has none."""


@dataclass(slots=True)
class MappedProgress:
    """Of a mapped topic's partition."""

    topic_id: str = ""
    next_offset: int | None = None
    clock: float = 0.0
    """The last record's timestamp, made to differ from those of the same moment."""
    mapped: int = 0
    passed_over: int = 0
    rejected: int = 0
    missed: int = 0
    unjoined: int = 0


class Truncation(NamedTuple):
    """Of a captured table that feeds the catalogue."""

    time: float
    offset: int
    fields: dict[str, Any]
    """What an item gets for having lost its row."""


@dataclass(frozen=True, slots=True)
class DeadLetter:
    """Why an event was not used. It holds nothing of the event but its cart's and order's ids."""

    at: float
    reason: Reason
    detail: str
    offset: int | None = None
    key: str | None = None
    cart_id: str | None = None
    order_id: str | None = None


@dataclass(slots=True)
class Changes:
    """What one batch did, to be stored together with the progress."""

    chunk: bytes | None = None
    sales: bytes | None = None
    """A chunk for the joiner."""
    carts: dict[str, bytes] = field(default_factory=dict)
    finished_carts: list[str] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    rerouted: list[tuple[str, bytes]] = field(default_factory=list)
    """Keys and records to append to the log first."""
    imports: list[Note] = field(default_factory=list)
    forgotten: set[int] = field(default_factory=set)
    """The customers that the batch's events forget."""
    returned: set[int] = field(default_factory=set)
    """Forgotten customers that the batch's orders name."""
