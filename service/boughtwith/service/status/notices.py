"""What an operator should be told about a status, and what to do about it."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple, get_args

from boughtwith.service.settings import variable
from boughtwith.service.status.models import Code, Level, Notice, RecentEvents, Remedy, Status
from boughtwith.service.store.health.history import STEP_SECONDS, StatusReading
from boughtwith.service.store.health.order_counts import OrderCounts

MISSED_REMEDY = (
    "If you changed logs at a lag of 0, nothing is lost. Otherwise import the orders of that "
    "time and, if they expired, raise the topic's retention."
)
TREND_READINGS = 12
_STALL_READINGS = 4
_LAG_SECONDS = 30
"""A lag that the consumers can read in less time than this is no cause for concern."""
_FEW_RECENT = 0.05
"""A steady shop's last days hold more of its window than this share."""
_FAILING_SHARE = 0.5
_TUNING_SECONDS = 300
"""A run may have to wait this long for tuning."""

_START_MINER = "Start one with `boughtwith run miner`."
_REMINE = "Re-mine from the console, or run `boughtwith remine`."
_SEND_ORDERS = (
    "Send checkouts to `POST /v1/events`, or load past orders in the console or with "
    "`boughtwith import FILE`."
)
_REMEDIES: dict[Code, Remedy] = {
    "no_events": "uploads",
    "no_baskets": "uploads",
    "below_thresholds": "uploads",
    "missed_offsets": "uploads",
    "window_moved": "uploads",
    "unusable_events": "rejected",
    "mining_failed": "remine",
    "stale_rules": "remine",
    "paused": "remine",
    "first_run_pending": "remine",
    "no_suggestions": "cart",
}


class Diagnostics(NamedTuple):
    """What is known besides the status."""

    recent: list[StatusReading]
    """It holds up to `TREND_READINGS`, oldest first."""
    unmined_seconds: float | None
    """How long orders have waited for the re-miner. None if none waits."""
    only_single_items: bool
    remine_interval: float
    failures: Mapping[str, str] = MappingProxyType({})
    """The permanent error of each role that has one."""
    is_log_refused: bool = False
    is_compacted: bool = False
    routed_partitions: int | None = None
    """How many the API writes to, if a producer writes to further ones."""
    suggests_nothing: bool = False
    """No bestseller, alone in a cart, gets a suggestion from the live rules."""
    other_secrets: tuple[str, ...] = ()
    """The roles whose customer secret is not the API's."""


def notices_for(status: Status, diagnostics: Diagnostics) -> list[Notice]:
    """The worst notice comes first. If there are no rules, one of them says why."""
    found = [
        *_about_servers(diagnostics),
        *_about_topics(status, diagnostics),
        *_about_events(status, diagnostics),
        *_about_mining(status, diagnostics),
    ]
    found += _about_window(status.orders)
    if status.version and not status.rules:
        found.append(_why_no_rule_passes(status, diagnostics))
    elif not status.version and not any(notice.level == "failing" for notice in found):
        found.append(_why_nothing_is_mined(status, diagnostics))
    return sorted(found, key=lambda notice: -get_args(Level).index(notice.level))


def _notice(code: Code, level: Level, message: str, action: str) -> Notice:
    return Notice(
        code=code, level=level, message=message, action=action, remedy=_REMEDIES.get(code)
    )


def _about_servers(diagnostics: Diagnostics) -> Iterator[Notice]:
    for cause in dict.fromkeys(diagnostics.failures.values()):
        roles = ", ".join(role for role, its in diagnostics.failures.items() if its == cause)
        action = "Correct the permission, key or setting that it names. Nothing stored is lost."
        yield _notice("permanent_error", "failing", f"{cause} Affected: {roles}.", action)
    if others := diagnostics.other_secrets:
        message = f"The API's customer secret is not that of: {', '.join(others)}."
        action = (
            f"Give every role the same `{variable('customer_secret')}`. Then import the orders "
            "of that time again, and repeat any request to forget."
        )
        yield _notice("customer_keys_differ", "warning", message, action)
    if diagnostics.is_compacted:
        message = "The Kafka topic is compacted, so it deletes all but the last event of a cart."
        action = "Set the topic's `cleanup.policy=delete`. Import the orders of any missed offsets."
        yield _notice("topic_compacted", "failing", message, action)


