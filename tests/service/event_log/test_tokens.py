"""Fetching, keeping and renewing the tokens with which Kafka's clients sign in."""

import base64
import hashlib
import hmac
import logging
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from kafka.net.sasl.oauth import SaslMechanismOAuth

from boughtwith.service import settings as settings_module
from boughtwith.service.domain.errors import PermanentError, SettingsError, UnavailableError
from boughtwith.service.event_log.kafka import tokens as tokens_module
from boughtwith.service.event_log.kafka.tokens import tokens_for
from boughtwith.service.settings import load_settings
from tests.servers.oauth import CLIENT_SECRET, TokenServer
from tests.waiting import eventually

IAM = {"kafka_security_protocol": "SASL_SSL", "kafka_sasl_mechanism": "AWS_MSK_IAM"}


@pytest.fixture
def endpoint():
    with TokenServer() as server:
        yield server
    tokens_for.cache_clear()


@pytest.fixture
def clock(monkeypatch):
    """It stands still until the test moves `now`."""
    clock = SimpleNamespace(now=time.monotonic(), monotonic=lambda: clock.now)
    monkeypatch.setattr(tokens_module, "time", clock)
    return clock


def tokens_from(endpoint, secret=CLIENT_SECRET, **options):
    settings = load_settings(
        kafka_security_protocol="SASL_SSL",
        kafka_sasl_mechanism="OAUTHBEARER",
        kafka_oauth_token_url=endpoint.url,
        kafka_username="shop:1",
        kafka_password=secret,
        **options,
    )
    return tokens_for(settings)


def current(tokens):
    tokens.require()
    return tokens.token()


def test_the_endpoint_gets_the_scope_and_the_broker_gets_the_extensions(endpoint):
    extensions = "logicalCluster=lkc-1, identityPoolId=pool-2"
    tokens = tokens_from(endpoint, kafka_oauth_scope="a b", kafka_oauth_extensions=extensions)
    tokens.require()
    sent = SaslMechanismOAuth(sasl_oauth_token_provider=tokens).auth_bytes().decode()
    bearer = f"auth=Bearer {endpoint.issued[0]}"
    assert sent.split("\1") == ["n,,", bearer, *extensions.split(", "), "", ""]
    assert endpoint.requests == [
        {"client": "shop:1", "grant_type": "client_credentials", "scope": "a b"}
    ]


def test_all_clients_share_one_token_until_half_its_life_is_over(endpoint, clock):
    tokens = tokens_from(endpoint)
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(current, [tokens] * 8)) == set(endpoint.issued)
    clock.now += 1_799
    assert [current(tokens_from(endpoint))] == endpoint.issued
    clock.now += 2
    eventually(lambda: tokens.token() != endpoint.issued[0])
    assert len(endpoint.requests) == 2


def test_an_outage_of_the_endpoint_only_shows_once_the_token_has_expired(endpoint, clock):
    first = current(tokens := tokens_from(endpoint))
    endpoint.reply = 503, {}
    clock.now += 3_599
    assert {tokens.token() for _ in range(20)} == {first}
    eventually(lambda: len(endpoint.requests) == 2)
    clock.now += tokens_module.FETCH_SECONDS + 1
    with pytest.raises(UnavailableError, match=r"from 127\.0\.0\.1: HTTP 503$"):
        tokens.require()
    endpoint.reply = None
    clock.now += tokens_module.RETRY_SECONDS + 1
    assert current(tokens) == endpoint.issued[1]


def test_an_endpoint_that_hangs_holds_nobody_for_ever(endpoint, monkeypatch):
    endpoint.answering.clear()
    tokens = tokens_from(endpoint)
    with monkeypatch.context() as patch:
        patch.setattr(tokens_module, "FETCH_SECONDS", 0.2)
        for ask in (tokens.require, tokens.token):
            with pytest.raises(UnavailableError, match="timed out"):
                ask()
    endpoint.answering.set()

    def has_token():
        try:
            return current(tokens)
        except UnavailableError:
            return None

    assert eventually(has_token) in endpoint.issued


