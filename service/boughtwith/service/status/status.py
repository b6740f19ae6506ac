"""Gathers the status from what the roles have stored."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from boughtwith.miner.ranking import Recommender, Request
from boughtwith.service.domain.errors import PermanentError, UnavailableError
from boughtwith.service.event_log.interface import EventLog
from boughtwith.service.mapping.topics import mapped_topics
from boughtwith.service.recommend.live import LiveRules
from boughtwith.service.settings import Settings
from boughtwith.service.status.held_back import held_back
from boughtwith.service.status.models import (
    CartCounts,
    CartRecords,
    Customers,
    EventCounts,
    Status,
    Window,
)
from boughtwith.service.status.notices import TREND_READINGS, Diagnostics, notices_for
from boughtwith.service.status.recent import sum_up
from boughtwith.service.status.topics import topic_status
from boughtwith.service.store.connection import Store
from boughtwith.service.store.health.failures import read_failures
from boughtwith.service.store.health.freshness import Freshness, read_freshness
from boughtwith.service.store.health.history import read_readings
from boughtwith.service.store.health.order_counts import read_order_counts
from boughtwith.service.store.health.outcomes import read_outcomes
from boughtwith.service.store.health.runs import is_miner_running, read_last_error
from boughtwith.service.store.histories import count_histories
from boughtwith.service.store.partitions import read_progress, unread
from boughtwith.service.store.proof import count_records
from boughtwith.service.store.rules import versions
from boughtwith.service.store.rules.rollback import rollback_offer

_TRIED_PRODUCTS = 5_000
"""The search for a suggestion is made for each version, so it can't go through a large shop."""
_SUGGESTS: WeakKeyDictionary[Recommender, bool] = WeakKeyDictionary()


class LogState(NamedTuple):
    end_offsets: dict[int, int] | None = None
    """None if the log is away, or refuses."""
    is_compacted: bool = False
    refusal: str | None = None


def ask_log(log: EventLog) -> LogState:
    try:
        return LogState(log.end_offsets(), log.is_compacted())
    except PermanentError as error:
        return LogState(refusal=str(error))
    except UnavailableError:
        return LogState()


def read_status(settings: Settings, store: Store, rules: LiveRules, log: LogState) -> Status:
    status, freshness = read_figures(settings, store, log.end_offsets)
    status.recent_events = sum_up(read_outcomes(store, "api"), read_outcomes(store, "consumer"))
    with suppress(UnavailableError):  # the rules are not loaded yet
        status.held_back = held_back(rules.live().recommender)
    known, forgotten, keepers = count_histories(store)
    status.customers = Customers(
        enabled=bool(settings.customer_secret), known=known, forgotten=forgotten
    )
    status.cart_records = CartRecords(**count_records(store)._asdict())
    failures = {str(role): cause for role, cause in read_failures(store).items()}
    ruleless = None if status.rules else status.version
    diagnostics = Diagnostics(
        recent=[reading for _, reading in read_readings(store, TREND_READINGS)],
        unmined_seconds=freshness.unmined_seconds,
        only_single_items=bool(
            ruleless and versions.count_lines(store, ruleless) <= status.baskets
        ),
        remine_interval=settings.longest_remine_wait,
        failures=failures | ({"api": log.refusal} if log.refusal else {}),
        is_log_refused=log.refusal is not None,
        is_compacted=log.is_compacted,
        routed_partitions=_routed_partitions(settings, store, log),
        suggests_nothing=_suggests_nothing(rules),
        other_secrets=_other_secrets(settings, store, keepers if status.miner_running else None),
    )
    status.notices = notices_for(status, diagnostics)
    if status.notices and (worst := status.notices[0].level) != "info":
        status.health = worst
    return status


def _routed_partitions(settings: Settings, store: Store, log: LogState) -> int | None:
    routed = int(store.call("HGET", store.keys.log_state, f"routed:{settings.kafka_topic}") or 0)
    return routed if 0 < routed <= max(log.end_offsets or [0]) else None


def read_figures(
    settings: Settings, store: Store, end_offsets: dict[int, int] | None
) -> tuple[Status, Freshness]:
    """The status without its recent events, customers, what is held back, notices and health."""
    progress = read_progress(store)
    partitions = progress.values()
    topics = [topic_status(store, name) for name in mapped_topics(settings)]
    freshness = read_freshness(store, progress)
    kept = versions.kept_infos(store)
    live = kept[0] if kept else None
    window = None
    if live and live.oldest_basket and live.newest_basket:
        window = Window(oldest_basket=live.oldest_basket, newest_basket=live.newest_basket)
    status = Status(
        version=live.version if live else None,
        baskets=live.baskets if live else 0,
        rules=live.rules if live else 0,
        items=live.items if live else 0,
        min_counts=live.min_counts if live else [],
        mined_at=live.mined_at if live else None,
        rule_age_seconds=_seconds_since(live.mined_at) if live else None,
        checked_age_seconds=freshness.checked_seconds if live else None,
        window=window,
        orders=read_order_counts(store, settings),
        mining_seconds=live.mining_seconds if live else None,
        tuning=live.tuning if live else None,
        looks_like_noise=live.chance.is_noise if live else False,
        paused=versions.is_paused(store),
        miner_running=is_miner_running(store),
        last_error=read_last_error(store),
        item_id=settings.item_id,
        events=EventCounts(
            accepted=sum(partition.accepted for partition in partitions),
            rejected=sum(one.rejected for one in partitions) + sum(one.rejected for one in topics),
            missed=sum(one.missed for one in partitions) + sum(one.missed for one in topics),
            rerouted=sum(partition.rerouted for partition in partitions),
            tombstones=sum(partition.tombstones for partition in partitions),
            lag=None if end_offsets is None else unread(progress, end_offsets),
        ),
        topics=topics,
        carts=CartCounts(
            open=sum(partition.open_carts for partition in partitions),
            abandoned=sum(partition.abandoned_carts for partition in partitions),
        ),
        versions=kept,
        rollback_offer=rollback_offer(kept),
    )
    return status, freshness


def _other_secrets(settings: Settings, store: Store, miners: str | None) -> tuple[str, ...]:
    """The roles whose secret's fingerprint is known, and is not ours."""
    consumers = {partition.fingerprint for partition in read_progress(store).values()}
    agreeing = {None, key.fingerprint if (key := settings.customer_key()) else ""}
    found = {"consumer": consumers, "miner": {miners}}
    return tuple(role for role, fingerprints in found.items() if fingerprints - agreeing)


def _suggests_nothing(rules: LiveRules) -> bool:
    """This asks the rules that the worker serves, even if they are a version behind."""
    try:
        info, recommender = rules.live()
    except UnavailableError:
        return False
    if not info or not info.rules:
        return False
    if recommender not in _SUGGESTS:
        totals = recommender.table.totals
        bestsellers = np.argsort(totals.item_counts)[: -_TRIED_PRODUCTS - 1 : -1]
        carts = ([totals.ids[code]] for code in bestsellers.tolist())
        _SUGGESTS[recommender] = any(
            recommender.answer(Request(cart, 1, now=time.time())).lines for cart in carts
        )
    return not _SUGGESTS[recommender]


def _seconds_since(moment: datetime) -> float:
    """Never negative, though another machine's clock gave the moment."""
    return round(max(0, (datetime.now(UTC) - moment).total_seconds()), 3)
