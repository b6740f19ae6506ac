"""The properties of Kafka's clients that an operator may set, under their usual dotted names."""

import difflib
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from boughtwith.service.domain import limits

REPLY_MS = 5_000
"""The default of `request.timeout.ms`."""
_RECORD_OVERHEAD_BYTES = 10_000

_FIXED = {
    "an acknowledged event must be stored once, and in order": (
        "acks",
        "delivery.timeout.ms",
        "enable.idempotence",
        "max.in.flight.requests.per.connection",
        "retries",
        "transactional.id",
    ),
    "a cart's events must stay on one partition": ("partitioner", "partitioner.class"),
    "reading starts from the offsets in Redis": ("auto.offset.reset", "enable.auto.commit"),
    "aborted and damaged records must not be read": ("check.crcs", "isolation.level"),
    "a missing topic must not be created by accident": ("allow.auto.create.topics",),
    "groups are named after the namespace": ("group.id",),
}
_CONNECTION = ("bootstrap.", "sasl.", "security.", "ssl.")


class Properties(BaseModel):
    """What is not given is left to each client. The names in Python are kafka-python's."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "."))

    client_id: str | None = Field(None, min_length=1, max_length=255)
    client_rack: str | None = Field(None, max_length=255)
    request_timeout_ms: int = Field(REPLY_MS, ge=1_000, le=300_000)
    connections_max_idle_ms: int | None = None
    metadata_max_age_ms: int | None = Field(None, ge=1_000)
    retry_backoff_ms: int | None = Field(None, ge=1, le=1_000)

    compression_type: Literal["none", "gzip", "snappy", "lz4", "zstd"] | None = None
    max_request_size: int | None = Field(None, ge=limits.EVENT_BYTES + _RECORD_OVERHEAD_BYTES)
    batch_size: int | None = Field(None, ge=1, le=limits.EVENT_BYTES)
    linger_ms: int | None = Field(None, ge=0, le=1_000)

    # These two ranges don't overlap, so a heartbeat always falls within a session.
    heartbeat_interval_ms: int | None = Field(None, ge=100, le=5_000)
    session_timeout_ms: int | None = Field(None, ge=6_000, le=300_000)
    max_poll_interval_ms: int | None = Field(None, ge=60_000, le=3_600_000)
    fetch_max_bytes: int | None = Field(None, ge=1, le=2**30)
    max_partition_fetch_bytes: int | None = Field(None, ge=1, le=2**30)

    def as_config(self) -> dict[str, object]:
        config = self.model_dump(exclude_none=True)
        if self.compression_type == "none":
            config["compression_type"] = None
        return config


NAMES = [str(field.alias) for field in Properties.model_fields.values()]


def parse_properties(given: Mapping[str, str]) -> Properties:
    """Raises a ValueError that repeats no value, since a pasted one may be a secret."""
    for name in given:
        if name not in NAMES:
            raise ValueError(_why_not(name))
    try:
        properties = Properties.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{first['loc'][0]}: {first['msg']}") from None
    idle_ms = properties.connections_max_idle_ms
    if idle_ms is not None and idle_ms <= properties.request_timeout_ms:
        raise ValueError("connections.max.idle.ms should be more than request.timeout.ms")
    return properties


def _why_not(name: str) -> str:
    for reason, names in _FIXED.items():
        if name in names:
            return f"{name} can't be changed, since {reason}"
    if name.startswith(_CONNECTION):
        return f"{name} can't be set here. Brokers, TLS and SASL have settings of their own"
    closest = difflib.get_close_matches(name, NAMES, n=1, cutoff=0.75)
    hint = f"Did you mean {closest[0]}?" if closest else f"These are: {', '.join(NAMES)}"
    return f"{name} is not a property that can be set. {hint}"
