"""Writing a version of the rules, whole or as a patch of the last, and making it live."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import to_json

from boughtwith.miner.ranking import RuleTable
from boughtwith.service.domain.errors import RedisFullError
from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.rules.loading import Loaded
from boughtwith.service.store.rules.retention import drop_oldest
from boughtwith.service.store.rules.undo import MOST_UNDO_ROWS, count_undo_rows, run_on_kept
from boughtwith.service.store.rules.versions import CONFIRM, VersionInfo, live_version

_VALUES_AT_ONCE = 4_000
_BYTES_AT_ONCE = 2**20
_MOST_PATCH_BYTES = 2**24
"""A patch is one command."""

# Only a job that was requested after the rollback ends its pause.
_RESUME = """
local paused, overruled_jobs, jobs = KEYS[1], KEYS[2], ARGV[1]
for job in string.gmatch(jobs, '%S+') do
  if redis.call('SISMEMBER', overruled_jobs, job) == 0 then redis.call('DEL', paused) end
end
if redis.call('EXISTS', paused) == 1 then return end
"""
_MAKE_LIVE = f"""{_RESUME}
local new, parent, id_count = take_keys(ARGV[2]), ARGV[3], ARGV[4]
if parent ~= '' then
  if place[parent] ~= 1 then return redis.error_reply('The live version has been lost') end
  local old = kept[1]
  hand_over(old, new)
  redis.call('HSET', old.about, 'partial', 1)
  for at = 5, 4 + id_count do redis.call('RPUSH', new.items, ARGV[at]) end
  for at = 5 + id_count, #ARGV, 2 do
    redis.call('HSET', old.undo, ARGV[at], redis.call('HGET', new.rules, ARGV[at]) or '')
    put_row(new.rules, ARGV[at], ARGV[at + 1])
  end
end
redis.call('LPUSH', list, new.id)
{CONFIRM}
return 1
"""


class _Patch(NamedTuple):
    parent: str = ""
    new_ids: Sequence[str] = ()
    rows: Sequence[tuple[bytes, bytes]] = ()
    """Each row comes with its field. The row of an antecedent that is gone is empty."""


class Publisher:
    """Every write is refused once the lease is lost. Item codes must stay the same throughout."""

    def __init__(self, store: Store, lease: Lease) -> None:
        self._store, self._lease = store, lease
        self._last: Loaded | None = None

    def publish(self, info: VersionInfo, table: RuleTable, jobs: Sequence[str] = ()) -> bool:
        """Says whether the version went live. After a rollback, that takes a later job's id."""
        keys, ids = self._store.keys, table.totals.ids
        new, counts = keys.version(info.version), table.totals.item_counts.astype("<i4").tobytes()
        self._write("SADD", keys.begun_versions, info.version)
        self._write(
            "HSET",
            new.about,
            "info",
            info.model_dump_json(),
            "item_counts",
            counts,
            "sales",
            table.totals.sales_and_habits or b"",
        )
        if not (patch := self._patch_for(table)):
            self._send("HSET", new.rules, ((_field(key, ids), row) for key, row in table.rows()))
            self._send("RPUSH", new.items, zip(map(str.encode, ids)))
        if went_live := self._with_room(self._make_live, info.version, patch or _Patch(), jobs):
            self._last = Loaded(info, table)
        return bool(went_live)

    def confirm(self, jobs: Sequence[str] = ()) -> None:
        """The live version is up to date, unless a rollback has chosen it since the jobs came."""
        self._lease.run(_RESUME + CONFIRM, self._resume_keys(), " ".join(jobs), when_full=True)

    def _patch_for(self, table: RuleTable) -> _Patch | None:
        """None if the version must be written whole."""
        if not (last := self._last) or last.info.version != live_version(self._store):
            return None
        ids, (changed, removed) = table.totals.ids, table.changes_since(last.table)
        new_ids = ids[len(last.table.totals.ids) :]
        entries = len(changed) + len(removed) + len(new_ids) + count_undo_rows(self._store)
        if entries > MOST_UNDO_ROWS or sum(len(row) for _, row in changed) > _MOST_PATCH_BYTES:
            return None
        rows = changed + [(antecedent, b"") for antecedent in removed]
        return _Patch(last.info.version, new_ids, [(_field(key, ids), row) for key, row in rows])

    def _make_live(self, version: str, patch: _Patch, jobs: Sequence[str]) -> Any:
        keys = [*self._resume_keys(), *self._store.keys.version(version)]
        head = " ".join(jobs), version, patch.parent, len(patch.new_ids)
        arguments = chain(head, patch.new_ids, *patch.rows)
        return run_on_kept(self._store, self._lease.run, _MAKE_LIVE, keys, *arguments)

    def _resume_keys(self) -> list[str]:
        keys = self._store.keys
        return [keys.paused, keys.overruled_jobs, keys.confirmed_at]

    def _send(self, command: str, key: str, entries: Iterable[tuple[bytes, ...]]) -> None:
        for values in _slices(entries):
            self._write(command, key, *values)

    def _write(self, command: str, key: str, *values: str | bytes) -> None:
        self._with_room(self._lease.call, command, key, *values)

    def _with_room(self, write: Callable[..., Any], *arguments: Any) -> Any:
        """A full Redis refuses a script before it starts, so the write can be tried again."""
        while True:
            try:
                return write(*arguments)
            except RedisFullError:
                if not drop_oldest(self._store, self._lease, sparing=1):
                    raise


def _field(antecedent: Sequence[int], ids: Sequence[str]) -> bytes:
    return to_json(sorted([ids[code] for code in antecedent]))


def _slices(entries: Iterable[tuple[bytes, ...]]) -> Iterator[list[bytes]]:
    values: list[bytes] = []
    size = 0
    for entry in entries:
        values += entry
        size += len(entry[-1])
        if len(values) >= _VALUES_AT_ONCE or size >= _BYTES_AT_ONCE:
            yield values
            values, size = [], 0
    if values:
        yield values
