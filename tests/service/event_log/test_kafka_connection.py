"""TLS, SASL and outages, on a native broker of this module's own."""

import logging
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
import trustme
from kafka import KafkaAdminClient, errors
from kafka.record import MemoryRecords

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import PermanentError, UnavailableError
from boughtwith.service.domain.kafka_properties import NAMES
from boughtwith.service.event_log.kafka import log as kafka_log
from boughtwith.service.event_log.kafka.log import KafkaLog
from boughtwith.service.settings import Settings
from tests.servers.oauth import TokenServer
from tests.servers.reading import PATIENCE_SECONDS, Reading, poll_until
from tests.servers.secure_kafka import PASSWORD, USERNAME, SecureKafkaServer

# kafka-python leaves the socket of a failed connection to the garbage collector.
pytestmark = [
    pytest.mark.filterwarnings("ignore:unclosed <(socket|ssl):ResourceWarning"),
    pytest.mark.usefixtures("_failed_sockets"),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure-kafka")
    with TokenServer() as issuer, SecureKafkaServer(folder, issuer) as server:
        yield server


@pytest.fixture
def open_log(server, namespace, store):
    def open_log(protocol="PLAINTEXT", **options):
        defaults = {
            "kafka_brokers": server.addresses[protocol],
            "kafka_security_protocol": protocol,
            "kafka_ca_file": server.ca_file,
        }
        if protocol == "SASL_SSL":
            defaults |= {"kafka_username": USERNAME, "kafka_password": PASSWORD}
        settings = Settings(namespace=namespace, kafka_topic=namespace, **defaults | options)
        return closing(KafkaLog(settings, store))

    return open_log


def round_trip(log):
    log.append([("key", b"hello")])
    with Reading(log) as reading:
        return reading.catch_up()


def eventually(attempt):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(UnavailableError):
            return attempt()
        time.sleep(0.1)
    return attempt()


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_events_travel_over_sasl_and_tls(open_log, mechanism):
    with open_log("SASL_SSL", kafka_sasl_mechanism=mechanism) as log:
        assert round_trip(log) == [b"hello"]


def test_oauth_sessions_outlive_their_tokens(open_log, server, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    issuer, sent = server.issuer, []
    monkeypatch.setattr(issuer, "lifetime_seconds", 4)
    monkeypatch.setattr(issuer, "issued", [])
    with open_log(**server.oauth_settings()) as log, Reading(log) as reading:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(issuer.issued) < 4:  # By then, the first one has expired.
            assert time.monotonic() < deadline
            sent.append(b"%d" % len(sent))
            log.append([("key", sent[-1])])
            reading.poll()
        assert reading.catch_up() == sent
    assert not [secret for secret in (*issuer.issued, "s3cret") if secret in caplog.text]


def test_a_token_that_the_broker_refuses_is_named_and_replaced(open_log, server, monkeypatch):
    with open_log(**server.oauth_settings()) as log:
        with monkeypatch.context() as patch:
            patch.setattr(server.issuer, "audience", "another-service")
            with pytest.raises(PermanentError, match="invalid_token") as refusal:
                log.end_offsets()
        assert server.issuer.issued[-1] not in str(refusal.value)
        assert eventually(log.describe).partitions == 4


def test_a_wrong_client_secret_is_named(open_log, server):
    with (
        open_log(**server.oauth_settings() | {"kafka_password": "mistyped"}) as log,
        pytest.raises(PermanentError, match="HTTP 401, invalid_client"),
    ):
        log.append([("key", b"hello")])


def test_msks_signature_reaches_the_broker_as_a_bearer_token(open_log, aws):
    """Only MSK can accept it. Apache Kafka gets as far as finding that it is no JWT."""
    iam = {"kafka_sasl_mechanism": "AWS_MSK_IAM", "kafka_username": None, "kafka_password": None}
    with open_log("SASL_SSL", **iam) as log, pytest.raises(PermanentError, match="invalid_token"):
        log.append([("key", b"hello")])


@pytest.mark.parametrize(("compression", "code"), [("none", 0), ("gzip", 1), (None, 3)])
def test_the_operators_compression_is_what_the_broker_stores(
    open_log, server, namespace, compression, code
):
    with open_log(kafka_properties=compression and f"compression.type={compression}") as log:
        log.append([("key", b"hello" * 100)])
    stored = b"".join(map(Path.read_bytes, server.folder.glob(f"data/{namespace}-*/*.log")))
    assert MemoryRecords(stored).next_batch().compression_type == code


def test_every_property_reaches_a_client_and_the_largest_event_still_travels(open_log):
    given = {
        "client.id": "till",
        "client.rack": "zone-a",
        "request.timeout.ms": 300_000,
        "connections.max.idle.ms": 300_001,
        "metadata.max.age.ms": 180_000,
        "retry.backoff.ms": 200,
        "compression.type": "zstd",
        "max.request.size": 910_000,
        "batch.size": 1_000,
        "linger.ms": 5,
        "heartbeat.interval.ms": 3_000,
        "session.timeout.ms": 30_000,
        "max.poll.interval.ms": 90_000,
        "fetch.max.bytes": 1_000,
        "max.partition.fetch.bytes": 1_000,
    }
    assert list(given) == NAMES
    event = random.Random(1).randbytes(limits.EVENT_BYTES)
    with open_log(kafka_properties=",".join(f"{k}={v}" for k, v in given.items())) as log:
        log.append([("key", event)])
        with Reading(log) as reading, log._producer.use() as producer:
            assert reading.catch_up() == [event]
            config = reading.reader._consumer.config | producer.config
    assert {name: config[name.replace(".", "_")] for name in given} == given


def test_a_longer_request_timeout_outlasts_a_pause_that_our_deadline_would_not(
    open_log, server, monkeypatch
):
    with (
        open_log() as usual,
        open_log(kafka_properties="request.timeout.ms=300000") as patient,
        open_log("SASL_SSL", kafka_properties="request.timeout.ms=300000") as unconnected,
        ThreadPoolExecutor(2) as threads,
    ):
        for log in (usual, patient):
            log.append([("key", b"before")])
        monkeypatch.setattr(kafka_log, "APPEND_SECONDS", 1)
        server.pause()
        try:
            append = threads.submit(patient.append, [("key", b"during")])
            handshake = threads.submit(unconnected.describe)
            for refused in (lambda: usual.append([("key", b"refused")]), usual.end_offsets):
                with pytest.raises(UnavailableError):
                    refused()
        finally:
            server.resume()
        append.result()
        assert handshake.result().partitions == 4


def test_a_service_without_describe_configs_is_used_like_one_that_denies_it(open_log, monkeypatch):
    def unsupported(*_, **__):
        raise errors.IncompatibleBrokerVersion

    monkeypatch.setattr(KafkaAdminClient, "describe_configs", unsupported)
    with open_log() as log:
        assert not log.is_compacted()
        assert round_trip(log) == [b"hello"]


def test_events_travel_over_mutual_tls(open_log, server):
    with open_log("SSL", kafka_cert_file=server.cert_file, kafka_key_file=server.key_file) as log:
        assert round_trip(log) == [b"hello"]


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_named_and_never_shown(open_log, mechanism, caplog):
    caplog.set_level(logging.DEBUG)
    with (
        open_log("SASL_SSL", kafka_sasl_mechanism=mechanism, kafka_password="mistyped") as log,
        pytest.raises(PermanentError, match="Authentication failed") as refusal,
    ):
        log.append([("key", b"hello")])
    assert "mistyped" not in str(refusal.value) + caplog.text


def test_a_broker_signed_by_another_authority_is_refused(open_log, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    with (
        open_log("SASL_SSL", kafka_ca_file=tmp_path / "other.pem") as log,
        pytest.raises(PermanentError, match="certificate verify failed"),
    ):
        log.append([("key", b"hello")])


def test_a_missing_client_certificate_is_named(open_log):
    with open_log("SSL") as log, pytest.raises(UnavailableError, match=r"(?i)certificate"):
        log.append([("key", b"hello")])


def test_a_killed_broker_is_reported_and_everything_resumes_when_it_returns(
    open_log, server, monkeypatch
):
    threads_before = set(threading.enumerate())
    with open_log() as log:
        log.append([("key", b"before")])
        with Reading(log) as reading:
            reading.catch_up()
            server.kill()
            with pytest.raises(UnavailableError):
                reading.poll()
        with monkeypatch.context() as patch:
            patch.setattr(kafka_log, "APPEND_SECONDS", 1)
            with pytest.raises(UnavailableError, match="Timeout"):
                log.append([("key", b"refused")])
        for attempt in (log.end_offsets, lambda: Reading(log), lambda: log.append([("k", b"")])):
            with pytest.raises(UnavailableError, match=f"{server.brokers}.*ECONNREFUSED"):
                attempt()

        server.start()
        eventually(log.end_offsets)
        log.append([("key", b"after")])
        with Reading(log) as reading:
            assert reading.catch_up() == [b"before", b"after"]
    for thread in set(threading.enumerate()) - threads_before:
        thread.join(PATIENCE_SECONDS)
        assert not thread.is_alive()


def test_a_frozen_broker_is_never_taken_for_an_empty_one_and_nothing_waits_for_ever(
    open_log, server, monkeypatch
):
    monkeypatch.setattr(kafka_log, "UNSENT_BYTES", 10)
    with open_log() as log, open_log("SASL_SSL") as unconnected, Reading(log) as reading:
        log.append([("key", b"before")])
        reading.catch_up()
        server.pause()
        try:
            with ThreadPoolExecutor(4) as threads:
                appends = [threads.submit(log.append, [("key", b"12345678")]) for _ in range(2)]
                handshake = threads.submit(unconnected.end_offsets)
                poll = threads.submit(poll_until, reading.is_caught_up, reading)
        finally:
            server.resume()
    errors = [call.exception() for call in (*appends, handshake, poll)]
    assert all(isinstance(error, UnavailableError) for error in errors)
    assert sum("more slowly than they arrive" in str(error) for error in errors) == 1
