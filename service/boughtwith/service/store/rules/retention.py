"""Which versions are kept: the newest, and ever fewer of the older ones, back to a day or more."""

from collections.abc import Sequence
from functools import partial

from boughtwith.service.domain.errors import RedisFullError
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.rules.undo import DROP, run_on_kept
from boughtwith.service.store.rules.versions import kept_infos, kept_versions
from boughtwith.service.store.rules.workers import read_versions

RECENT_VERSIONS = 5
_PERIODS_SECONDS = (60, 600, 3_600, 6 * 3_600, 24 * 3_600)
_LEAST_STEP_SECONDS = 30
"""A busy shop's rollback undoes this much or more, and its target is kept this long or more."""

_DROP_UNLESS_LIVE = f"""{DROP}
local at = place[ARGV[1]]
if at and at > 1 then drop(kept[at], kept[at + 1], ARGV[2]) end
"""
_DELETE = """
redis.call('UNLINK', unpack(KEYS, 2))
redis.call('SREM', KEYS[1], ARGV[1])
"""


def places_to_keep(times: Sequence[float]) -> set[int]:
    """Choose the versions to keep, given when each was mined, newest first.

    Each period keeps the versions that were live when it last began and the time before that, or
    else the oldest. Periods go by the clock, so that a version stays chosen while it ages.
    """
    places = range(len(times))
    keep = set(places[:RECENT_VERSIONS])
    for period in _PERIODS_SECONDS if times else ():
        began = times[0] // period * period
        for moment in (began, began - period):
            keep.add(next((place for place in places if times[place] <= moment), places[-1]))
    return keep


def place_to_offer(times: Sequence[float]) -> int | None:
    """The previous version, unless they come so fast that nobody could tell it from the live one.

    It would then also be gone before a person confirms.
    """
    recent = times[:RECENT_VERSIONS]
    if len(recent) == RECENT_VERSIONS and recent[0] - recent[-1] < _PERIODS_SECONDS[0]:
        lasting = (place for place in places_to_keep(times) if place >= RECENT_VERSIONS)
        far_enough = (place for place in lasting if times[0] - times[place] >= _LEAST_STEP_SECONDS)
        return min(far_enough, default=len(times) - 1)
    return 1 if times[1:] else None


def thin_out(store: Store, lease: Lease) -> None:
    """Delete the versions that are no longer wanted, and those that were left half written."""
    keys = store.keys
    begun = {version.decode() for version in store.call("SMEMBERS", keys.begun_versions)}
    for version in begun.difference(kept_versions(store)):
        lease.run(_DELETE, [keys.begun_versions, *keys.version(version)], version, when_full=True)
    infos = kept_infos(store)
    keep, in_use = places_to_keep([it.mined_at.timestamp() for it in infos]), read_versions(store)
    for place, info in enumerate(infos):
        if place not in keep and info.version not in in_use:
            _drop(store, lease, info.version, "UNLINK")


def drop_oldest(store: Store, lease: Lease, *, sparing: int) -> bool:
    """Drop the oldest version, and say whether there was one besides the newest `sparing`."""
    if spare := kept_versions(store)[sparing:]:
        # UNLINK frees memory later, so the next write would be refused and cost another version.
        _drop(store, lease, spare[-1], "DEL")
    return bool(spare)


def make_room(store: Store, lease: Lease) -> None:
    """Old versions must not keep new orders out. The previous one stays, for a rollback."""
    while _is_full(lease) and drop_oldest(store, lease, sparing=2):
        pass


def _is_full(lease: Lease) -> bool:
    try:
        lease.run("", [])
    except RedisFullError:
        return True
    return False


def _drop(store: Store, lease: Lease, version: str, delete_command: str) -> None:
    run = partial(lease.run, when_full=True)
    run_on_kept(store, run, _DROP_UNLESS_LIVE, [], version, delete_command)
