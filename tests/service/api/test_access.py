import re
import socket
from contextlib import ExitStack

import httpx
import pytest

from boughtwith.service.api.tokens import Tokens
from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.settings import Settings, load_settings
from tests.e2e.processes import User, living_processes
from tests.servers.process import HOST, free_port
from tests.servers.redis import RedisServer
from tests.service.running import ADMIN, INGEST, running
from tests.service.scraping import METRICS, scrape
from tests.waiting import eventually

OPEN = {"/v1/recommendations", "/v1/recommendations/batch", "/healthz", "/readyz", "/metrics"}
SIGNED = {"/v1/webhooks/shopify", "/v1/webhooks/woocommerce"}


def calls(method, paths, prefix="/v1/admin/"):
    return {(method, prefix + path) for path in paths.split()}


IMPORTING = calls("POST", "imports imports/{import_id}/done", "/v1/")
INGESTING = IMPORTING | calls("POST", "events webhooks/segment webhooks/mapped/{name}", "/v1/")
INGESTING |= calls("GET", "imports/made-up", "/v1/")
MERCHANDISING = (
    IMPORTING
    | calls("GET", "me status history results changes catalog/{item} export imports imports/items")
    | calls("GET", "products product rules neighbours held-back review controls")
    | calls("POST", "catalog controls explain uploads/products")
    | calls("POST", "changes/{change_id}/undo imports/{import_id}/undo")
    | calls("PUT", "pins never-with")
    | calls("DELETE", "pins never-with")
)
ADMINISTERING = (
    calls("GET", "remine/{job_id} dead-letters")
    | calls("POST", "remine rollback uploads/orders imports/preview imports/order-ids")
    | calls("POST", "topics/{topic}/reread")
    | calls("DELETE", "customers/{customer_id}")
)
ANA = {"Authorization": "Bearer ana-token"}
SHOP = "https://shop.example"
SECRET = "hush"
"""Is in every token and password of the processes below."""
TOKENS = {"BOUGHTWITH_ADMIN_TOKEN": "hush-new, hush-old", "BOUGHTWITH_INGEST_TOKEN": "hush-in"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def guarded_operations(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    assert paths.keys() > OPEN | SIGNED
    guarded = paths.keys() - OPEN - SIGNED
    return [(method.upper(), path) for path in guarded for method in paths[path]]


@pytest.fixture
def service(settings):
    with running(
        settings,
        metrics_token="metrics-token, older",
        read_token="r1, r2",
        merchandiser_token="ana:ana-token, Ben Ode:ben:s",
        customer_secret="a secret of some length",
    ) as started:
        yield started


def test_each_kind_of_token_opens_its_own_routes_and_no_others(service):
    operations = set(guarded_operations(service))
    assert operations >= INGESTING | MERCHANDISING | ADMINISTERING
    assert operations - INGESTING - ADMINISTERING == MERCHANDISING - INGESTING
    wrong = bearer("admin-toke"), bearer("admin-token,ingest-token"), bearer("ana:ana-token")
    for operation in operations:
        # What is invalid ends a call soon after it is let in.
        method, path = operation[0], re.sub(r"{\w+}", "%20", operation[1])
        for headers in ({}, METRICS, bearer("r1"), *wrong):
            assert service.http.request(method, path, headers=headers).status_code == 401, path
        for headers, opened in [(INGEST, INGESTING), (ANA, MERCHANDISING), (ADMIN, operations)]:
            status = service.http.request(method, f"{path}?dry_run=x", headers=headers).status_code
            assert status != 401
            assert (status != 403) == (operation in opened), (operation, headers)


def test_a_merchandiser_has_a_name_and_exact_figures_but_no_customers_or_orders(service):
    def call(path, headers=ANA, **body):
        return service.http.post(f"/v1/{path}", headers=headers, json=body)

    service.sell(["ab"] * 3 + ["c"] * 4)
    service.remine()
    me = service.http.get("/v1/admin/me", headers=bearer("ben:s")).json()
    assert me == {"name": "Ben Ode", "role": "merchandiser"}
    assert service.answer("a", headers=ANA) == service.answer("a")
    for path in ("recommendations", "admin/explain"):
        assert call(path, items=["a"], customer_id="ada").status_code == 403
    batch = call("recommendations/batch", carts=[{"items": ["a"], "customer_id": "ada"}])
    assert batch.status_code == 403

    orders = {"kind": "orders", "source": "o.csv", "entries": 1}
    assert call("imports", **orders).status_code == 403
    assert call("imports", INGEST, **orders | {"kind": "catalog"}).status_code == 403
    number = call("imports", INGEST, **orders).json()["id"]
    change = service.admin("GET", "changes")["changes"][0]["id"]
    for path in (
        f"imports/{number}/done",
        f"admin/imports/{number}/undo",
        f"admin/changes/{change}/undo",
        f"admin/catalog?import_id={number}",
    ):
        assert call(path, item="a", hidden=True).status_code == 403, path


@pytest.mark.parametrize("listed", ["hush", "ana:", ":hush", "Admin:hush", "a:hush,b:hush", "a:x"])
def test_a_merchandiser_needs_a_name_and_a_token_of_their_own(listed):
    with pytest.raises(SettingsError, match="MERCHANDISER_TOKEN") as refusal:
        Tokens(Settings(admin_token="x", ingest_token="y", merchandiser_token=listed))
    assert "hush" not in str(refusal.value)


def test_a_caller_without_a_token_is_refused_before_sending_a_body(service):
    url = service.http.base_url
    for method, path in guarded_operations(service):
        with socket.create_connection((url.host, url.port), timeout=60) as connection:
            head = f"{method} {path} HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\n"
            connection.sendall(head.encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 401"), path


def test_open_endpoints_give_no_counts(service):
    service.sell(["ab"] * 137 + ["c"] * 251)
    service.remine()
    figures = scrape(service, {})
    assert {family.type for family in figures.families} == {"gauge"}
    assert figures("rule_age_seconds") >= 0
    for sample in figures.samples:
        assert sample.name.startswith("boughtwith_")
        assert sample.name.endswith("_age_seconds") or sample.value in (0, 1)
    for path in ("/healthz", "/readyz"):
        assert service.http.get(path).json() == {"status": "ok"}
    answer = service.answer("a", fallback="popular", headers={})
    assert answer.keys() == {"recommendations", "version", "reason"}
    fields = {"item", "lift", "confidence", "support", "because", "source"}
    assert [line.keys() for line in answer["recommendations"]] == [fields, fields]
    assert not re.search(r"\b(137|251|388)\b", str(answer["recommendations"]))


def test_only_the_metrics_and_admin_tokens_read_every_metric(service):
    for headers in (METRICS, bearer("older"), ADMIN):
        assert scrape(service, headers)("http_responses_total") > 0
    for headers in (
        INGEST,
        bearer("r1"),
        bearer("metrics-toke"),
        {"Authorization": b"Bearer \xe9"},
    ):
        assert service.http.get("/metrics", headers=headers).status_code == 401


@pytest.mark.parametrize("shared", ["x", "b"])
def test_a_metrics_token_that_would_open_more_is_refused(shared):
    with pytest.raises(SettingsError, match="METRICS_TOKEN must differ"):
        Tokens(Settings(admin_token="x", ingest_token="a,b", metrics_token=f"m,{shared}"))


@pytest.mark.parametrize("shared", ["x", "b", "m"])
def test_a_read_token_that_would_open_more_is_refused(shared):
    others = {"admin_token": "x", "ingest_token": "a,b", "metrics_token": "m"}
    with pytest.raises(SettingsError, match="must differ"):
        Tokens(Settings(**others, read_token=f"r,{shared}"))


def test_only_the_read_and_admin_tokens_get_exact_figures_and_a_wrong_one_is_refused(service):
    service.sell(["ab"] * 3 + ["c"] * 4)
    service.remine()
    for headers in (bearer("r1"), {"Authorization": "bearer  r2"}, ADMIN):
        [line] = service.answer("a", headers=headers)["recommendations"]
        assert (line["lift"], line["confidence"], line["support"]) == (2.333, 1, 0.4286)
    for headers in (INGEST, METRICS):
        assert service.answer("a", headers=headers) == service.answer("a", headers={})
    for headers in (bearer("r"), bearer("r1,r2"), {"Authorization": b"Bearer \xe9"}):
        response = service.http.get("/v1/recommendations?item=a", headers=headers)
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_every_listed_token_is_accepted_in_its_own_role():
    tokens = Tokens(Settings(admin_token="new, old,", ingest_token="a,b"))
    tried = ["new", "old", "a", "b", "", "a,b", "ne", "é"]
    roles = [tokens.owner(token).role for token in tried]
    assert roles == ["admin"] * 2 + ["ingest"] * 2 + ["anyone"] * 4


@pytest.mark.parametrize(
    ("admin", "cause"), [("x,b", "must differ"), (" , ", "is not set"), ("é", "ASCII")]
)
def test_unsafe_tokens_are_refused(admin, cause):
    with pytest.raises(SettingsError, match=cause):
        Tokens(Settings(admin_token=admin, ingest_token="a,b"))


def allowed_origins(service, path, origin):
    """What a browser is told before a POST, and with the answer."""
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "content-type",
    }
    responses = (
        service.http.options(path, headers={"Origin": origin} | asking),
        service.http.post(path, json={"items": []}, headers={"Origin": origin} | ADMIN),
    )
    return [response.headers.get("Access-Control-Allow-Origin") for response in responses]


def test_cors_is_off_by_default(service):
    assert allowed_origins(service, "/v1/recommendations", SHOP) == [None, None]


def test_cors_covers_recommendations_for_listed_origins_only(settings):
    with running(settings, workers=(), cors_origins=f"http://localhost:3000, {SHOP}") as service:
        assert allowed_origins(service, "/v1/recommendations", SHOP) == [SHOP, SHOP]
        assert allowed_origins(service, "/v1/recommendations", f"{SHOP}.org") == [None, None]
        for _, path in guarded_operations(service):
            assert allowed_origins(service, path, SHOP) == [None, None]


def test_no_page_may_send_a_token(settings):
    asking = {
        "Access-Control-Request-Method": "GET",
        "Access-Control-Request-Headers": "authorization",
    }
    with running(settings, workers=(), cors_origins=SHOP) as service:
        preflight = service.http.options("/v1/recommendations", headers={"Origin": SHOP} | asking)
    assert preflight.status_code == 400


def test_an_origin_that_no_browser_would_send_is_refused():
    with pytest.raises(SettingsError, match="no path"):
        load_settings(cors_origins=f"{SHOP}/")


@pytest.fixture
def locked_redis(tmp_path):
    with RedisServer(tmp_path, {"requirepass": "hush-redis"}) as server:
        yield server


@pytest.mark.slow
def test_up_accepts_old_and_new_tokens_and_shows_no_secret(tmp_path, locked_redis):
    user = User(tmp_path / "home", **TOKENS)
    url = f"redis://:hush-redis@{HOST}:{locked_redis.port}"
    with user.up(BOUGHTWITH_REDIS_URL=url) as up:
        shown = [user.run("status"), user.refusal("status", BOUGHTWITH_ADMIN_TOKEN="hush,hush-new")]
        with httpx.Client(base_url=up.url, trust_env=False, timeout=120) as http:
            for token, status in {"new": 200, "old": 200, "in": 403, "gone": 401}.items():
                response = http.get("/v1/admin/status", headers=bearer(f"hush-{token}"))
                assert response.status_code == status
                shown.append(response.text)
            shown.append(http.get("/openapi.json").text)
            children = up.children()
            assert len(children) >= 3
            shown += [*children.values(), living_processes()[up.process.pid][1]]
            locked_redis.kill()
            response = http.get("/v1/admin/status", headers=bearer("hush-new"))
            assert response.status_code == 503
            eventually(lambda: "Redis:" in up.output)
    assert SECRET not in "".join([*shown, response.text, up.output])


@pytest.mark.slow
def test_a_failed_start_shows_no_secret(tmp_path, locked_redis):
    address = f"{HOST}:{locked_redis.port}"
    user = User(tmp_path / "home", **TOKENS, BOUGHTWITH_REDIS_URL=f"redis://:hush-redis@{address}")
    kafka = {
        "KAFKA_BROKERS": f"{HOST}:{free_port()}",
        "KAFKA_SECURITY_PROTOCOL": "SASL_PLAINTEXT",
        "KAFKA_USERNAME": "shop",
        "KAFKA_PASSWORD": "hush-kafka",
    }
    failures = [
        ("api", {"INGEST_TOKEN": "hush-old"}, "must differ"),
        ("api", {"KAFKA_PASSWORD": "hush-kafka"}, "go together"),
        ("miner", {"REDIS_URL": f"redis://:hush/redis@{address}"}, "should look like"),
        ("miner", {"REDIS_URL": f"redis://:hush-wrong@{address}"}, "password"),
        ("consumer", kafka, "Kafka"),
    ]
    with ExitStack() as stack:
        started = []
        for role, settings, cause in failures:
            variables = {f"BOUGHTWITH_{name}": value for name, value in settings.items()}
            started.append((stack.enter_context(user.role(role, **variables)), cause))
        eventually(lambda: all(cause in process.output for process, cause in started))
    assert SECRET not in "".join(process.output for process, _ in started)
