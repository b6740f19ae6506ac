"""What a release has stored opens, whole, in every later one.

Each file in formats/ holds the Redis commands that recreate one small shop as a release stored it.
Never rewrite one. For a new format, run this module to add its file.
"""

import json
import tempfile
from pathlib import Path

import pytest

from boughtwith.service import wiring
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import FORMAT
from tests.servers.redis import RedisServer
from tests.service.pipeline import add, cancel, checkout, remove, sale, traffic_at
from tests.service.running import in_thread, running
from tests.stored import stored_baskets

FOLDER = Path(__file__).parent / "formats"
NAMESPACE = "NAMESPACE"
FOREVER = {"cart_timeout": 1e10}


def stock(service):
    with in_thread(wiring.consume, service.settings):
        service.send(*[sale(f"t{n}", ["tea", "cup", "jam"], n) for n in range(3)])
        service.remine()
        service.send(*[sale(f"b{n}", ["bread"], n) for n in range(3)], cancel("gone"))
        service.send(add("tea", 0, cart="open"), add("pot", 3_000, cart="open", quantity=2))
        service.send(add("bread", 3_000), checkout("revisable", 3_100), *traffic_at(3_650) * 2)
        service.send(add("tea", -1, cart="open"), cancel("traffic"))
        catalog = [{"item": "jam", "hidden": True}, {"item": "cup", "name": "Cup", "pins": ["pot"]}]
        service.admin("POST", "catalog", json=catalog)
        service.remine()
    service.send(sale("unread", ["bread"], 3_100))


def commands_for(store, key):
    kind = store.call("TYPE", key)
    if kind == b"stream":
        entries = store.call("XRANGE", key, "-", "+")
        return [[b"XADD", key, entry, *fields] for entry, fields in entries]
    if kind == b"zset":
        return [[b"ZADD", key, *reversed(store.call("ZRANGE", key, 0, -1, "WITHSCORES"))]]
    write, *read = {
        b"string": [b"MSET", "MGET", key],
        b"hash": [b"HSET", "HGETALL", key],
        b"list": [b"RPUSH", "LRANGE", key, 0, -1],
        b"set": [b"SADD", "SMEMBERS", key],
    }[kind]
    return [[write, key, *store.call(*read)]]


def test_todays_format_has_a_file():
    assert (FOLDER / f"{FORMAT}.jsonl").exists()


def restore(path, store, namespace):
    for line in path.read_text().splitlines():
        command, key, *values = json.loads(line)
        key = key.replace(NAMESPACE, namespace)
        store.call(command, key, *[value.encode("latin-1") for value in values])


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.jsonl")), ids=lambda path: path.stem)
def test_a_stored_shop_opens_whole_and_goes_on(settings, store, path):
    restore(path, store, settings.namespace)
    with running(settings, **FOREVER) as service:
        [line] = service.answer("tea")["recommendations"]
        assert (line["item"], line["name"], line["lift"]) == ("cup", "Cup", 2.333)
        assert service.suggested("cup") == ["pot", "tea"]
        assert [version["baskets"] for version in service.status()["versions"]] == [7, 3]
        assert [letter["reason"] for letter in service.admin("GET", "dead-letters")] == ["too_late"]

        service.send(remove("pot", 3_200, cart="open", quantity=1), checkout("now", 3_201, "open"))
        service.send(add("jam", 3_050), sale("gone", ["tea"], 3_202))
        service.remine()
        assert stored_baskets(service.settings) == {
            **{f"t{n}": ["cup", "jam", "tea"] for n in range(3)},
            **{order: ["bread"] for order in ("b0", "b1", "b2", "unread")},
            "revisable": ["bread", "jam"],
            "now": ["pot", "tea"],
        }
        assert service.admin("POST", "rollback")["baskets"] == 7


def test_a_product_that_format_1_stored_under_two_spellings_becomes_one(settings, store):
    """Its orders, open carts and catalogue spell "green tea" with and without a no-break space."""
    restore(FOLDER / "spellings" / "1.jsonl", store, settings.namespace)
    with running(settings, **FOREVER) as service:
        service.send(remove("green tea", 3_001, "open", quantity=1), checkout("now", 3_002, "open"))
        service.send(add("jam", 3_000, "revisable"), checkout(None, 4, "regular", items=["bread"]))
        service.remine()
        assert stored_baskets(service.settings) == {
            **{order: ["cup", "green tea"] for order in ("odd", "plain", "both")},
            **{order: ["bread"] for order in ("other", "regular")},
            "revisable": ["green tea", "jam"],
            "now": ["green tea"],
        }
        assert (service.status()["baskets"], service.status()["items"]) == (7, 4)
        entry = service.admin("GET", "catalog/green tea")
        assert (entry["name"], entry["category"]) == ("Tea", "hot drinks")
        assert service.suggested("bread") == ["green tea"]

        service.send(checkout(None, 9_000, "regular", items=["bread"]))
        service.remine()
        assert service.status()["baskets"] == 8


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as redis:
        shop = Settings(redis_url=redis.url, namespace=NAMESPACE, **FOREVER)
        with running(shop, [wiring.remine]) as started:
            stock(started)
        with (FOLDER / f"{FORMAT}.jsonl").open("x") as file:
            for name in sorted(started.store.call("KEYS", "*")):
                if started.store.call("TTL", name) < 0:
                    for parts in commands_for(started.store, name):
                        print(json.dumps([part.decode("latin-1") for part in parts]), file=file)
