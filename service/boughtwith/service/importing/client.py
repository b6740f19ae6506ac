"""Calls to a running service, with each failure put into one line."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.domain.errors import ForbiddenError, SettingsError, UnavailableError
from boughtwith.service.importing.target import Target, find_target, naming
from boughtwith.service.settings import split_list, variable

CARTS_PATH = "/v1/recommendations"
EVENTS_PATH = "/v1/events"
CATALOG_PATH = "/v1/admin/catalog"
CUSTOMERS_PATH = "/v1/admin/customers"
EXPORT_PATH = "/v1/admin/export"
HELD_BACK_PATH = "/v1/admin/held-back"
NEW_IMPORT_PATH = "/v1/imports"
IMPORTS_PATH = "/v1/admin/imports"
STATUS_PATH = "/v1/admin/status"
REMINE_PATH = "/v1/admin/remine"
CONNECT_SECONDS = 5
ANSWER_SECONDS = 120
_PASSING = (429, 502, 503, 504)
"""The statuses that are worth another try. A proxy gives two of them while the API restarts."""


class Client:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._headers, self._cart_headers = _bearer(target.token), _bearer(target.read_token)
        try:
            self.url = httpx.URL(target.url).copy_with(userinfo=b"")
        except httpx.InvalidURL as error:
            raise SettingsError(f"{variable('url')}: {error}") from None
        self._http = httpx.Client(
            base_url=self.url,
            trust_env=self.url.scheme == "https",  # a proxy could read a token sent in the clear
        )

    def call(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        content: bytes | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> Any:
        """The parsed answer. Raises `UnavailableError` if trying again later may work."""
        if path in (EVENTS_PATH, CATALOG_PATH, NEW_IMPORT_PATH) and (
            demo := self._target.unnamed_demo
        ):
            raise BoughtwithError(
                f"The service at {self.url} is the demo, whose orders are synthetic. Start a "
                f"real one with `boughtwith up`, or add to the demo with {naming(demo)}"
            )
        seconds = None if path == REMINE_PATH else ANSWER_SECONDS  # the API limits that wait
        timeout = httpx.Timeout(seconds, connect=CONNECT_SECONDS)
        headers = self._cart_headers if path == CARTS_PATH else self._headers
        with self._explained():
            response = self._http.request(
                method,
                path,
                json=json,
                content=content,
                params=params,
                headers=headers,
                timeout=timeout,
            )
        return self._parse(response)

    def download(self, path: str, params: Mapping[str, Any]) -> Iterator[bytes]:
        """A long answer, in parts as they arrive. Raises if it is cut short."""
        timeout = httpx.Timeout(ANSWER_SECONDS, connect=CONNECT_SECONDS)
        asking = self._http.stream(
            "GET", path, params=params, headers=self._headers, timeout=timeout
        )
        with self._explained(), asking as response:
            if not response.is_success:
                response.read()
                self._parse(response)
            yield from response.iter_bytes()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise BoughtwithError(
                f"Nothing answers at {self.url} ({error}). "
                f"Start the service with `boughtwith up`, or set {variable('url')}."
            ) from None
        except httpx.RequestError as error:
            raise UnavailableError(f"The call to {self.url} broke off: {error}") from None

    def close(self) -> None:
        self._http.close()

    def _parse(self, response: httpx.Response) -> Any:
        status = response.status_code
        try:
            if response.is_success:
                return None if status == HTTPStatus.NO_CONTENT else response.json()
            message = str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            message = (
                f"{self.url} answered {status} {response.reason_phrase}, "
                "with a body that is not boughtwith's."
            )
        if status in _PASSING:
            raise UnavailableError(message)
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            message = f"{message.rstrip('.')}. Set {variable('admin_token')} to the service's."
            raise ForbiddenError(message)
        raise BoughtwithError(message)


def _bearer(tokens: str | None) -> dict[str, str]:
    token = next(iter(split_list(tokens or "")), None)
    if token and not (token.isascii() and token.isprintable()):
        raise SettingsError("A token must be printable ASCII.")
    return {"Authorization": f"Bearer {token}"} if token else {}


def connect(data_dir: Path | None) -> closing[Client]:
    return closing(Client(find_target(data_dir)))
