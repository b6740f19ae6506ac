"""What format 1 stored, in today's form. It left item ids as they were sent.

Chunks and carts are upgraded as they are read. The catalogue is rewritten once.
"""

from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json, to_json

from boughtwith.service.domain.upgrade import upgraded_item

_ID_FIELDS = {"parent", "category"}
_CONTROLS = {"boost", "margin_boost", "exclude_cart_categories"}
"""Format 1 had none. The shop's and the categories' entries have no others, and must keep their
keys if the format's mark is missing because Redis was emptied under a running service."""

# An entry that has changed since it was read has been upgraded by another process. Where two
# spellings of an id become one, the fields of the clean spelling win.
UPGRADE_ENTRY = """#!lua flags=allow-oom
local entries = KEYS[1]
if redis.call('HGET', entries, ARGV[1]) ~= ARGV[2] then return end
redis.call('HDEL', entries, ARGV[1])
local entry = cjson.decode(ARGV[4])
for field, value in pairs(cjson.decode(redis.call('HGET', entries, ARGV[3]) or '{}')) do
  entry[field] = value
end
if next(entry) then redis.call('HSET', entries, ARGV[3], cjson.encode(entry)) end
"""


def upgraded_entries(
    entries: Iterable[tuple[bytes, bytes]],
) -> list[tuple[bytes, bytes, str, bytes]]:
    """Give the old id and fields, and the new ones, of each catalogue entry that changes."""
    changed = []
    for old_item, old_fields in entries:
        fields: dict[str, Any] = from_json(old_fields)
        if fields.keys() & _CONTROLS:
            continue
        new = fields | {name: upgraded_item(fields[name]) for name in fields.keys() & _ID_FIELDS}
        if "pins" in fields:
            pins = [[upgraded_item(item), *dates] for item, *dates in from_json(fields["pins"])]
            new["pins"] = to_json(pins).decode()
        if (item := upgraded_item(old_item.decode())).encode() != old_item or new != fields:
            changed.append((old_item, old_fields, item, to_json(new)))
    return changed


def upgraded_row(row: bytes) -> bytes:
    """A one-item row of format 1 has no recent weights, so its plain weights stand in."""
    words = memoryview(row)[: len(row) // 4 * 4].cast("i")
    if len(words) > 3 and words[0] == 1 and len(words) == 5 + 3 * (rules := words[3]):
        return row + row[-4 * (1 + rules) :]
    return row
