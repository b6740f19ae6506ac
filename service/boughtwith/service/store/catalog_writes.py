"""The one write that changes the catalogue, the records of its changes, and their list."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic_core import from_json, to_json

from boughtwith.service.domain import limits
from boughtwith.service.domain.changes import Fields, Step, Steps, applied
from boughtwith.service.domain.errors import InvalidInputError, OverLimitError
from boughtwith.service.store.connection import Store

UPDATES_KEPT_MS = 60_000
"""A follower that is further behind reads the whole catalogue."""

_COMMIT = """
local entries, updates, revision, undone, index, counts = unpack(KEYS)
local plan, published, kept_ms = cjson.decode(ARGV[1]), ARGV[2], ARGV[3]
if redis.call('SISMEMBER', undone, plan.import_id) == 1 then return 'undone' end
for at, fields in ipairs(plan.read) do
  for field, value in pairs(fields) do
    if (redis.call('HGET', KEYS[6 + at], field) or '') ~= value then return 'stale' end
  end
end
if plan.growth > 0 and redis.call('HLEN', entries) + plan.growth > plan.room then return 'full' end
if plan.is_dry then return end
if published ~= '{}' then
  local oldest_ms = string.format('%d', redis.call('TIME')[1] * 1000 - kept_ms)
  redis.call('SET', revision, redis.call('XADD', updates, 'MINID', oldest_ms, '*',
    'after', redis.call('GET', revision) or '', 'entries', published))
  redis.call('PEXPIRE', updates, kept_ms)
end
for at, fields in ipairs(plan.written) do
  for field, value in pairs(fields) do
    if value == '' then
      redis.call('HDEL', KEYS[6 + at], field)
    else
      redis.call('HSET', KEYS[6 + at], field, value)
    end
  end
end
for _, member in ipairs(plan.indexed) do redis.call('ZADD', index, 0, member) end
for _, member in ipairs(plan.unindexed) do redis.call('ZREM', index, member) end
for name, more in pairs(plan.counted) do redis.call('HINCRBY', counts, name, more) end
"""


class Write:
    """Gathers writes to hashes. They all happen at once, unless something that it read changed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.indexed: list[str] = []
        self.unindexed: list[str] = []
        self.counted: dict[str, int] = {}
        self.changed: dict[str, Fields] = {}
        self.new = self._emptied = 0
        self._read: dict[str, dict[str, str]] = {}
        self._written: dict[str, dict[str, str]] = {}

    def read(self, key: str, names: Sequence[str]) -> dict[str, Fields]:
        """Each value is a JSON object, and a missing one is empty."""
        found = self.store.call("HMGET", key, *names) if names else []
        texts = {name: (text or b"").decode() for name, text in zip(names, found, strict=True)}
        self._read.setdefault(key, {}).update(texts)
        return {name: from_json(text) if text else {} for name, text in texts.items()}

    def read_entries(self, items: Sequence[str]) -> dict[str, Fields]:
        return self.read(self.store.keys.catalog_entries, items)

    def read_steps(self, record: str, items: Sequence[str]) -> dict[str, Steps]:
        return {item: as_steps(fields) for item, fields in self.read(record, items).items()}

    def put(self, key: str, values: Iterable[tuple[str, object]]) -> None:
        """An empty value deletes."""
        texts = {name: to_json(value).decode() if value else "" for name, value in values}
        self._written.setdefault(key, {}).update(texts)

    def apply(self, entries: Mapping[str, Fields], steps: Mapping[str, Steps]) -> None:
        for item, some in steps.items():
            if (entry := applied(entries[item], some)) != entries[item]:
                self.changed[item] = entry
                self.new += not entries[item]
                self._emptied += not entry
        self.put(self.store.keys.catalog_entries, self.changed.items())

    def commit(self, *, import_id: int = 0, dry_run: bool = False, when_full: bool = False) -> bool:
        """False if another writer came between, in which case the caller starts again."""
        keys, hashes = self.store.keys, list(self._read | self._written)
        plan = {
            "read": [self._read.get(key, {}) for key in hashes],
            "written": [self._written.get(key, {}) for key in hashes],
            "indexed": self.indexed,
            "unindexed": self.unindexed,
            "counted": self.counted,
            "growth": self.new - self._emptied,
            "room": limits.CATALOG_ITEMS,
            "import_id": str(import_id),
            "is_dry": dry_run,
        }
        fixed = [keys.catalog_entries, keys.catalog_changes, keys.catalog_revision]
        fixed += [keys.undone_imports, keys.change_index, keys.change_counts]
        # Without flags, Redis refuses for want of memory only if the script goes on to write.
        script = "#!lua flags=allow-oom" * when_full + _COMMIT
        arguments = to_json(plan), to_json(self.changed), UPDATES_KEPT_MS
        answer = self.store.run(script, fixed + hashes, *arguments)
        if answer == b"full":
            raise OverLimitError(
                f"The catalogue may have {limits.CATALOG_ITEMS:,} items. Nothing was changed."
            )
        if answer == b"undone":
            raise InvalidInputError(f"Import {import_id} has been undone. Nothing was changed.")
        return answer is None


def as_steps(fields: Fields) -> Steps:
    return {field: Step(*parts) for field, parts in fields.items()}
