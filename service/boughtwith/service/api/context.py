"""What the routes share: the worker's connections, and who may call what."""

import asyncio
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from boughtwith.service.api.describing import problems
from boughtwith.service.api.tokens import Tokens
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.event_log.interface import EventLog
from boughtwith.service.ingest.appender import Appender
from boughtwith.service.proof.recorder import Recorder
from boughtwith.service.recommend.live import LiveRules
from boughtwith.service.recommend.lookups import HistoryLookups
from boughtwith.service.recommend.search import ProductSearch
from boughtwith.service.settings import Settings
from boughtwith.service.status.metrics.shop import ShopMetrics
from boughtwith.service.store.connection import Store


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    log: EventLog
    rules: LiveRules
    appender: Appender
    tokens: Tokens
    metrics: ShopMetrics
    customer_key: CustomerKey | None
    histories: HistoryLookups
    recorder: Recorder
    search: ProductSearch = field(default_factory=ProductSearch)
    paging: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A page of rules takes a core and some memory, so each waits its turn."""


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def require_ingest(context: Shared, bearer: Bearer) -> None:
    if not (bearer and context.tokens.may_ingest(bearer.credentials)):
        detail = "The token is wrong." if bearer else "Send a token: Authorization: Bearer TOKEN."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def require_admin(context: Shared, bearer: Bearer) -> None:
    await require_ingest(context, bearer)
    if not (bearer and context.tokens.is_admin(bearer.credentials)):
        raise HTTPException(403, "This needs the admin token, not the ingest token.")


def admin_router(prefix: str, tag: str) -> APIRouter:
    dependencies, responses = [Depends(require_admin)], problems(401, 403, 422, 503)
    return APIRouter(prefix=prefix, tags=[tag], dependencies=dependencies, responses=responses)
