"""kafka-python's clients, patched so that they fail soon, say why, and leave nothing behind.

This file touches the library's internals, which is why its version is pinned.
"""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any, NoReturn

from kafka import KafkaConsumer, KafkaProducer, errors
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.domain.errors import PermanentError, UnavailableError
from boughtwith.service.event_log.kafka.fetches import POLL_BYTES, FetchedRecords
from boughtwith.service.event_log.kafka.tokens import tokens_for
from boughtwith.service.settings import Settings

RECONNECT_SECONDS = 0.5
_PAUSE_POLL_SECONDS = 0.01

# We list these, since the library also calls errors "not retriable" that a new client gets over.
_PERMANENT = (
    errors.AuthorizationError,
    errors.GroupMaxSizeReachedError,
    errors.IllegalSaslStateError,
    errors.InconsistentGroupProtocolError,
    errors.InvalidConfigurationError,
    errors.InvalidRecordError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTimestampError,
    errors.InvalidTopicError,
    errors.MessageSizeTooLargeError,
    errors.PolicyViolationError,
    errors.RecordListTooLargeError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedCodecError,
    errors.UnsupportedCompressionTypeError,
    errors.UnsupportedForMessageFormatError,
    errors.UnsupportedSaslMechanismError,
    errors.UnsupportedVersionError,
)
_BAD_CERTIFICATE = re.compile(r"\[SSL: \w*(CERTIFICATE|UNKNOWN_CA)")
"""The library keeps only the text of a TLS error."""

# The library logs each retry as an error, and passwords when debugging. Failures reach the
# operator as UnavailableError. What remains is why a reader lost its place in the group.
logging.getLogger("kafka").setLevel(logging.CRITICAL)
logging.getLogger("kafka.coordinator.heartbeat").setLevel(logging.WARNING)


def reply_ms(settings: Settings) -> int:
    """How long a broker may take to answer."""
    return settings.client_properties.request_timeout_ms


def connect(client_class: Any, settings: Settings, **config: Any) -> Any:
    """A producer, consumer or admin client that has reached a broker.

    The operator's properties take precedence over `config`.
    """
    networks = []

    def make_network(**options: Any) -> Any:
        loop = NetworkSelector(**options)
        networks.append(KafkaNetClient(loop, _Connections(loop, **options)))
        return networks[-1]

    if tokens := tokens_for(settings):
        tokens.require()
    password = settings.kafka_password
    tuning = {
        "client_id": settings.namespace,
        "metadata_max_age_ms": 10_000,  # how soon added partitions are noticed
        "delivery_timeout_ms": settings.stretched(120_000),
        **settings.client_properties.as_config(),
    }
    config |= {name: tuning[name] for name in tuning.keys() & client_class.DEFAULT_CONFIG.keys()}
    try:
        return client_class(
            kafka_client=make_network,
            bootstrap_servers=[host.strip() for host in str(settings.kafka_brokers).split(",")],
            security_protocol=settings.kafka_security_protocol,
            sasl_mechanism="OAUTHBEARER" if tokens else settings.kafka_sasl_mechanism,
            sasl_oauth_token_provider=tokens,
            sasl_plain_username=settings.kafka_username,
            sasl_plain_password=password and password.get_secret_value(),
            ssl_cafile=settings.kafka_ca_file,
            ssl_certfile=settings.kafka_cert_file,
            ssl_keyfile=settings.kafka_key_file,
            bootstrap_timeout_ms=2 * reply_ms(settings),
            reconnect_backoff_max_ms=1000 * RECONNECT_SECONDS,
            **config,
        )
    except BaseException as error:
        if tokens and isinstance(error, errors.SaslAuthenticationFailedError):
            tokens.renew_soon()  # It may have been revoked, or its issuer may have a new key.
        for network in networks:  # a failed constructor leaves its thread and sockets open
            network.close()
        raise


@contextmanager
def as_unavailable(settings: Settings) -> Iterator[None]:
    try:
        yield
    except BoughtwithError:
        raise
    except Exception as error:  # the library lets codec, socket and state errors through
        is_permanent = isinstance(error, _PERMANENT) or _BAD_CERTIFICATE.search(str(error))
        kind = PermanentError if is_permanent else UnavailableError
        raise kind(f"Kafka at {settings.kafka_brokers}: {error}") from error


def _is_throttled(network: Any) -> bool:
    """A broker has told the client to wait, because of a quota."""
    connections = list(network._manager._conns.values())
    return any("throttle" in connection.paused for connection in connections)


class SharedClient:
    """One client for many threads, opened on first use and replaced after any failure."""

    def __init__(self, settings: Settings, open_client: Callable[[], Any]) -> None:
        self._settings = settings
        self._open_client = open_client
        self._lock = threading.Lock()
        self._client: Any = None
        self._refusal = UnavailableError()
        self._retry_at = 0.0

    @contextmanager
    def use(self) -> Iterator[Any]:
        client = self._get()
        try:
            with as_unavailable(self._settings):
                yield client
        except UnavailableError:
            self._discard(client)
            raise

    def close(self) -> None:
        self._discard(self._client)

    def _get(self) -> Any:
        with self._lock:
            if self._client is None:
                # Threads that queued behind a failed attempt share its outcome.
                if time.monotonic() < self._retry_at:
                    raise copy(self._refusal)
                try:
                    with as_unavailable(self._settings):
                        self._client = self._open_client()
                except UnavailableError as error:
                    self._refusal = copy(error)  # Without its traceback, which holds sockets.
                    self._retry_at = time.monotonic() + RECONNECT_SECONDS
                    raise
            return self._client

    def _discard(self, client: Any) -> None:
        with self._lock:
            if client is not None and client is self._client:
                self._client = None
                client.close()


