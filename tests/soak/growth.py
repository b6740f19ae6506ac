"""Over hundreds of re-mines of a sliding window, with products that come and go, nothing grows."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from boughtwith.service.store.rules.retention import RECENT_VERSIONS
from boughtwith.service.store.rules.versions import kept_versions, live_version
from tests.faults.one_machine import OneMachine
from tests.faults.shop import Shop
from tests.waiting import eventually

REMINES = 600
EVENTS_EACH = 1_000
SECONDS_EACH = 0.25
"""At least. Clean-up goes by the clock, and must come several times in each quarter of the run."""
ALLOWED_GROWTH = 1.1
WINDOW = {"window_days": 1, "window_min_baskets": 100, "order_budget_mb": 0, "cart_timeout": 86_400}


@dataclass(frozen=True)
class Growth:
    floors: dict[str, tuple[float, float]]
    """Each measure's lowest in the second and last quarters. Between clean-ups, it rises."""

    @property
    def differences(self):
        floors = self.floors.items()
        return [f"{name} grew" for name, (early, late) in floors if late > early * ALLOWED_GROWTH]

    def __str__(self):
        lines = [
            f"{name}: {then:,.1f}, then {now:,.1f}" for name, (then, now) in self.floors.items()
        ]
        title = f"{REMINES} re-mines of a sliding window, second quarter against last"
        return "\n  ".join([title, *lines, *(self.differences or ["all flat"])])


def measure_growth(folder):
    shop, samples = Shop(seed=1, gap=30, turnover=1), []
    with OneMachine(folder, remine_interval=0.05, **WINDOW) as machine:
        roles = {role: machine.up.child(f"run {role}") for role in ("api", "consumer", "miner")}
        for _ in range(REMINES):
            # On schedule, since the result of a requested re-mine is kept for an hour.
            version = live_version(machine.store)
            machine.api.send(shop.take(EVENTS_EACH))
            time.sleep(SECONDS_EACH)
            eventually(lambda old=version: live_version(machine.store) != old)
            machine.up.suggestions(shop.bestseller)
            samples.append(_sample(machine.store, roles))
        assert machine.api.status()["events"]["rejected"] == 0
    quarter = REMINES // 4
    periods = samples[quarter : 2 * quarter], samples[-quarter:]
    return Growth(
        {name: tuple(min(at[name] for at in period) for period in periods) for name in samples[0]}
    )


def _sample(store, roles):
    # Sales wait for their cart's record for ten minutes, which is longer than this run.
    store.call("XTRIM", store.keys.partition(0).sales, "MAXLEN", 0)
    # Versions reach their bound only after two days, so those kept for their age are left out.
    aged = kept_versions(store)[RECENT_VERSIONS:]
    keys = [key for one in aged for key in store.keys.version(one)]
    sizes = list(filter(None, (store.call("MEMORY", "USAGE", key, "SAMPLES", 0) for key in keys)))
    return {
        "Redis keys": store.call("DBSIZE") - len(sizes),
        "Redis MB": (store.call("INFO")["used_memory"] - sum(sizes)) / 1e6,
        **{f"{role} MB": _resident_bytes(pid) / 1e6 for role, pid in roles.items()},
    }


def _resident_bytes(pid):
    return 1024 * int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="boughtwith-growth-") as folder:
        print(growth := measure_growth(Path(folder)))
    sys.exit("Failed." if growth.differences else 0)
