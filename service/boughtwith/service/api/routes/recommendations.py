"""The routes that cart pages call. Their only network call is for a named customer's history.

FastAPI's middleware, routing and dependencies would cost as much as the ranking, so `Front` answers
before them. The router only describes the routes for the OpenAPI document.
"""

from asyncio import CancelledError
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from time import perf_counter
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from boughtwith.miner.ranking import Answer, Request
from boughtwith.miner.ranking.request import DEFAULTS
from boughtwith.service.api.bodies import json_body, read_body
from boughtwith.service.api.caching import NO_STORE, shareable
from boughtwith.service.api.context import Context
from boughtwith.service.api.customers import history_of, named_customer
from boughtwith.service.api.describing import problems
from boughtwith.service.api.parsing import parse_batch, parse_cart, parse_query
from boughtwith.service.api.queueing import SMALLEST_SIZE, WorkQueues
from boughtwith.service.api.refusals import REFUSED, refusal
from boughtwith.service.api.render import render, with_details
from boughtwith.service.api.rounding import with_rounded_thresholds
from boughtwith.service.api.schemas import carts
from boughtwith.service.api.schemas.carts import Cart, CartQuery
from boughtwith.service.domain import limits
from boughtwith.service.domain.callers import ANYONE, Caller
from boughtwith.service.domain.customers import NOBODY
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.recommend.live import LiveRules
from boughtwith.service.status.metrics.traffic import Traffic

PATH = "/v1/recommendations"
BATCH_PATH = f"{PATH}/batch"
PATHS = frozenset({PATH, BATCH_PATH})
METHODS = "POST", "GET", "HEAD"

_BYTES_A_MICROSECOND = 12
"""How fast a request is parsed, at worst."""
_JSON = b"content-type", b"application/json"
_DETAILS_SIZE = 4
_SHUTTING_DOWN = "The API shut down before it could finish. Send the request again."
_ITEM = attrgetter("item")
_HELD_OUT = Answer([], [], [], "held_out")
_TOKEN_IS_OPTIONAL: dict[str, Any] = {"security": [{}, {"HTTPBearer": []}]}
_PARSERS: dict[tuple[str, str], Callable[[bytes], Any]] = {
    (PATH, "POST"): partial(parse_cart, Cart),
    (PATH, "GET"): parse_query,
    (PATH, "HEAD"): parse_query,
    (BATCH_PATH, "POST"): parse_batch,
}
ROUTES = frozenset((method.encode(), path.encode()) for path, method in _PARSERS)

router = APIRouter(tags=["cart pages"], responses=problems(401, 403, 413, 414, 422, 429, 503))


@router.post(PATH, response_model=carts.Answer, openapi_extra=json_body(Cart) | _TOKEN_IS_OPTIONAL)
def recommend() -> None:
    """What is frequently bought with the items in a cart. The read token gets exact figures."""


@router.get(
    PATH,
    response_model=carts.Answer,
    responses={304: {"description": "The answer is still the one that `If-None-Match` names."}},
    openapi_extra=_TOKEN_IS_OPTIONAL,
)
def recommend_by_query(cart: Annotated[CartQuery, Query()]) -> None:
    """The same, for a link or a cache. Repeat a parameter for each entry of a list."""


@router.post(BATCH_PATH, response_model=carts.Answers, openapi_extra=_TOKEN_IS_OPTIONAL)
def recommend_for_several(batch: carts.Batch) -> None:
    """The same for several carts. If one is refused, all are."""


