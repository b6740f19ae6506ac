"""The route that cart pages call. Its only network call is for a named customer's history.

FastAPI's middleware, routing and dependencies would cost as much as the ranking, so `Front` answers
before them. The router only describes the route for the OpenAPI document.
"""

from time import perf_counter
from typing import Annotated, Any, get_origin
from urllib.parse import parse_qsl

from fastapi import APIRouter, FastAPI, Query
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from boughtwith.miner.ranking import Answer, Request
from boughtwith.miner.ranking.request import DEFAULTS
from boughtwith.service.api.bodies import json_body, read_body
from boughtwith.service.api.customers import history_for
from boughtwith.service.api.describing import problems
from boughtwith.service.api.queueing import SMALLEST_SIZE, WorkQueues
from boughtwith.service.api.refusals import REFUSED, refusal
from boughtwith.service.api.render import render
from boughtwith.service.api.rounding import with_rounded_thresholds
from boughtwith.service.api.schemas import carts
from boughtwith.service.api.schemas.carts import Cart, CartQuery, parse_cart
from boughtwith.service.domain import limits
from boughtwith.service.recommend.live import LiveRules
from boughtwith.service.status.metrics.traffic import Traffic

PATH = "/v1/recommendations"
BATCH_PATH = f"{PATH}/batch"
PATHS = frozenset({PATH, BATCH_PATH})
METHODS = "POST", "GET", "HEAD"

_BYTES_A_MICROSECOND = 12
"""How fast a request is parsed, at worst."""
_JSON = b"content-type", b"application/json"
_NO_STORE = b"cache-control", b"no-store"
_VARY = b"vary", b"Authorization"
_TOKEN_IS_OPTIONAL: dict[str, Any] = {"security": [{}, {"HTTPBearer": []}]}
_LIST_PARAMETERS = frozenset(
    field.alias or name
    for name, field in CartQuery.model_fields.items()
    if get_origin(field.annotation) is list
)

router = APIRouter(tags=["cart pages"], responses=problems(401, 403, 413, 414, 422, 429, 503))


@router.post(PATH, response_model=carts.Answer, openapi_extra=json_body(Cart) | _TOKEN_IS_OPTIONAL)
def recommend() -> None:
    """What is frequently bought with the items in a cart. The read token gets exact figures."""


@router.get(PATH, response_model=carts.Answer, openapi_extra=_TOKEN_IS_OPTIONAL)
def recommend_by_query(cart: Annotated[CartQuery, Query()]) -> None:
    """The same, for a link or a cache. Repeat a parameter for each entry of a list."""


class Front:
    """An ASGI application that answers carts, leaves the rest to `api`, and times both."""

    def __init__(self, api: FastAPI) -> None:
        self._api = api
        self._queues = WorkQueues()
        self._traffic = api.state.traffic = Traffic(PATH)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != PATH or scope.get("method") not in METHODS:
            await (self._pass_on if scope["type"] == "http" else self._api)(scope, receive, send)
            return
        started, queues = perf_counter(), self._queues
        try:
            context, exact = self._api.state.context, False
            for name, value in scope["headers"]:
                if name == b"authorization":
                    exact = context.tokens.gets_exact_figures(value.decode("latin-1"))
            if scope["method"] == "POST":
                parse = _from_body
                asked = await read_body(receive, limits.CART_BODY_BYTES, limits.CART_BRACKETS)
            else:
                parse, asked = _from_query, scope["query_string"]
            size = len(asked) // _BYTES_A_MICROSECOND
            cart = parse(asked) if size < SMALLEST_SIZE else await queues.run(size, parse, asked)
            request = cart.as_request() if exact else with_rounded_thresholds(cart.as_request())
            if cart.customer_id:
                history = await history_for(cart, context, self._traffic, trusted=exact)
                request = request._replace(history=history)
            answer, body = await queues.run(
                size_of(request), _answer, context.rules, request, exact
            )
        except REFUSED as error:
            response = refusal(error)
            self._traffic.note_request(PATH, str(response.status_code), perf_counter() - started)
            await response(scope, receive, send)
            return
        except Exception:
            self._traffic.note_request(PATH, "500", perf_counter() - started)
            raise
        if answer.reason:
            self._traffic.note_empty_answer(answer.reason)
        self._traffic.note_request(PATH, "200", perf_counter() - started)
        caching = _NO_STORE if exact or cart.customer_id else _VARY
        headers = [_JSON, caching, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = perf_counter(), 500

        async def watch(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                # Some shared caches keep whatever doesn't forbid it, token or no token.
                MutableHeaders(scope=message).setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            await self._api(scope, receive, watch)
        finally:
            route = getattr(scope.get("route"), "path", "other")  # Never the caller's own path.
            self._traffic.note_request(route, str(status), perf_counter() - started)


def size_of(request: Request) -> int:
    """Roughly the microseconds that an answer takes, in a shop of a few thousand products."""
    count, options = len(request.items), request.options
    matching, lists = count * (3 + count // 25), len(request.exclude)
    if options is not DEFAULTS:
        lists += len(options.categories) + len(options.exclude_categories)
        thresholds = options.min_lift or options.min_confidence or options.significant
        if (
            thresholds
            or options.categories
            or options.exclude_categories
            or options.max_per_category
        ):
            matching *= 6  # A filter can make the ranking go through every candidate.
        matching += 80 * (options.fallback == "category")
    return matching + request.limit + lists // 10 + 2 * len(request.history)


def _answer(rules: LiveRules, request: Request, exact: bool) -> tuple[Answer, bytes]:
    """From the rules and catalogue that are live when the cart's turn comes."""
    answer = (served := rules.live()).answer(request)
    return answer, render(served, answer, exact)


def _from_body(asked: bytes) -> Cart:
    return parse_cart(Cart, asked)


def _from_query(asked: bytes) -> Cart:
    fields: dict[str, Any] = {}
    for name, value in parse_qsl(asked.decode("latin-1"), keep_blank_values=True):
        if name in _LIST_PARAMETERS:
            fields.setdefault(name, []).append(value)
        else:
            fields[name] = value
    return CartQuery.model_validate(fields)
