"""Sums up what became of the newest events."""

import re
from collections import Counter

from boughtwith.service.status.models import RecentEvents
from boughtwith.service.store.health.outcomes import Run

_FEWEST_UNUSABLE = 5
"""Fewer unusable events than this are ignored, unless no other event has come."""


def sum_up(at_api: list[Run], at_consumer: list[Run]) -> RecentEvents:
    """Each stage's runs come newest first."""
    sent, read = _by_outcome(at_api), _by_outcome(at_consumer)
    # What the API has accepted may be the very events that the consumer rejects.
    stages = (sent, sent["accepted"] or read["accepted"]), (read, read["accepted"])
    shares = [
        unusable / counts.total()
        for counts, any_usable in stages
        if (unusable := counts.total() - counts["accepted"])
        >= (_FEWEST_UNUSABLE if any_usable else 1)
    ]
    return RecentEvents(
        sent=sent.total(),
        refused=sent["refused"],
        skipped=sent["skipped"],
        read=read.total(),
        rejected=read["rejected"],
        unusable_share=max(shares, default=0),
        commonest_cause=_commonest_cause([*at_api, *at_consumer]),
    )


def _by_outcome(runs: list[Run]) -> Counter[str]:
    return Counter(run.outcome for run in runs for _ in range(run.events))


def _commonest_cause(runs: list[Run]) -> str | None:
    """Causes that differ only in their numbers count as one, shown by the newest."""
    alike: dict[str, list[str]] = {}
    for run in runs:
        if run.cause:
            alike.setdefault(re.sub(r"\d", "", run.cause), []).extend([run.cause] * run.events)
    return max(alike.values(), key=len)[0] if alike else None
