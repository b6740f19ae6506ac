"""The shapes of the status, its notices and its history."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from boughtwith.service.settings import ItemId
from boughtwith.service.status.held_back import HeldBack
from boughtwith.service.store.health.order_counts import OrderCounts
from boughtwith.service.store.rules.versions import Tuned, VersionInfo


class EventCounts(BaseModel):
    accepted: int
    rejected: int = Field(description="Dead letters, those of mapped topics too.")
    missed: int = Field(description="Offsets that the log deleted before they were read.")
    rerouted: int = Field(description="Cart events written again, to their cart's partition.")
    tombstones: int = Field(description="Kafka records without a value, which are passed over.")
    lag: int | None = Field(description="Offsets not read yet. Null while the log is away.")

    @property
    def read(self) -> int:
        return self.accepted + self.rejected + self.rerouted + self.tombstones


class TopicStatus(BaseModel):
    """A mapped topic. The counts are since it was last read from its start."""

    topic: str
    state: Literal["reading", "paused", "stopped"]
    cause: str | None = Field(description="Why it is paused.")
    partitions: int | None
    lag: int | None = Field(description="Offsets not read yet. Null unless a mapper reaches it.")
    mapped: int = Field(description="Records that gave an event, an update or part of an order.")
    passed_over: int = Field(description="Records that `where` left out, and tombstones.")
    rejected: int = Field(description="Dead letters.")
    missed: int = Field(description="Offsets that the topic deleted before they were read.")
    unjoined: int = Field(description="Orders whose lines there was no room to keep together.")


class RecentEvents(BaseModel):
    """The last hour's newest events: up to 50 sent to any API, and up to 50 read from the log."""

    sent: int = 0
    refused: int = Field(default=0, description="Of those sent, with 413 or 422.")
    skipped: int = Field(default=0, description="Of those sent, as unreadable webhooks.")
    read: int = 0
    rejected: int = Field(default=0, description="Of those read, as dead letters.")
    unusable_share: float = Field(
        default=0, description="Of those sent or read, whichever is worse. 0 for a few strays."
    )
    commonest_cause: str | None = None


class CartCounts(BaseModel):
    open: int
    abandoned: int


class Customers(BaseModel):
    enabled: bool = Field(default=False, description="The API has a customer secret.")
    known: int = Field(default=0, description="Those who have a history.")
    forgotten: int = 0


class CartRecords(BaseModel):
    """The records of what carts were shown."""

    dropped: int = Field(default=0, description="Given up under overload, or with Redis away.")
    evicted: int = Field(
        default=0, description="Carts of open tests, forgotten for room. No checkout joins them."
    )
    waiting_bytes: int = Field(default=0, description="In Redis, until the miner has saved them.")


class Window(BaseModel):
    oldest_basket: datetime
    newest_basket: datetime


Level = Literal["info", "warning", "failing"]
Remedy = Literal["uploads", "rejected", "remine", "cart"]
Code = Literal[
    "permanent_error",
    "log_away",
    "topic_compacted",
    "no_consumer",
    "no_mapper",
    "topic_paused",
    "topic_unmatched",
    "customer_keys_differ",
    "unusable_events",
    "mining_failed",
    "no_miner",
    "stale_rules",
    "paused",
    "lag_growing",
    "missed_offsets",
    "partitions_added",
    "no_suggestions",
    "looks_like_noise",
    "window_moved",
    "orders_deleted",
    "no_events",
    "reading_events",
    "no_checkouts",
    "no_baskets",
    "first_run_pending",
    "single_item_baskets",
    "below_thresholds",
]


class Notice(BaseModel):
    code: Code
    level: Level
    message: str = Field(description="What is the matter, as plain text.")
    action: str = Field(description="What to do. Commands and settings are in `backticks`.")
    remedy: Remedy | None = Field(default=None, description="Where the console can put it right.")


class Sample(BaseModel):
    at: datetime
    events_per_second: float | None = Field(
        description="Read since the sample before. Null after a gap or a reset."
    )
    lag: int | None = Field(description="Null while the log was away.")
    open_carts: int
    abandoned_carts: int
    baskets: int = Field(description="In the live version's window.")
    rule_age_seconds: float | None
    hit_rate: float | None


class History(BaseModel):
    step_seconds: int = Field(description="The usual time between samples. Outages leave gaps.")
    samples: list[Sample] = Field(description="Oldest first.")


class Status(BaseModel):
    health: Literal["ok", "warning", "failing"] = Field(
        default="ok",
        description="The level of the worst notice. One of level `info` leaves it `ok`.",
    )
    notices: list[Notice] = Field(
        default_factory=list, description="Worst first. If there are no rules, one says why."
    )
    version: str | None = Field(description="The live version, which the next fields describe.")
    baskets: int
    rules: int
    items: int
    min_counts: list[int]
    mined_at: datetime | None
    rule_age_seconds: float | None = Field(description="Since it was mined.")
    checked_age_seconds: float | None = Field(
        description="Since it was last found up to date, which an idle shop's rules are too.",
    )
    window: Window | None
    orders: OrderCounts
    mining_seconds: float | None
    tuning: Tuned | None
    looks_like_noise: bool = Field(description="If so, only significant rules are used.")
    paused: bool = Field(description="A rollback has paused the schedule.")
    miner_running: bool
    last_error: str | None = Field(description="Why the last re-mine failed, if it did.")
    item_id: ItemId = Field(description="What webhooks take as an item's id.")
    events: EventCounts
    recent_events: RecentEvents = Field(default_factory=RecentEvents)
    topics: list[TopicStatus] = Field(default_factory=list, description="The mapped ones.")
    carts: CartCounts
    customers: Customers = Field(default_factory=Customers)
    cart_records: CartRecords = Field(default_factory=CartRecords)
    held_back: HeldBack = Field(
        default_factory=HeldBack, description="Its first few. `/v1/admin/held-back` has them all."
    )
    versions: list[VersionInfo] = Field(description="Those that are kept, newest first.")
    rollback_offer: str | None = Field(
        description="Where a rollback goes by default: the previous version or, in a busy shop, "
        "one that is at least 30 seconds older than the live one."
    )