@pytest.mark.parametrize(
    ("reply", "kind", "cause"),
    [
        (None, PermanentError, "HTTP 401, invalid_client"),
        ((400, {"error": "mistyped"}), PermanentError, "HTTP 400, and no OAuth reply"),
        ((302, "moved"), PermanentError, "HTTP 302"),
        ((200, {"access_token": "mistyped\1a=b"}), PermanentError, "no OAuth reply"),
        ((200, {"access_token": "mistyped", "expires_in": 0}), PermanentError, "no OAuth reply"),
        ((429, {}), UnavailableError, "HTTP 429"),
    ],
)
def test_a_refusal_is_named_without_a_secret(endpoint, caplog, reply, kind, cause):
    caplog.set_level(logging.DEBUG)
    endpoint.reply, tokens = reply, tokens_from(endpoint, secret="mistyped")
    with pytest.raises(UnavailableError, match=cause) as refusal:
        tokens.require()
    assert refusal.type is kind
    assert "mistyped" not in "".join(traceback.format_exception(refusal.value)) + caplog.text


@pytest.mark.parametrize("lifetime", [{}, {"expires_in": "3599"}])
def test_a_lifetime_may_be_missing_or_text(endpoint, lifetime):
    endpoint.reply = 200, {"access_token": "opaque", **lifetime}
    assert current(tokens_from(endpoint)) == "opaque"


def signature_of(host, query, secret):
    """AWS's Signature Version 4, for a GET with no body."""
    signed = sorted(
        pair for pair in query.items() if pair[0] not in ("X-Amz-Signature", "User-Agent")
    )
    empty = hashlib.sha256().hexdigest()
    request = f"GET\n/\n{urlencode(signed, quote_via=quote)}\nhost:{host}\n\nhost\n{empty}"
    scope = query["X-Amz-Credential"].partition("/")[2]
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{query['X-Amz-Date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


@pytest.mark.parametrize(
    ("broker", "region"),
    [
        ("b-1.shop.ab12cd.c2.kafka.us-east-2.amazonaws.com:9098", "us-east-2"),
        ("boot-ab12cd.c1.kafka-serverless.ap-south-1.amazonaws.com:9098", "ap-south-1"),
        ("kafka.shop.example:9098", "eu-west-1"),
    ],
)
def test_a_token_for_msk_is_signed_for_the_region_of_the_brokers(aws, broker, region):
    token = current(tokens_for(load_settings(kafka_brokers=broker, **IAM)))  # Nothing connects.
    url = urlsplit(base64.urlsafe_b64decode(token + "==").decode())
    query = dict(parse_qsl(url.query))
    assert query["Action"] == "kafka-cluster:Connect"
    key_id, _, *scope = query["X-Amz-Credential"].split("/")
    assert (key_id, scope) == ("MADEUPKEYID", [region, "kafka-cluster", "aws4_request"])
    assert query["X-Amz-Signature"] == signature_of(url.netloc, query, "made-up-secret")


def test_missing_aws_credentials_are_named(aws, monkeypatch):
    monkeypatch.setattr(MSKAuthTokenProvider, "__load_default_credentials__", lambda: None)
    with pytest.raises(UnavailableError, match="from AWS: found no credentials"):
        tokens_for(load_settings(**IAM)).require()


def test_msk_without_the_extra_or_a_region_stops_start_up(aws, monkeypatch):
    monkeypatch.setattr(settings_module, "find_spec", lambda _: None)
    with pytest.raises(SettingsError, match=r"pip install 'boughtwith\[msk\]'"):
        load_settings(**IAM)
    monkeypatch.delenv("AWS_REGION")
    with pytest.raises(SettingsError, match="needs AWS_REGION"):
        load_settings(**IAM)
