"""Bring the whole service up, in order: folder, port, Redis, roles.

This process stays as long as the roles do, so it loads as few libraries as it can.
"""

import json
import logging
import os
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from http.client import HTTPConnection, HTTPException
from typing import TextIO

from pydantic import SecretStr

from boughtwith.service.api.hosting.sockets import listen
from boughtwith.service.mapping.topics import mapped_topics
from boughtwith.service.settings import Settings, variable
from boughtwith.service.status.logging import Formatter
from boughtwith.service.up.addresses import local_url, reserve
from boughtwith.service.up.child import Program
from boughtwith.service.up.folder import TOKEN_NAMES, DataFolder
from boughtwith.service.up.private_redis import PrivateRedis, private_redis
from boughtwith.service.up.supervisor import Supervisor, supervise
from boughtwith.service.up.watchdog import PYTHON_MODULE, STOP_ORDER

NICENESS = {"api": 0, "mapper": 0, "consumer": 0, "miner": 10}
"""Mining uses every core, and must give way to requests."""


@dataclass(frozen=True)
class Storefront:
    """The demo's own site, which is apart from the service as any shop's is."""

    listener: socket.socket
    url: str


@dataclass(frozen=True)
class Service:
    folder: DataFolder
    url: str
    console_url: str = field(repr=False)
    storefront: Storefront | None
    supervisor: Supervisor
    _settings: Settings = field(repr=False)
    _environment: dict[str, str] = field(repr=False)
    _redis: PrivateRedis | None
    _address_file: TextIO

    @property
    def admin_token(self) -> str:
        return self._environment[variable("admin_token")]

    def start(self) -> None:
        """Return once the API answers."""
        if self._redis:
            self.supervisor.start(self._redis)
            self.supervisor.wait_until(self._redis.is_ready)
            if self.folder.is_demo:
                _mark_as_demo(self._settings, self._redis.url)
        for role, niceness in NICENESS.items():
            if role == "mapper" and (self.folder.is_demo or not mapped_topics(self._settings)):
                continue
            command = [*PYTHON_MODULE, "boughtwith.service.run", role]
            self.supervisor.start(Program(role, command, self._environment, niceness))
        self.supervisor.wait_until(lambda: self._get("/readyz") is not None)
        print(self.url, file=self._address_file)

    def has_orders(self) -> bool:
        """False also if the service can't tell yet."""
        token = self.admin_token.split(",")[0].strip()
        body = self._get("/v1/admin/status", seconds=5, Authorization=f"Bearer {token}")
        status = json.loads(body) if body else None
        return bool(status and (status["baskets"] or status["orders"]["in_window"]))

    def _get(self, path: str, seconds: float = 1, **headers: str) -> bytes | None:
        address = self.url.removeprefix("http://")
        try:
            with closing(HTTPConnection(address, timeout=seconds)) as connection:
                connection.request("GET", path, headers=headers)
                response = connection.getresponse()
                return response.read() if response.status == 200 else None
        except (OSError, HTTPException):
            return None


@contextmanager
def open_service(
    settings: Settings, *, demo: bool, report: Callable[[str], None]
) -> Iterator[Service]:
    """Take all that the service needs. Whatever then starts is stopped at the end of the block."""
    folder = DataFolder.at(settings.data_dir, demo=demo)
    if not demo:
        mapped_topics(settings)  # A faulty mapping stops us before anything has started.
    if settings.log_format == "json":
        report = partial(_report_as_json, report, settings)
    with ExitStack() as stack:
        address_file = stack.enter_context(folder.claim(demo=demo))
        redis = None
        if demo or not settings.redis_url:
            redis = stack.enter_context(private_redis(folder.path / "redis"))
        # This ends a killed run's children, so it comes before the look at their port.
        supervisor = stack.enter_context(supervise(folder.path / "processes", report))
        stack.enter_context(reserve(settings.host, settings.port, folder))
        url = local_url(settings.host, settings.port)
        environment = role_environment(settings, folder, redis.url if redis else None)
        console, storefront = f"{url}/console", None
        if demo:  # This token is printed, so it opens only the synthetic shop, and only this run.
            environment[variable("admin_token")] += f",{(token := secrets.token_hex(16))}"
            console += f"#token={token}"
            listener = stack.enter_context(listen(settings.host, 0))
            storefront = Storefront(listener, local_url(settings.host, listener.getsockname()[1]))
            origins = filter(None, (settings.cors_origins, storefront.url.lower()))
            environment[variable("cors_origins")] = ",".join(origins)
        yield Service(
            folder, url, console, storefront, supervisor, settings, environment, redis, address_file
        )


def role_environment(
    settings: Settings, folder: DataFolder, private_redis_url: str | None
) -> dict[str, str]:
    """The user's environment, with what `up` has decided. Arguments would show secrets in `ps`."""
    decided = {"host": settings.host, "port": str(settings.port)}
    for name in TOKEN_NAMES:
        given = getattr(settings, name)
        decided[name] = given.get_secret_value() if given else folder.token(name)
    if private_redis_url:
        decided["redis_url"] = private_redis_url
    withheld: tuple[str, ...] = (variable("probe_port"),)  # Two roles can't share one port.
    if folder.is_demo:
        withheld += (variable("redis_"), variable("kafka_"))
        if not settings.customer_secret:  # The same at each start, so that regulars stay known.
            decided["customer_secret"] = sha256(folder.token("admin_token").encode()).hexdigest()
    withheld += tuple(map(variable, decided))
    kept = {k: v for k, v in os.environ.items() if not k.upper().startswith(withheld)}
    return kept | {variable(name): value for name, value in decided.items()}


def _report_as_json(report: Callable[[str], None], settings: Settings, line: str) -> None:
    """The roles' lines go without their label. Those of Redis and `up` itself get wrapped."""
    label, _, said = line.partition(" | ")
    role, said = (label.strip(), said) if label.strip() in STOP_ORDER else ("up", line)
    if not said.startswith("{"):
        record = logging.LogRecord(__name__, logging.WARNING, "", 0, said, None, None)
        said = Formatter(settings, role).format(record)
    report(said)


def _mark_as_demo(settings: Settings, redis_url: str) -> None:
    from boughtwith.service.store.connection import Store
    from boughtwith.service.store.proof import mark_synthetic

    with closing(Store(settings.model_copy(update={"redis_url": SecretStr(redis_url)}))) as store:
        mark_synthetic(store)
