"""The console, the API's documentation and the widget: static files that need no other host."""

import gzip
from hashlib import sha256
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from starlette.staticfiles import StaticFiles

_CONSOLE = Path(__file__).parent.parent / "console"
_HEADERS = {
    # Products' pictures are wherever the shop keeps them.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: https: http:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # An upgrade must not mix old and new scripts.
}
_WIDGET = (_CONSOLE.parent / "widget.js").read_bytes()
_ZIPPED_WIDGET = gzip.compress(_WIDGET, mtime=0)
_WIDGET_HEADERS = {
    "Cache-Control": "public, max-age=3600, stale-while-revalidate=86400",
    "ETag": f'W/"{sha256(_WIDGET).hexdigest()[:16]}"',
    "Vary": "Accept-Encoding",
    "X-Content-Type-Options": "nosniff",
    # Any page may load it, also as a module or with an integrity check.
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
}

_router = APIRouter(include_in_schema=False)


@_router.get("/")
async def home() -> Response:
    return RedirectResponse("console")


@_router.get("/console")
async def console() -> Response:
    return FileResponse(_CONSOLE / "console.html", headers=_HEADERS)


@_router.get("/docs")
async def docs() -> Response:
    return FileResponse(_CONSOLE / "docs.html", headers=_HEADERS)


@_router.api_route("/widget.js", methods=["GET", "HEAD"])
async def widget(request: Request) -> Response:
    if _WIDGET_HEADERS["ETag"] in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=_WIDGET_HEADERS)
    body, headers = _WIDGET, _WIDGET_HEADERS
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        body, headers = _ZIPPED_WIDGET, headers | {"Content-Encoding": "gzip"}
    return Response(body, headers=headers, media_type="text/javascript")


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def add_pages(app: FastAPI) -> None:
    """Links in the pages are relative, so they also work behind a proxy that adds a prefix."""
    app.include_router(_router)
    app.mount("/static/console", _Files(directory=_CONSOLE))
    app.mount("/static/swagger", _Files(packages=[("fastapi_swagger", "resources")]))
