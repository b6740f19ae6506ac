"""A Redis client from its URL: one server, a Sentinel's master, or a cluster."""

import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.retry import Retry

from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.settings import variable

Client = redis.Redis | redis.RedisCluster

_DEFAULT_PORTS = {"sentinel": 26379, "cluster": 6379}


def connector(url: str) -> Callable[[], Client]:
    """Checks the URL now, and gives the function that connects."""
    try:
        return _connector(url)
    except (ValueError, KeyError):  # Their text may hold the password.
        raise SettingsError(
            f"{variable('redis_url')} should look like redis://HOST:PORT, unix://PATH, "
            "redis+sentinel://HOST:PORT,HOST:PORT/MASTER or redis+cluster://HOST:PORT,HOST:PORT, "
            "with rediss for TLS."
        ) from None


def _connector(url: str) -> Callable[[], Client]:
    options: dict[str, Any] = {
        "protocol": 2,
        "socket_timeout": 15,
        "socket_connect_timeout": 3,
        "retry": Retry(NoBackoff(), 0),
    }
    parts = urlsplit(url)
    scheme, _, kind = parts.scheme.partition("+")
    if not kind:
        client = _plain(redis.Redis.from_url(url, **options))
        return lambda: client

    credentials, at, listed = parts.netloc.rpartition("@")
    hosts = [urlsplit(f"//{host}") for host in listed.split(",")]
    nodes = [(host.hostname or "localhost", host.port or _DEFAULT_PORTS[kind]) for host in hosts]
    options |= parse_url(f"{scheme}://{credentials}{at}?{parts.query}")  # type: ignore[no-untyped-call]
    options["ssl"] = options.pop("connection_class", None) is not None
    if kind == "cluster":
        return lambda: _Cluster(
            startup_nodes=[ClusterNode(*node) for node in nodes],  # type: ignore[no-untyped-call]
            dynamic_startup_nodes=False,
            require_full_coverage=False,
            **options,
        )

    master, _, database = parts.path.strip("/").partition("/")
    if kind != "sentinel" or not master:
        raise ValueError
    for_sentinels = {name: options[name] for name in options if name not in ("username", "db")}
    for_sentinels |= {"password": options.pop("sentinel_password", None), "socket_timeout": 2}
    for_sentinels.pop("sentinel_password", None)
    sentinel = redis.Sentinel(nodes, sentinel_kwargs=for_sentinels)
    client = _plain(sentinel.master_for(master, db=int(database or 0), **options))
    return lambda: client


def _plain(client: redis.Redis) -> redis.Redis:
    """Replies stay bytes, integers and lists, but for those that describe the server."""
    for command in list(client.response_callbacks):
        if not command.startswith(("INFO", "CLUSTER", "COMMAND")):
            client.response_callbacks.pop(command)
    return client


class _Cluster(redis.RedisCluster):
    _changing = threading.Lock()

    def get_redis_connection(self, node: ClusterNode) -> redis.Redis:
        client = super().get_redis_connection(node)
        with self._changing:
            return _plain(client) if "HSCAN" in client.response_callbacks else client