def _about_topics(status: Status, diagnostics: Diagnostics) -> Iterator[Notice]:
    if stopped := [topic.topic for topic in status.topics if topic.state == "stopped"]:
        message = f"No mapper is reading: {', '.join(stopped)}."
        action = "Start one with `boughtwith run mapper`, or look at its log."
        yield _notice("no_mapper", "failing", message, action)
    for topic in status.topics:
        if topic.cause and topic.cause not in diagnostics.failures.values():
            message = f"Reading {topic.topic} is paused: {topic.cause.rstrip('.')}."
            action = "Remove the cause. Reading then goes on by itself from where it was."
            yield _notice("topic_paused", "failing", message, action)
        elif not topic.mapped and (topic.passed_over or topic.rejected):
            message = (
                f"The mapping has matched no record of {topic.topic}: "
                f"{topic.passed_over:,} were passed over, and {topic.rejected:,} rejected."
            )
            action = f"Correct it, restart, and run `boughtwith reread {topic.topic}`."
            yield _notice("topic_unmatched", "warning", message, action)


def _about_events(status: Status, diagnostics: Diagnostics) -> Iterator[Notice]:
    events, recent = status.events, diagnostics.recent
    if events.lag is None and not diagnostics.is_log_refused:
        message = "The event log can't be reached, so new events are refused."
        yield _notice("log_away", "failing", message, "Check Kafka, and the API's log.")
    elif events.lag and _is_stalled(recent, events.read) and "consumer" not in diagnostics.failures:
        message = f"No consumer is reading events. Waiting: {events.lag:,}."
        action = "Start one with `boughtwith run consumer`, or look at its log."
        yield _notice("no_consumer", "failing", message, action)
    elif events.lag and _is_falling_behind(recent, events.lag):
        message = f"Events arrive faster than they are read. Waiting: {events.lag:,}."
        action = "If it lasts, give the consumer more CPU or, with Kafka, run more consumers."
        yield _notice("lag_growing", "warning", message, action)
    if status.recent_events.unusable_share:
        yield _about_unusable(status.recent_events)
    if routed := diagnostics.routed_partitions:
        message = (
            f"A producer writes beyond the topic's first {routed} partitions. Carts that were open "
            "when it began are whole if it partitions by murmur2 and the consumer had no lag."
        )
        action = (
            f"In a quiet hour, raise `{variable('kafka_routed_partitions')}` to cover them all."
        )
        yield _notice("partitions_added", "info", message, action)
    if events.missed:
        # The count never falls, so a warning would never clear.
        message = (
            "The event log was replaced, or deleted offsets before they were read. "
            f"Counted as missed: {events.missed:,}."
        )
        yield _notice("missed_offsets", "info", message, MISSED_REMEDY)


def _about_unusable(recent: RecentEvents) -> Notice:
    counts = [
        f"{count} of the last {total} {words}"
        for count, total, words in [
            (recent.refused, recent.sent, "sent were refused"),
            (recent.skipped, recent.sent, "sent were skipped"),
            (recent.rejected, recent.read, "read were rejected"),
        ]
        if count
    ]
    message = (
        f"Events can't be used: {', '.join(counts)}. Commonest cause: {recent.commonest_cause}"
    )
    action = "Correct the sender, and send those events again."
    if recent.rejected:
        action += " Rejected events are listed in the console, and at `/v1/admin/dead-letters`."
    level: Level = "failing" if recent.unusable_share >= _FAILING_SHARE else "warning"
    return _notice("unusable_events", level, message, action)


def _is_stalled(recent: list[StatusReading], read: int) -> bool:
    stuck = [one for one in recent[-_STALL_READINGS:] if one.lag and one.events == read]
    return len(stuck) == _STALL_READINGS