class Producer(KafkaProducer):  # type: ignore[misc]
    _closed: bool

    def is_throttled(self) -> bool:
        return _is_throttled(self._sender._client)

    def close(self, *_: Any, **__: Any) -> None:
        """Drop whatever is unsent. The library would flush, and stay open if that failed."""
        if hasattr(self, "_sender") and not self._closed:
            self._closed = True
            self._unregister_cleanup()
            self._sender.force_close()


class RejoinNeededError(Exception):
    """The group is rebalancing. Call `GroupConsumer.join` before polling again."""


class RecordConsumer(KafkaConsumer):  # type: ignore[misc]
    """Its polls give our own records."""

    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        self._fetcher.PartitionRecords = partial(FetchedRecords, self.config["max_poll_records"])
        self._fetcher._append = partial(self._add_to_poll, self._fetcher._append)
        self.is_poll_full = False
        """The last poll had no room for more."""

    def poll(self, timeout_ms: int) -> Any:
        self.is_poll_full = False
        return super().poll(timeout_ms)

    def _add_to_poll(self, add: Any, poll: Any, part: FetchedRecords, room: int, *rest: Any) -> int:
        """The library measures a poll in records, so we give it large ones as several."""
        count: int = add(poll, part, room, *rest)
        used = max(count, part.unpacked_bytes * self.config["max_poll_records"] // POLL_BYTES)
        self.is_poll_full = used >= room
        return int(used)


class GroupConsumer(RecordConsumer):
    """Joins its group only when told to, and then to the end.

    The library joins inside `poll`. It throws away a join that ends between two polls, and after
    partitions were added it may never finish one.
    """

    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        self._coordinator.ensure_active_group = self._interrupt_poll

    def join(self) -> Future[bool]:
        """Join on the I/O thread. The result says whether there was time enough."""
        timeout_ms = self.config["max_poll_interval_ms"] + self.config["session_timeout_ms"]
        joined: Future[bool] = Future()
        self._coordinator.request_rejoin()
        task = self._manager.call_soon(self._coordinator.ensure_active_group_async, timeout_ms)
        task.add_callback(joined.set_result)
        task.add_errback(joined.set_exception)
        return joined

    def is_throttled(self) -> bool:
        return _is_throttled(self._client)

    def next_offset(self, partition: Any) -> int:
        """Like `position`, which may block and takes time for every partition held."""
        return int(self._subscription.position(partition).offset)

    @staticmethod
    def _interrupt_poll(timeout_ms: float) -> NoReturn:
        raise RejoinNeededError


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    """Gives up, with the cause, once every listed broker has refused.

    The library tries until its time is up and reports only that. Its TLS handshake waits for ever.
    """

    def __init__(self, loop: Any, **config: Any) -> None:
        setup_ms = 2 * config["request_timeout_ms"]
        config["socket_connection_setup_timeout_ms"] = setup_ms
        config["socket_connection_setup_timeout_max_ms"] = setup_ms
        super().__init__(loop, **config)
        self._refusals: dict[str, Exception] = {}

    def get_connection(self, node_id: Any, **options: Any) -> Any:
        listed = self.cluster.bootstrap_brokers()
        if node_id in self._refusals and len(self._refusals) == len(listed):
            refusals, self._refusals = self._refusals, {}
            raise refusals[node_id]
        is_new = node_id not in self._conns
        connection = super().get_connection(node_id, **options)
        if is_new:
            self.call_soon(self._watch, node_id, connection)
        return connection

    def send(self, request: Any, node_id: Any = None, request_timeout_ms: Any = None) -> Any:
        """Wait for a connection that is throttled or busy, where the library would fail at once."""
        if node_id is None and (node_id := self.least_loaded_node()) is None:
            node_id = next((node for node, one in self._conns.items() if one.paused), None)
        if (connection := self._conns.get(node_id)) and connection.paused:
            return self.call_soon(self._send_later, connection, request, request_timeout_ms)
        return super().send(request, node_id, request_timeout_ms)

    async def _send_later(self, connection: Any, request: Any, timeout_ms: Any) -> Any:
        while connection.paused and not connection.closed:
            await self._net.sleep(_PAUSE_POLL_SECONDS)
        return await super().send(request, connection.node_id, timeout_ms)

    async def _watch(self, node_id: Any, connection: Any) -> None:
        try:
            await self.wait_for(connection.init_future, self.config["request_timeout_ms"])
        except Exception as error:
            if self.cluster.is_bootstrap(node_id):
                self._refusals[node_id] = error
            connection.close(error)

    async def _build_transport(self, node: Any, timeout_at: float | None = None) -> Any:
        """Keep a broker's last reply, such as "wrong password", that arrives as it disconnects."""
        transport = await super()._build_transport(node, timeout_at)
        receive = transport._sock_recv

        def receive_data_before_errors() -> tuple[bytes, Exception | None]:
            data, error = receive()
            return data, None if data else error

        transport._sock_recv = receive_data_before_errors
        return transport
