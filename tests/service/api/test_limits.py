import json
import re
import resource
import socket
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from pydantic import ValidationError

from boughtwith.service.api.parsing import parse_cart
from boughtwith.service.api.schemas.carts import Cart
from boughtwith.service.domain import limits
from boughtwith.service.settings import Settings
from tests.e2e.processes import User
from tests.servers.process import HOST, free_port
from tests.service.running import ADMIN
from tests.waiting import eventually

EVENTS, CART, CATALOG = "/v1/events", "/v1/recommendations", "/v1/admin/catalog"
SPARE_MEMORY = 512 * 2**20
PATIENCE_SECONDS = 60
ORDER = {"type": "checkout", "order_id": "o", "items": ["a"]}

pytestmark = pytest.mark.slow


def test_the_manual_states_every_limit_as_it_is():
    manual = (Path(__file__).parents[3] / "docs/operations.md").read_text()
    rows = re.findall(r"^\|[^|]+\| ([\d,]+)( [KMG]iB)?[^|]*\|[^|]+\| `(\w+)` \|$", manual, re.M)
    units = {"": 1, " KiB": 2**10, " MiB": 2**20, " GiB": 2**30}
    stated = {name: int(number.replace(",", "")) * units[unit] for number, unit, name in rows}
    actual = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert stated == actual | {"MINING_MEMORY_MB": Settings().mining_memory_mb * 2**20}


