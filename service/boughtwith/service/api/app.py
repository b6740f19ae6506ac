"""Puts the routes together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from boughtwith.service.api.context import Context
from boughtwith.service.api.describing import Api
from boughtwith.service.api.refusals import REFUSED, Refused, refusal
from boughtwith.service.api.routes import (
    admin,
    browsing,
    catalog,
    changes,
    controls,
    customers,
    events,
    explain,
    export,
    imports,
    pins,
    probes,
    product,
    recommendations,
    rejected,
    results,
    review,
    uploads,
    webhooks,
)
from boughtwith.service.api.routes.pages import add_pages
from boughtwith.service.api.tokens import Tokens
from boughtwith.service.event_log import open_log
from boughtwith.service.ingest.appender import Appender
from boughtwith.service.ingest.reporter import Reporter
from boughtwith.service.mapping.file import load_mapping
from boughtwith.service.proof.recorder import Recorder
from boughtwith.service.recommend.live import LiveRules
from boughtwith.service.recommend.lookups import HistoryLookups
from boughtwith.service.settings import Settings, split_list
from boughtwith.service.status.history import Sampler
from boughtwith.service.status.metrics.shop import ShopMetrics
from boughtwith.service.store.connection import Store

_PREFLIGHT_SECONDS = 7_200


def create_app(settings: Settings) -> ASGIApp:
    tokens = Tokens(settings)
    sources = load_mapping(settings.kafka_mapping) if settings.kafka_mapping else []

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
        with (
            closing(Store(settings)) as store,
            closing(open_log(settings, store)) as log,
            closing(LiveRules(settings, store)) as rules,
            closing(HistoryLookups(store)) as histories,
            closing(Recorder(settings.holdout, store)) as recorder,
            closing(Sampler(settings)),
            closing(Reporter(store)) as app.state.reporter,
        ):
            recorder.start()
            rules.start()
            metrics = ShopMetrics(settings, store, log, rules)
            app.state.context = context = Context(
                settings,
                store,
                log,
                rules,
                Appender(log),
                tokens,
                metrics,
                settings.customer_key(),
                histories,
                recorder,
                sources,
            )
            # For the protocol and `Front`, which come before the app.
            yield {
                "context": context,
                "traffic": app.state.traffic,
                "inline_routes": recommendations.ROUTES,
            }

    app = Api(
        title="boughtwith",
        summary="What is frequently bought with the items in a cart.",
        version=version("boughtwith"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        exception_handlers=dict.fromkeys(REFUSED, _refuse),
    )
    for router in (
        recommendations.router,
        events.router,
        webhooks.router,
        admin.viewing,
        admin.router,
        browsing.router,
        catalog.router,
        changes.router,
        rejected.router,
        uploads.router,
        customers.router,
        imports.sending,
        imports.previewing,
        imports.router,
        pins.router,
        results.router,
        explain.router,
        controls.router,
        product.router,
        review.router,
        export.router,
        probes.router,
    ):
        app.include_router(router)
    add_pages(app)
    return _with_cors(recommendations.Front(app), split_list(settings.cors_origins or ""))


async def _refuse(_: Request, error: Refused) -> JSONResponse:
    return refusal(error)


def _with_cors(app: ASGIApp, origins: list[str]) -> ASGIApp:
    """Let pages on these origins ask for recommendations, and for nothing else."""
    if not origins:
        return app
    # `Authorization` is not among the allowed headers: a token in a page would be anyone's.
    shared = CORSMiddleware(
        app,
        origins,
        recommendations.METHODS,
        expose_headers=["Retry-After"],
        max_age=_PREFLIGHT_SECONDS,
    )

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        await (shared if scope.get("path") in recommendations.PATHS else app)(scope, receive, send)

    return route
