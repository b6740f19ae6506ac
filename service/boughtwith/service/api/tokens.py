"""Which tokens the API accepts, and whose each one is."""

import hashlib
import hmac
from collections.abc import Iterator
from typing import get_args

from fastapi import HTTPException, Request
from pydantic import SecretStr

from boughtwith.service.domain.callers import ANYONE, WEBHOOK, Caller, Role
from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.settings import Settings, split_list, variable

_ROLES: tuple[Role, ...] = "admin", "ingest", "read", "metrics", "merchandiser"


class Tokens:
    """Digests are compared, so that the time taken shows neither a token's text nor its length."""

    def __init__(self, settings: Settings) -> None:
        self._callers = _callers_by_digest(settings)
        for role in ("admin", "ingest"):
            if Caller(role, role) not in self._callers.values():
                raise SettingsError(f"{variable(f'{role}_token')} is not set.")
        self.metrics_readers = MetricsReaders(settings)

    def owner(self, token: str) -> Caller:
        return _owner(token, self._callers)

    def cart_caller(self, authorization: str) -> Caller:
        """Another scheme counts as no token: behind a site's password, browsers send `Basic`."""
        if (token := _bearer_token(authorization)) is None:
            return ANYONE
        if (caller := self.owner(token)) is ANYONE:
            raise unauthorized("The token is wrong. Send the read or the admin token, or none.")
        return caller


class MetricsReaders:
    """Both tokens are optional, since a consumer or re-miner needs neither."""

    def __init__(self, settings: Settings) -> None:
        self._callers = _callers_by_digest(settings)

    def admit(self, request: Request) -> bool:
        """Whether the caller may see every figure. One who sends no token sees the open ones."""
        if (header := request.headers.get("Authorization")) is None:
            return False
        if _owner(_bearer_token(header) or "", self._callers).role not in ("metrics", "admin"):
            raise unauthorized("This needs the metrics or the admin token.")
        return True


def unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _bearer_token(authorization: str) -> str | None:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _callers_by_digest(settings: Settings) -> dict[bytes, Caller]:
    callers: dict[bytes, Caller] = {}
    for role in _ROLES:
        name = variable(f"{role}_token")
        for token, caller in _listed(getattr(settings, f"{role}_token"), role):
            if not (token.isascii() and token.isprintable()):
                raise SettingsError(f"{name} must be printable ASCII.")
            if callers.setdefault(_digest(token), caller) != caller:
                raise SettingsError(f"{name} must differ from every other role's or name's token.")
    return callers


def _listed(secret: SecretStr | None, role: Role) -> Iterator[tuple[str, Caller]]:
    for entry in split_list(secret.get_secret_value() if secret else ""):
        if role != "merchandiser":
            yield entry, Caller(role, role)
            continue
        name, _, token = map(str.strip, entry.partition(":"))
        setting = variable("merchandiser_token")
        if not (name and name.isprintable() and token):
            raise SettingsError(f"{setting} must be name:token, or several separated by commas.")
        if name.lower() in (*get_args(Role), WEBHOOK) and name.lower() != role:
            raise SettingsError(f"{setting}: the list of changes uses {name!r}. Pick another name.")
        yield token, Caller(name, role)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _owner(token: str, callers: dict[bytes, Caller]) -> Caller:
    given = _digest(token)
    found = [caller for digest, caller in callers.items() if hmac.compare_digest(given, digest)]
    return found[0] if found else ANYONE