@pytest.fixture(scope="module")
def api(redis_url, tmp_path_factory):
    """An API process that can't take more than `SPARE_MEMORY` beyond what it started with."""
    if sys.platform != "linux":
        pytest.skip("Only Linux caps another process's memory.")
    user = User(
        tmp_path_factory.mktemp("home"),
        BOUGHTWITH_REDIS_URL=redis_url,
        BOUGHTWITH_NAMESPACE="test-limits",
        BOUGHTWITH_ADMIN_TOKEN="admin-token",
        BOUGHTWITH_INGEST_TOKEN="ingest-token",
    )
    url = f"http://{HOST}:{(port := free_port())}"
    http = httpx.Client(base_url=url, headers=ADMIN, trust_env=False, timeout=PATIENCE_SECONDS)

    def is_ready():
        with suppress(httpx.TransportError):
            return http.get("/readyz").is_success

    with user.role("api", "--port", port) as role, http:
        eventually(is_ready)
        status = Path(f"/proc/{role.process.pid}/status").read_text()
        cap = int(re.search(r"VmData:\s*(\d+)", status)[1]) * 1024 + SPARE_MEMORY
        resource.prlimit(role.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield http


def filled(piece, size=limits.BODY_BYTES, around=b"[%b0]"):
    return around % (piece * ((size - len(around)) // len(piece)))


def unknown_fields(size):
    return b'{"items":[],%b}' % b",".join(b'"%x":0' % n for n in range(size // 11 - 2))


def nested(depth):
    return b'{"type":"order_cancelled","order_id":1,"x":%b0%b}' % (
        b"[" * (depth - 1),
        b"]" * (depth - 1),
    )


def with_items(count, length=1):
    return ORDER | {"items": [f"{number:0{length}}" for number in range(count)]}


_ITEMS = b'{"type":"checkout","order_id":1,"items":[%b0]}'
REFUSALS = {
    "body": (EVENTS, lambda: b" " * (limits.BODY_BYTES + 1), 413, "16,777,216 bytes"),
    "batch": (EVENTS, lambda: [ORDER] * (limits.BATCH_EVENTS + 1), 413, "10,000 events"),
    "tiny numbers": (EVENTS, lambda: filled(b"0,"), 413, "10,000 events"),
    "tiny texts": (EVENTS, lambda: filled(b'"ab",'), 413, "10,000 events"),
    "tiny objects": (EVENTS, lambda: filled(b'{"a":0},'), 413, "brackets"),
    "tiny lines": (EVENTS, lambda: filled(b"12\n", around=b"{}\n%b"), 413, "10,000 events"),
    "tiny items": (EVENTS, lambda: filled(b"0,", around=_ITEMS), 422, "5000 items"),
    "line": (EVENTS, lambda: filled(b"0,", around=b"{}\n" + _ITEMS), 413, "900,000 bytes"),
    "event": (EVENTS, lambda: with_items(5_000, 200), 413, "900,000 bytes"),
    "nesting": (EVENTS, lambda: nested(limits.NESTING + 1), 422, "nested over 200"),
    "only nesting": (EVENTS, lambda: b"[" * limits.BODY_BYTES, 413, "brackets"),
    "id": (EVENTS, lambda: with_items(1, limits.ID_LENGTH + 1), 422, "256 characters"),
    "basket": (EVENTS, lambda: with_items(limits.BASKET_ITEMS + 1), 422, "5000 items"),
    "cart body": (CART, lambda: b" " * (limits.CART_BODY_BYTES + 1), 413, "1,048,576 bytes"),
    "cart": (CART, lambda: {"items": [0] * (limits.BASKET_ITEMS + 1)}, 422, "5000 items"),
    "cart arrays": (CART, lambda: filled(b"[0],", limits.CART_BODY_BYTES), 413, "brackets"),
    "cart nesting": (CART, lambda: nested(10_000), 422, "nested over 200"),
    "cart fields": (CART, lambda: unknown_fields(limits.CART_BODY_BYTES), 422, "not permitted"),
    "suggestions": (CART, lambda: {"items": [], "limit": limits.SUGGESTIONS + 1}, 422, "1000"),
    "rules": ("/v1/admin/explain", lambda: {"items": [], "max_rules": 10**6}, 422, "100000"),
    "catalogue body": (CATALOG, lambda: b" " * (limits.CATALOG_BODY_BYTES + 1), 413, "bytes"),
    "updates": (CATALOG, lambda: filled(b"0,"), 413, "10,000 entries"),
    "update": (CATALOG, lambda: unknown_fields(limits.CATALOG_BODY_BYTES), 413, "262,144 bytes"),
    "name": (CATALOG, lambda: {"item": 1, "name": "n" * (limits.NAME_LENGTH + 1)}, 422, "1000"),
    "pins": (CATALOG, lambda: {"item": 1, "pins": [2] * (limits.PINS + 1)}, 422, "100 items"),
}


def post(api, path, body):
    return api.post(path, content=body if isinstance(body, bytes) else json.dumps(body))


@pytest.mark.parametrize("case", REFUSALS)
def test_a_request_past_a_limit_is_refused_with_the_limit(api, case):
    path, body, status, cause = REFUSALS[case]
    response = post(api, path, body())
    assert response.status_code == status, response.text
    assert cause in response.json()["detail"]


def test_requests_at_the_limits_are_taken(api):
    for body in (
        nested(limits.NESTING),
        with_items(1, limits.ID_LENGTH),
        with_items(limits.BASKET_ITEMS),
        [with_items(140, 7)] * limits.BATCH_EVENTS,
    ):
        assert post(api, EVENTS, body).status_code == 202


def test_a_cart_full_of_unknown_fields_costs_one_error():
    with pytest.raises(ValidationError) as raised:
        parse_cart(Cart, unknown_fields(limits.CART_BODY_BYTES))
    assert [fault["loc"] for fault in raised.value.errors()] == [("0",)]


def test_colons_in_ids_are_not_taken_for_fields():
    items = [f"gid://shop/{number}" for number in range(500)]
    assert parse_cart(Cart, json.dumps({"items": items}).encode()) == Cart(items=items)


def first_reply(api, head):
    with socket.create_connection((HOST, api.base_url.port), PATIENCE_SECONDS) as connection:
        connection.sendall(head)
        return connection.recv(1_000)


@pytest.mark.parametrize(("excess", "status"), [(0, b"200"), (1, b"414")])
def test_a_query_has_a_limit(api, excess, status):
    url = f"{CART}?item=".encode().ljust(limits.URL_BYTES + excess, b"a")
    assert first_reply(api, b"GET %b HTTP/1.1\r\nHost: a\r\n\r\n" % url).split()[1] == status


def test_headers_that_never_end_are_refused(api):
    head = b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(limits.HEAD_BYTES + 1, b"a")
    assert b"The headers may have" in first_reply(api, head)


def test_the_largest_cart_is_answered_like_a_small_one(service):
    service.sell(["ab"] * 5 + ["c"] * 5)
    service.remine()
    unknown = map(str, range(limits.BASKET_ITEMS - 1))
    assert service.suggested("a", *unknown, limit=limits.SUGGESTIONS) == ["b"]
