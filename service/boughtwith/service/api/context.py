"""What the routes share: the worker's connections, and who may call what."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from boughtwith.service.api.describing import problems
from boughtwith.service.api.tokens import Tokens, unauthorized
from boughtwith.service.domain import limits
from boughtwith.service.domain.callers import Caller, Role
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.event_log.interface import EventLog
from boughtwith.service.ingest.appender import Appender
from boughtwith.service.mapping.sources import Source
from boughtwith.service.proof.recorder import Recorder
from boughtwith.service.recommend.item_rows import ItemRows
from boughtwith.service.recommend.live import LiveRules
from boughtwith.service.recommend.lookups import HistoryLookups
from boughtwith.service.recommend.variants import VariantFinder
from boughtwith.service.settings import Settings
from boughtwith.service.status.metrics.shop import ShopMetrics
from boughtwith.service.store.connection import Store

_TOKENS = {
    "admin": "the admin token",
    "merchandiser": "a merchandiser's token",
    "ingest": "the ingest token",
}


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
    sources: Sequence[Source] = ()
    """Those of the mapping file."""
    item_rows: ItemRows = field(default_factory=ItemRows)
    variants: VariantFinder = field(default_factory=VariantFinder)
    paging: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A page of rules takes a core and some memory, so each waits its turn."""
    uploading: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(limits.UPLOADS_AT_ONCE)
    )


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _caller(context: Shared, bearer: Bearer) -> Caller:
    if not bearer:
        raise unauthorized("Send a token: Authorization: Bearer TOKEN.")
    caller = context.tokens.owner(bearer.credentials)
    if caller.role not in _TOKENS:
        raise unauthorized("The token is wrong.")
    return caller


Who = Annotated[Caller, Depends(_caller)]


def allow(who: Caller, *roles: Role) -> None:
    """Refuse anyone but these roles and the admin."""
    if who.role not in ("admin", *roles):
        needed = " or ".join(_TOKENS[role] for role in ("admin", *roles))
        raise HTTPException(403, f"This needs {needed}, not {_TOKENS[who.role]}.")


async def require_ingest(who: Who) -> None:
    allow(who, "ingest")


async def require_merchandiser(who: Who) -> None:
    allow(who, "merchandiser")


async def require_admin(who: Who) -> None:
    allow(who)


def _router(guard: Callable[[Caller], Awaitable[None]], prefix: str, tag: str) -> APIRouter:
    dependencies, responses = [Depends(guard)], problems(401, 403, 422, 503)
    return APIRouter(prefix=prefix, tags=[tag], dependencies=dependencies, responses=responses)


admin_router = partial(_router, require_admin)
merchandiser_router = partial(_router, require_merchandiser)
