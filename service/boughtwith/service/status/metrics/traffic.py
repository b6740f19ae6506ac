"""What an API has been asked and sent, over all its workers."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

Source = Literal["events", "shopify", "woocommerce", "segment", "mapped"]
Outcome = Literal["accepted", "invalid", "unavailable"]
Lookup = Literal["found", "unknown", "unavailable"]
DropCause = Literal["idle", "stalled", "too_many", "invalid"]

_BOUNDS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_REQUESTS = "boughtwith_http_request_seconds"
_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_MEMORY = Path("/dev/shm")


@contextmanager
def shared_between_workers(host: str, port: int) -> Iterator[None]:
    """Have the workers that start in this block count in one private folder.

    The caller must hold the port, so that any earlier folder for it is one that a killed API left.
    The folder is in memory where possible, since a write to a mapped file crashes on a full disk.
    """
    parent = _MEMORY if os.access(_MEMORY, os.W_OK) else Path(tempfile.gettempdir())
    prefix = f"boughtwith-metrics-{host}-{port}-"
    for leftover in parent.glob(f"{prefix}*"):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as os.environ[_FOLDER_VARIABLE]:
        yield


class Traffic:
    def __init__(self, hot_route: str) -> None:
        from boughtwith.miner.ranking import EmptyReason  # Only an API worker needs Numba.

        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, **labels: tuple[str, ...]) -> Counter:
            made = Counter(f"boughtwith_{name}", meaning, labels, registry=registry)
            # Prometheus can't see a rise in a series that did not start at zero.
            for values in product(*labels.values()):
                made.labels(*values)
            return made

        reasons = get_args(EmptyReason)
        self._empty = counter("empty_answers", "Answers with no suggestion.", reason=reasons)
        self._dropped = counter(
            "dropped_connections", "Connections that we ended.", cause=get_args(DropCause)
        )
        self._events = counter(
            "api_events",
            "Events sent to the API.",
            source=get_args(Source),
            outcome=get_args(Outcome),
        )
        lookups = counter("history_lookups", "Customers looked up.", outcome=get_args(Lookup))
        self._lookups = cache(lookups.labels)
        # One histogram also counts the responses, since a second metric would slow each request.
        meaning, labels = "The time to answer a request.", ["route", "status"]
        self._requests = cache(
            Histogram(_REQUESTS, meaning, labels, buckets=_BOUNDS, registry=registry).labels
        )
        for status in ("200", "429", "500", "503"):
            self._requests(hot_route, status)
        if _FOLDER_VARIABLE in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

    def note_request(self, route: str, status: str, seconds: float) -> None:
        self._requests(route, status).observe(seconds)

    def note_empty_answer(self, reason: str) -> None:
        self._empty.labels(reason).inc()

    def note_lookup(self, outcome: Lookup) -> None:
        self._lookups(outcome).inc()

    def note_dropped_connection(self, cause: DropCause) -> None:
        self._dropped.labels(cause).inc()

    def note_events(self, source: Source, outcome: Outcome, count: int) -> None:
        self._events.labels(source, outcome).inc(count)

    def collect(self) -> Iterator[Metric]:
        for family in self._registry.collect():
            yield from _split_requests(family) if family.name == _REQUESTS else [family]


def _split_requests(requests: Metric) -> list[Metric]:
    """Give the responses by route and status, and their times by route alone."""
    responses = CounterMetricFamily(
        "boughtwith_http_responses", "Responses sent.", labels=["route", "status"]
    )
    by_route: defaultdict[tuple[str, str, str | None], float] = defaultdict(float)
    for sample in requests.samples:
        route = sample.labels["route"]
        by_route[sample.name, route, sample.labels.get("le")] += sample.value
        if sample.name.endswith("_count"):
            responses.add_metric([route, sample.labels["status"]], sample.value)
    latency = Metric(_REQUESTS, requests.documentation, "histogram")
    for (name, route, bound), value in by_route.items():
        latency.add_sample(name, {"route": route} | ({"le": bound} if bound else {}), value)
    return [responses, latency]
