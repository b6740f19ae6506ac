"""Tokens for SASL/OAUTHBEARER: from an OAuth token endpoint, or signed for Amazon MSK."""

import math
import threading
import time
from collections.abc import Callable
from copy import copy
from functools import cache, partial
from http import HTTPStatus
from urllib.parse import quote_plus, urlsplit

import httpx
from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import BaseModel, Field, ValidationError

from boughtwith.service.domain.errors import PermanentError, UnavailableError
from boughtwith.service.settings import Settings, split_pairs

FETCH_SECONDS = 10
RETRY_SECONDS = 1
_IO_THREAD_SECONDS = 1
"""A longer wait on a client's I/O thread would hold up its heartbeats."""
_MSK_SECONDS = 240
"""A signature lasts 15 minutes, but the temporary credentials behind it may have only five left."""
_TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Token(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", repr=False)
    expires_in: float = Field(60, gt=0, allow_inf_nan=False)


class _Refusal(BaseModel):
    """Only the code. The description beside it is free text, which may repeat the secret."""

    error: str = Field(pattern=r"^(invalid|unauthorized|unsupported|access)_[a-z_]{1,20}$")


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Keeps one token, and renews it when it is asked for in the second half of its life.

    Fetching has its own thread, so no caller waits past its deadline. While renewing fails, the
    old token serves until it expires.
    """

    def __init__(self, fetch: Callable[[], Token], source: str, extensions: dict[str, str]) -> None:
        self._fetch, self._source, self._extensions = fetch, source, extensions
        self._changed = threading.Condition()
        self._token = ""
        self._renew_at = self._expires_at = self._fetch_at = self._asked_at = -math.inf
        self._is_fetching = False
        self._failure = UnavailableError()

    def token(self) -> str:
        """The library calls this for each connection, and again before its session ends."""
        return self._get(_IO_THREAD_SECONDS)

    def extensions(self) -> dict[str, str]:
        return self._extensions

    def require(self) -> None:
        """Wait for a token, or raise the reason why there is none."""
        self._get(FETCH_SECONDS)

    def renew_soon(self) -> None:
        self._renew_at = -math.inf

    def _get(self, patience_seconds: float) -> str:
        with self._changed:
            if (now := time.monotonic()) >= self._renew_at:
                if now >= self._fetch_at:
                    self._begin_fetching(now)
                seconds = _IO_THREAD_SECONDS if now < self._expires_at else patience_seconds
                left = self._asked_at + seconds - now
                self._changed.wait_for(lambda: not self._is_fetching, left)
            if time.monotonic() >= self._expires_at:
                raise copy(self._failure)
            return self._token

    def _begin_fetching(self, now: float) -> None:
        self._is_fetching, self._asked_at, self._fetch_at = True, now, now + FETCH_SECONDS
        self._failure = UnavailableError(f"No token for Kafka from {self._source}: timed out")
        threading.Thread(target=self._renew, args=[now], name="kafka-token", daemon=True).start()

    def _renew(self, asked_at: float) -> None:
        try:
            token = self._fetch()
        except Exception as error:  # AWS's chain of credentials raises errors of many kinds.
            kind = PermanentError if isinstance(error, _RefusedError) else UnavailableError
            with self._changed:
                self._failure = kind(f"No token for Kafka from {self._source}: {error}")
                self._end_fetching(asked_at)
        else:
            with self._changed:
                self._token = token.access_token
                self._renew_at = asked_at + token.expires_in / 2
                self._expires_at = asked_at + token.expires_in
                self._end_fetching(asked_at)

    def _end_fetching(self, asked_at: float) -> None:
        if asked_at == self._asked_at:  # Otherwise it took too long, and another has begun.
            self._is_fetching, self._fetch_at = False, time.monotonic() + RETRY_SECONDS
            self._changed.notify_all()


class _RefusedError(Exception):
    """The endpoint is there, and will give the same answer next time."""


@cache
def tokens_for(settings: Settings) -> Tokens | None:
    """All clients of a process share them. None if the mechanism takes no token."""
    if settings.kafka_sasl_mechanism == "AWS_MSK_IAM":
        return Tokens(partial(_sign_for_msk, settings.msk_region), "AWS", {})
    if settings.kafka_oauth_token_url:
        host = str(urlsplit(settings.kafka_oauth_token_url).hostname)
        extensions = split_pairs(settings.kafka_oauth_extensions or "")
        return Tokens(partial(_ask_endpoint, settings), host, extensions)
    return None


def _ask_endpoint(settings: Settings) -> Token:
    """The client credentials grant of RFC 6749, which wants the id and secret form-encoded."""
    secret = settings.kafka_password.get_secret_value() if settings.kafka_password else ""
    scope = {"scope": settings.kafka_oauth_scope} if settings.kafka_oauth_scope else {}
    reply = httpx.post(
        str(settings.kafka_oauth_token_url),
        data={"grant_type": "client_credentials", **scope},
        auth=(quote_plus(str(settings.kafka_username)), quote_plus(secret)),
        headers={"Accept": "application/json"},
        timeout=FETCH_SECONDS,
    )
    if reply.is_server_error or reply.status_code in _TRY_LATER:
        raise ConnectionError(f"HTTP {reply.status_code}")
    try:
        if reply.is_success:
            return Token.model_validate_json(reply.content)
        cause = _Refusal.model_validate_json(reply.content).error
    except ValidationError:
        cause = "and no OAuth reply"
    raise _RefusedError(f"HTTP {reply.status_code}, {cause}")


def _sign_for_msk(region: str | None) -> Token:
    from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token

    try:
        signed, _ = generate_auth_token(region)
    except AttributeError:  # The signer goes on with None when it finds no credentials.
        raise LookupError("found no credentials") from None
    return Token(access_token=signed, expires_in=_MSK_SECONDS)