def _is_falling_behind(recent: list[StatusReading], lag: int) -> bool:
    """True if the lag grew in each third of the last minute, and is too large to clear soon."""
    if len(recent) < TREND_READINGS:
        return False
    lags = [one.lag or 0 for one in recent[:: TREND_READINGS // 3]]
    rate = (recent[-1].events - recent[0].events) / (STEP_SECONDS * (len(recent) - 1))
    return all(a < b for a, b in pairwise([*lags, lag])) and lag > rate * _LAG_SECONDS


def _about_mining(status: Status, diagnostics: Diagnostics) -> Iterator[Notice]:
    waited = diagnostics.unmined_seconds
    usual = diagnostics.remine_interval + (status.mining_seconds or 0)
    if status.last_error:
        action = "Remove the cause, and then re-mine. Any earlier rules are still served."
        message = f"The last re-mine failed: {status.last_error}"
        yield _notice("mining_failed", "failing", message, action)
    if not status.miner_running and waited is not None:
        message = "Orders have arrived, but no re-miner is running."
        yield _notice("no_miner", "failing", message, _START_MINER)
    elif not status.miner_running and status.version:
        message = "No re-miner is running, so new orders won't change the rules."
        yield _notice("no_miner", "warning", message, _START_MINER)
    elif waited and waited > 3 * usual + _TUNING_SECONDS and not status.paused:
        message = f"Orders have waited {waited / 60:,.0f} minutes to be mined."
        yield _notice("stale_rules", "warning", message, f"Look at the re-miner's log. {_REMINE}")
    if status.paused:
        message = "Paused by a rollback: new orders won't change the rules until the next re-mine."
        yield _notice("paused", "warning", message, _REMINE)
    if status.rules and diagnostics.suggests_nothing:
        message = (
            "There are rules, but no product gets a suggestion: none is bought with another "
            "more often than chance explains, or those that are can't be shown."
        )
        action = (
            "Ask `boughtwith explain ITEM` why. Until more orders come, ask with "
            f"`fallback=popular`, or serve the plain rules with `{variable('pick')}=lift`."
        )
        yield _notice("no_suggestions", "warning", message, action)
    if status.looks_like_noise:
        message = "The baskets look like noise, so only significant rules are used."
        action = "Check that each order holds one customer's items, under ids that stay the same."
        yield _notice("looks_like_noise", "warning", message, action)


def _about_window(orders: OrderCounts) -> Iterator[Notice]:
    if orders.outside_window and orders.recent < _FEW_RECENT * orders.in_window:
        message = (
            f"The window follows the newest order, and its last {orders.window_days:g} "
            f"days hold only {orders.recent:,}. So the newest {orders.in_window:,} orders are "
            f"mined, and {orders.outside_window:,} older ones are not."
        )
        days = variable("window_days")
        action = f"Cancel any trial orders, import the orders in between, or raise `{days}`."
        yield _notice("window_moved", "info", message, action)
    if orders.deleted:
        # The count never falls, so a warning would never clear.
        message = (
            "The oldest orders outside the window were deleted, to keep the rest within "
            f"{orders.order_budget_mb:,} MiB: {orders.deleted:,} in all."
        )
        budget = variable("order_budget_mb")
        action = f"To have them for a wider window, raise `{budget}` and import them again."
        yield _notice("orders_deleted", "info", message, action)


def _why_nothing_is_mined(status: Status, diagnostics: Diagnostics) -> Notice:
    events, carts = status.events, status.carts
    if diagnostics.unmined_seconds is not None:
        message = "Orders have arrived, and the first rules are on their way."
        action = f"The next run starts within {diagnostics.remine_interval:g} seconds."
        return _notice("first_run_pending", "info", message, f"{action} Or re-mine now.")
    if lag := (events.lag or 0) + sum(topic.lag or 0 for topic in status.topics):
        message = f"The first events are waiting to be read: {lag:,}."
        action = "Wait a moment, and check that `boughtwith run consumer` is running."
        return _notice("reading_events", "info", message, action)
    if not events.accepted:
        return _notice("no_events", "info", "No event has arrived yet.", _SEND_ORDERS)
    if carts.open or carts.abandoned:
        message = "Carts have been filled, but none has been checked out. Rules come from orders."
        action = "Send a `checkout` event with the cart's id when an order is placed."
        return _notice("no_checkouts", "info", message, action)
    message = "Events have arrived, but they have left no order to mine."
    return _notice("no_baskets", "info", message, _SEND_ORDERS)


def _why_no_rule_passes(status: Status, diagnostics: Diagnostics) -> Notice:
    is_coming = diagnostics.unmined_seconds is not None or status.events.lag
    if not status.items and is_coming and not status.paused:
        return _why_nothing_is_mined(status, diagnostics)
    if not status.items:
        message = "No basket is left to mine: the orders were cancelled, or their items ignored."
        return _notice("no_baskets", "warning", message, _SEND_ORDERS)
    if diagnostics.only_single_items:
        message = "Every basket holds a single item, so nothing was bought together."
        action = "Send all the items of an order in one checkout, under one order id."
        return _notice("single_item_baskets", "warning", message, action)
    needed = f"{status.min_counts[:2][-1]:,} or more baskets"
    settings = f"`{variable('min_count')}` or `{variable('min_support')}`"
    if confidence := status.versions[0].min_confidence:
        needed += f" with a confidence of {confidence * 100:g}%"
        settings = f"`{variable('min_confidence')}`, {settings}"
    message = f"No two items were bought together in {needed}, which a rule needs."
    action = f"Wait for more orders, import past ones, or lower {settings}."
    return _notice("below_thresholds", "warning", message, action)
