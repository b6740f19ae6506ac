"""Making an earlier version live again, in one step."""

from collections.abc import Sequence

from boughtwith.service.store.connection import Store
from boughtwith.service.store.rules.retention import place_to_offer
from boughtwith.service.store.rules.undo import DROP, run_on_kept, unfenced
from boughtwith.service.store.rules.versions import CONFIRM, VersionInfo, kept_infos

_ROLL_BACK = f"""{DROP}
local paused, waiting_jobs, overruled_jobs = KEYS[1], KEYS[2], KEYS[3]
local leaving, target = ARGV[1], place[ARGV[2]]
if not target or (leaving ~= '' and leaving ~= kept[1].id) then return end
for at = target - 1, 1, -1 do drop(kept[at], kept[target], 'UNLINK') end
redis.call('SET', paused, 1)
for _, job in ipairs(redis.call('HKEYS', waiting_jobs)) do
  redis.call('SADD', overruled_jobs, job)
end
{CONFIRM}
return kept[target].id
"""


def rollback_offer(kept: Sequence[VersionInfo]) -> str | None:
    """Where a rollback goes if it names no version."""
    place = place_to_offer([info.mined_at.timestamp() for info in kept])
    return kept[place].version if place else None


def roll_back(store: Store, leaving: str = "", to: str = "") -> str | None:
    """Make a kept version live, by default the one on offer, and discard the newer ones.

    It pauses the schedule, and overrules every re-mine that has been requested and has not ended.
    None if there is no such version, or if the one that the caller is `leaving` is not live.
    """
    keys, to = store.keys, to or rollback_offer(kept_infos(store)) or ""
    own = [keys.paused, keys.waiting_jobs, keys.overruled_jobs, keys.confirmed_at]
    version = run_on_kept(store, unfenced(store, "allow-oom"), _ROLL_BACK, own, leaving, to)
    return version.decode() if version else None