class Front:
    """An ASGI application that answers carts, leaves the rest to `api`, and times both."""

    def __init__(self, api: FastAPI) -> None:
        self._api = api
        self._queues = WorkQueues()
        self._traffic = api.state.traffic = Traffic(PATH)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, method = scope.get("path", ""), scope.get("method", "")
        if not (parse := _PARSERS.get((path, method))):
            await (self._pass_on if scope["type"] == "http" else self._api)(scope, receive, send)
            return
        started, traffic = perf_counter(), self._traffic
        try:
            context, who, is_private = scope["state"]["context"], ANYONE, method == "POST"
            for name, value in scope["headers"]:
                if name == b"authorization":
                    who = context.tokens.cart_caller(value.decode("latin-1"))
                    is_private = True
            if method == "POST":
                asked = await read_body(receive, limits.CART_BODY_BYTES, limits.CART_BRACKETS)
            else:
                asked = scope["query_string"]
            size = len(asked) // _BYTES_A_MICROSECOND
            is_small = size < SMALLEST_SIZE
            parsed = parse(asked) if is_small else await self._queues.run(size, parse, asked)
            if path == PATH:
                replies = [await self._reply(context, parsed, who)]
                body = replies[0][0]
                is_private = is_private or parsed.cart_id or parsed.customer_id
            else:
                # One after another, so that a batch gets no more of the worker than one caller.
                replies = [await self._reply(context, cart, who) for cart in parsed]
                body = b'{"answers":[%b]}' % b",".join([reply[0] for reply in replies])
        except REFUSED as error:
            response = refusal(error)
            traffic.note_request(path, str(response.status_code), perf_counter() - started)
            await response(scope, receive, send)
            return
        except Exception:
            traffic.note_request(path, "500", perf_counter() - started)
            raise
        for _, answer, cart_id, customer in replies:
            if answer.reason:
                traffic.note_empty_answer(answer.reason)
            if cart_id and method != "HEAD":
                context.recorder.note(cart_id, customer, map(_ITEM, answer.lines))
        caching, is_known = ([NO_STORE], False) if is_private else shareable(body, scope["headers"])
        if is_known:
            status, headers, body = 304, caching, b""
        else:
            status, headers = 200, [_JSON, *caching, (b"content-length", b"%d" % len(body))]
        traffic.note_request(path, "304" if is_known else "200", perf_counter() - started)
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _reply(
        self, context: Context, cart: Cart, who: Caller
    ) -> tuple[bytes, Answer, str | None, int]:
        """The caller records the cart and its customer, once the answer is sure to be sent."""
        exact, trusted = who.gets_exact_figures, who.may_name_customers
        request = cart.as_request() if exact else with_rounded_thresholds(cart.as_request())
        customer, cart_id, details = NOBODY, cart.cart_id, cart.details
        if cart.customer_id and (customer := named_customer(cart, context, trusted=trusted)):
            request = request._replace(history=await history_of(customer, context, self._traffic))
        held_out = cart_id and context.recorder.holds_out(cart_id, customer)
        # A held-out cart waits in the same queue, so that overload refuses both groups alike.
        size = size_of(request) + (_DETAILS_SIZE * len(request.items) if details else 0)
        answer, body = await self._queues.run(
            size, _written, context.rules, request, exact, details, held_out
        )
        return body, answer, cart_id, customer

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = perf_counter(), 0

        async def watch(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                # Some shared caches keep whatever doesn't forbid it, token or no token.
                MutableHeaders(scope=message).setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            await self._api(scope, receive, watch)
        except CancelledError:  # uvicorn has stopped waiting at shutdown, and would answer 500.
            if status:
                raise
            await refusal(UnavailableError(_SHUTTING_DOWN))(scope, receive, watch)
        finally:
            route = getattr(scope.get("route"), "path", "other")  # Never the caller's own path.
            self._traffic.note_request(route, str(status or 500), perf_counter() - started)


def size_of(request: Request) -> int:
    """Roughly the microseconds that an answer takes, in a shop of a few thousand products."""
    count, options = len(request.items), request.options
    matching, lists = count * (3 + count // 25), len(request.exclude)
    if options is not DEFAULTS:
        lists += len(options.categories) + len(options.exclude_categories)
        if (
            options.has_thresholds
            or options.categories
            or options.exclude_categories
            or options.exclude_cart_categories
            or options.max_per_category
        ):
            matching *= 6  # A filter can make the ranking go through every candidate.
        matching += 80 * (options.fallback == "category")
    return matching + request.limit + lists // 10 + 2 * len(request.history)


def _written(
    rules: LiveRules, request: Request, exact: bool, details: bool, held_out: bool
) -> tuple[Answer, bytes]:
    """From the rules and catalogue that are live when the cart's turn comes."""
    served = rules.live()
    answer = _HELD_OUT if held_out else served.answer(request)
    body = render(served, answer, exact)
    if details:
        body = with_details(body, served.recommender.view.catalog, request.items)
    return answer, body
