"""The connection to Redis, and the checks made before anything is stored there."""

import logging
import ssl
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache
from typing import Any

import redis

from boughtwith.service.domain.errors import (
    FencedError,
    PermanentError,
    RedisFullError,
    SettingsError,
    UnavailableError,
)
from boughtwith.service.settings import OLDEST_REDIS, Settings, variable
from boughtwith.service.store.clients import Client, connector
from boughtwith.service.store.keys import Keys
from boughtwith.service.store.upgrade import UPGRADE_ENTRY, upgraded_entries

logger = logging.getLogger(__name__)

FORMAT = 2
"""The version of everything that is stored."""

_TRANSIENT = frozenset(
    {"ASK", "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "MOVED"}
    | {"NOREPLICAS", "READONLY", "TRYAGAIN", "UNBLOCKED"}
)
"""The error replies that end by themselves, as after a failover or once the disk has room."""
_ACCESS_DENIED = (
    redis.exceptions.AuthenticationError,
    redis.exceptions.AuthorizationError,
    ssl.SSLCertVerificationError,
)


class Store:
    """Calls are never retried here: each caller knows whether its write is safe to repeat."""

    def __init__(self, settings: Settings) -> None:
        if settings.redis_url is None:
            raise SettingsError(f"{variable('redis_url')} is not set.")
        self.keys = Keys(settings.namespace)
        self._connect = connector(settings.redis_url.get_secret_value())
        self._client: Client | None = None
        self.unreleased_leases: dict[str, str] = {}
        """Tokens by key. After an outage, we need not wait for our own lease to run out."""
        self.last_failure: UnavailableError | None = None

    def call(self, *command: Any, **routing: Any) -> Any:
        try:
            self._client = self._client or self._connect()
            return self._client.execute_command(*command, **routing)  # type: ignore[no-untyped-call]
        except (redis.RedisError, redis.exceptions.RedisClusterException) as error:
            if str(error).startswith("FENCED"):
                raise FencedError("another process has taken over") from None
            self.last_failure = _as_failure(error, command[0])
            # We raise a copy, since a traceback that we kept would keep its sockets open.
            raise copy(self.last_failure) from error

    def run(self, script: str, keys: Sequence[str], *arguments: Any) -> Any:
        return self.call("EVAL", script, len(keys), *keys, *arguments)

    def call_when_full(self, command: str, key: str, *arguments: Any) -> None:
        """Make a small write that must work even when Redis has reached its memory limit."""
        script = "#!lua flags=allow-oom\nredis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))"
        self.run(script, [key], command, *arguments)

    def scan_hash(self, key: str) -> Iterator[tuple[bytes, bytes]]:
        """Read in slices, so that a large hash never holds Redis up. A field may come twice."""
        cursor = None
        while cursor != b"0":
            cursor, flat = self.call("HSCAN", key, cursor or 0, "COUNT", 500)
            yield from zip(flat[::2], flat[1::2], strict=True)

    def check(self) -> None:
        """Refuse a Redis that could lose our data, or that holds data we can't read."""
        for server in self._describe_servers():
            _check_server(server, as_cluster=isinstance(self._client, redis.RedisCluster))
        if (stored := int(self.call("GET", self.keys.format) or 0)) < FORMAT:
            catalog = self.keys.catalog_entries
            for entry in upgraded_entries(self.scan_hash(catalog)):
                self.run(UPGRADE_ENTRY, [catalog], *entry)
            self.call_when_full("SET", self.keys.format, FORMAT)
        elif stored > FORMAT:
            raise SettingsError(
                f"The stored data has format {stored}, and this release reads up to format "
                f"{FORMAT}. Upgrade boughtwith."
            )

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _describe_servers(self) -> list[dict[str, Any]]:
        try:
            # A cluster answers for each of its masters.
            info = self.call("INFO", target_nodes=redis.RedisCluster.PRIMARIES)
        except PermanentError:
            # INFO is in @dangerous. HELLO is open to every user, but leaves out the policy.
            flat = self.call("HELLO", 2, target_nodes=redis.RedisCluster.RANDOM)
            hello = dict(zip(flat[::2], flat[1::2], strict=True))
            self.last_failure = None
            _warn_of_unknown_policy()
            is_cluster = hello[b"mode"] == b"cluster"
            return [{"redis_version": hello[b"version"].decode(), "cluster_enabled": is_cluster}]
        return [info] if "redis_version" in info else list(info.values())


def _as_failure(error: Exception, command: str) -> UnavailableError:
    if isinstance(error, redis.exceptions.OutOfMemoryError):
        return RedisFullError("Redis is full. Raise its maxmemory.")
    # The library wraps what went wrong while it was connecting.
    for cause in (error, error.__cause__ or error.__context__):
        code = getattr(cause, "status_code", None)
        is_reply = isinstance(cause, redis.ResponseError) and code
        if isinstance(cause, _ACCESS_DENIED) or (is_reply and code not in _TRANSIENT):
            reply = str(cause).removeprefix(f"{code} ")
            return PermanentError(f"Redis refuses {command}: {code or 'TLS'} {reply}")
    return UnavailableError(f"Redis: {error}")


@cache
def _warn_of_unknown_policy() -> None:
    logger.warning("Redis allows no INFO. Check yourself that its maxmemory-policy is noeviction.")


def _check_server(info: dict[str, Any], as_cluster: bool) -> None:
    if int((version := str(info["redis_version"])).split(".")[0]) < OLDEST_REDIS:
        raise SettingsError(f"Redis {OLDEST_REDIS} or newer is needed, not {version}.")
    if info.get("cluster_enabled") and not as_cluster:
        raise SettingsError(
            f"Redis is a cluster: start {variable('redis_url')} with redis+cluster://"
        )
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        raise SettingsError(
            f"Redis may drop our keys when it is full, since its maxmemory-policy is {policy}. "
            "Set maxmemory-policy to noeviction."
        )
