"""The storefront's server. It holds the token and sets the prices, so the page does neither."""

import socket
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.staticfiles import StaticFiles

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.api.bodies import read_body
from boughtwith.service.api.hosting.server import serving_in_thread
from boughtwith.service.domain import limits
from boughtwith.service.domain.faults import describe, first_fault
from boughtwith.service.domain.fields import Key
from boughtwith.service.importing.client import EVENTS_PATH, Client
from boughtwith.service.importing.target import Target
from boughtwith.service.storefront.pictures import picture
from boughtwith.service.up.demo_catalog import GOODS, NEW_AISLE, products
from boughtwith.service.up.demo_shop import checkout

FRIENDS = 9
"""A rule needs several orders, so a visitor may have this many others order the same."""


class Order(BaseModel):
    cart_id: Key
    quantities: dict[str, Annotated[int, Field(ge=1, le=99)]] = Field(min_length=1)
    with_friends: bool = False


@contextmanager
def serving_storefront(listener: socket.socket, target: Target) -> Iterator[None]:
    with closing(Client(target)) as client, serving_in_thread(_app(client), listener):
        yield


def _app(client: Client) -> FastAPI:
    app = FastAPI(openapi_url=None)
    service = str(client.url).rstrip("/")
    # A policy can't name an IPv6 address.
    allowed = f"'self' {'http:' if ':' in client.url.host else service}"

    @app.middleware("http")
    async def add_headers(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers["Content-Security-Policy"] = (
            f"default-src 'self'; script-src {allowed}; connect-src {allowed}; "
            "base-uri 'none'; frame-ancestors 'none'"
        )
        return response

    @app.get("/shop.json")
    async def shop() -> dict[str, Any]:
        facts = {"service": service, "newAisle": NEW_AISLE, "friends": FRIENDS}
        return {**facts, "products": products()}

    @app.get("/pictures/{item}.svg")
    async def draw(item: str) -> Response:
        if item not in GOODS:
            raise HTTPException(404, "There is no such product.")
        return Response(picture(GOODS[item]), media_type="image/svg+xml")

    @app.post("/checkout")
    async def check_out(request: Request) -> dict[str, float]:
        events = _events(await _read_order(request))
        try:
            await run_in_threadpool(client.call, "POST", EVENTS_PATH, json=events)
        except BoughtwithError as error:
            raise HTTPException(503, str(error)) from None
        return {"total": events[0]["total"]}

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("site"), html=True))
    return app


async def _read_order(request: Request) -> Order:
    # A browser doesn't let another site's page send this type.
    if request.headers.get("Content-Type") != "application/json":
        raise HTTPException(415, "Send the order as application/json.")
    try:
        order = Order.model_validate_json(await read_body(request.receive, limits.CART_BODY_BYTES))
    except ValidationError as error:
        raise HTTPException(422, describe(first_fault(error))) from None
    if not order.quantities.keys() <= GOODS.keys():
        raise HTTPException(422, "The order has a product that this shop doesn't sell.")
    return order


def _events(order: Order) -> list[dict[str, Any]]:
    sale = checkout(order.quantities)
    friends = range(FRIENDS if order.with_friends else 0)
    return [
        sale | {"order_id": f"visitor-{order.cart_id}", "cart_id": order.cart_id},
        *(sale | {"order_id": f"friend-{uuid.uuid4().hex}"} for _ in friends),
    ]
