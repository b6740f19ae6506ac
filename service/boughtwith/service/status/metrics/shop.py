"""The figures that the roles have stored in Redis. Every API reports the same ones."""

import asyncio
from collections.abc import Collection
from concurrent.futures import wait
from typing import get_args

from prometheus_client.core import CounterMetricFamily, Metric

from boughtwith.service.domain.errors import PermanentError, UnavailableError
from boughtwith.service.event_log.interface import EventLog
from boughtwith.service.recommend.live import LiveRules
from boughtwith.service.settings import Settings
from boughtwith.service.status.metrics.exposition import gauges, labelled
from boughtwith.service.status.metrics.shared_read import SharedRead
from boughtwith.service.status.models import Code, RecentEvents, Status, TopicStatus
from boughtwith.service.status.status import LogState, ask_log, read_status
from boughtwith.service.status.topics import COUNTS
from boughtwith.service.store.connection import Store
from boughtwith.service.store.health.runs import read_runs

_LOG_SECONDS, _SCRAPE_SECONDS = 2, 4
"""Both are well below Prometheus's 10-second timeout."""


class ShopMetrics:
    def __init__(self, settings: Settings, store: Store, log: EventLog, rules: LiveRules) -> None:
        self._settings, self._store, self._event_log, self._rules = settings, store, log, rules
        self._log = SharedRead(self._ask_log, _LOG_SECONDS)
        self._last_log = LogState()
        self._figures = SharedRead(self._read, _SCRAPE_SECONDS)

    async def collect(self) -> list[Metric]:
        figures, seconds = self._figures.latest()
        if seconds and not figures.done():
            await asyncio.wait([asyncio.wrap_future(figures)], timeout=seconds)
        return figures.result() if figures.done() else [_servers(redis=False)]

    def _read(self) -> list[Metric]:
        # A silent Kafka must not hide what Redis knows, and a throttled one must not seem away.
        asked, seconds = self._log.latest()
        wait([asked], seconds)
        log = self._last_log
        try:
            status = read_status(self._settings, self._store, self._rules, log)
            runs, spent = read_runs(self._store)
        except PermanentError:
            return [_servers(redis=True), _notices(["permanent_error"])]
        except UnavailableError:
            return [_servers(redis=False)]
        servers = {"redis": True}
        if self._settings.logs_to_kafka:
            servers["kafka"] = log.end_offsets is not None or log.refusal is not None
        return [
            _servers(**servers),
            _notices([notice.code for notice in status.notices]),
            *_rules(status, self._settings.longest_remine_wait),
            *_consumed(status),
            *_topics(status.topics),
            *_recent(status.recent_events),
            labelled("boughtwith_remines_total", "Re-mines that ended.", "outcome", runs),
            labelled(
                "boughtwith_remine_seconds_total", "The time that they took.", "outcome", spent
            ),
        ]

    def _ask_log(self) -> None:
        self._last_log = ask_log(self._event_log)


def _servers(**answered: bool) -> Metric:
    return labelled("boughtwith_server_up", "It answered in time.", "server", answered)


def _notices(present: Collection[Code]) -> Metric:
    shown = {code: code in present for code in get_args(Code)}
    return labelled("boughtwith_notice", "The status has this notice.", "code", shown)


def _topics(topics: list[TopicStatus]) -> list[Metric]:
    records = CounterMetricFamily(
        "boughtwith_topic_records_total", "Records of mapped topics.", labels=["topic", "outcome"]
    )
    for topic in topics:
        for outcome in COUNTS:
            records.add_metric([topic.topic, outcome], getattr(topic, outcome))
    lags = {topic.topic: topic.lag for topic in topics if topic.lag is not None}
    return [records, labelled("boughtwith_topic_lag", "Offsets not read yet.", "topic", lags)]


def _recent(recent: RecentEvents) -> list[Metric]:
    kinds = recent.model_dump(include={"sent", "refused", "skipped", "read", "rejected"})
    counts = labelled("boughtwith_recent_events", "Of the newest.", "kind", kinds)
    meaning = "The share of the newest events that could not be used."
    return [counts, *gauges(("boughtwith_unusable_events_ratio", meaning, recent.unusable_share))]


def _rules(status: Status, interval: float) -> list[Metric]:
    hit_rate = status.tuning.hit_rate if status.tuning else None
    return gauges(
        ("boughtwith_rule_age_seconds", "Since the rules were mined.", status.rule_age_seconds),
        (
            "boughtwith_rule_checked_age_seconds",
            "Since the rules were last found up to date.",
            status.checked_age_seconds,
        ),
        ("boughtwith_miner_running", "A re-miner holds the lease.", status.miner_running),
        ("boughtwith_remine_paused", "A rollback has paused the schedule.", status.paused),
        ("boughtwith_remine_failing", "The last re-mine failed.", status.last_error is not None),
        ("boughtwith_remine_interval_seconds", "The longest wait between re-mines.", interval),
        ("boughtwith_mining_seconds", "The time to mine the live rules.", status.mining_seconds),
        ("boughtwith_rules", "The live rules.", status.rules),
        ("boughtwith_baskets", "The baskets that they were mined from.", status.baskets),
        ("boughtwith_hit_ratio", "The hit rate on held-out baskets at the last tuning.", hit_rate),
    )


def _consumed(status: Status) -> list[Metric]:
    events, meaning = status.events, "Events that consumers dealt with."
    outcomes = {"used": events.accepted, "rejected": events.rejected, "missed": events.missed}
    return [
        labelled("boughtwith_consumer_events_total", meaning, "outcome", outcomes),
        *gauges(
            ("boughtwith_consumer_lag", "Offsets that have not been read.", status.events.lag),
            ("boughtwith_open_carts", "Carts that are being filled.", status.carts.open),
            ("boughtwith_abandoned_carts", "Carts that were left.", status.carts.abandoned),
        ),
    ]
