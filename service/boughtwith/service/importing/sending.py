"""Sending many entries in requests within the service's limits, retrying while it restarts."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.importing.client import Client

RETRY_PAUSES = (0.25, 0.5, 1, 2, 4, *[8] * 14)
"""Seconds between tries: about two minutes in all, in which a broker or Redis can restart."""


class Display(Protocol):
    """Where a long task tells the user how it is going."""

    def tell(self, line: object) -> None: ...
    def spinner(self, label: str) -> AbstractContextManager[object]: ...
    def progress(
        self, label: str, total: int | None = None
    ) -> AbstractContextManager[Callable[[int], None]]: ...


class Batch(NamedTuple):
    entries: int
    body: bytes


def batched(
    entries: Iterable[bytes], max_entries: int, max_bytes: int, *, as_array: bool
) -> Iterator[Batch]:
    """JSON entries as request bodies, each a JSON array or else NDJSON."""
    start, separator, end = (b"[", b",", b"]") if as_array else (b"", b"\n", b"\n")
    max_brackets, padding = limits.BRACKETS - len(start), len(start + end)
    batch: list[bytes] = []
    size = brackets = 0
    for entry in entries:
        needed, opened = len(entry) + padding, entry.count(b"[") + entry.count(b"{")
        is_full = len(batch) == max_entries or size + needed > max_bytes
        if batch and (is_full or brackets + opened > max_brackets):
            yield Batch(len(batch), start + separator.join(batch) + end)
            batch, size, brackets = [], 0, 0
        batch.append(entry)
        size, brackets = size + needed, brackets + opened
    if batch:
        yield Batch(len(batch), start + separator.join(batch) + end)


def post_all(
    post: Callable[[bytes], Any], batches: Iterable[Batch], total: int, noun: str, display: Display
) -> Counter[str]:
    """Post each batch, and add up the answers' counts. On a failure, say how far it got."""
    sent, counts = 0, Counter[str]()
    with display.progress(f"Sending {noun}", total) as advance:
        for batch in batches:
            try:
                counts.update(post(batch.body))
            except BoughtwithError:
                if sent:
                    again = "import" if noun == "orders" else "send them"
                    display.tell(f"Sent {sent:,} of {total:,} {noun}. It is safe to {again} again.")
                raise
            sent += batch.entries
            advance(batch.entries)
    return counts


def post_with_retries(
    client: Client, display: Display, path: str, body: bytes, **params: Any
) -> Any:
    return with_retries(display, lambda: client.call("POST", path, content=body, params=params))


def with_retries(display: Display, call: Callable[[], Any]) -> Any:
    for number, pause in enumerate(RETRY_PAUSES):
        try:
            return call()
        except UnavailableError as error:
            if number == 0:
                display.tell(f"Waiting for the service: {error}")
            time.sleep(pause)
    return call()
