"""A shop's site on an origin of its own, and a real service that answers its widget."""

import threading
import uuid
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from boughtwith.service.settings import Settings
from tests.servers.process import HOST
from tests.service.running import running

SECRET = "a-secret-for-the-widgets-tests"
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"><circle r="1"/></svg>'
# Tea brings a cup, a pot and a cosy, in that order of lift. The cosy is a parent.
BASKETS = (
    [["tea", "cup", "pot", "cosy-red"]] * 30
    + [["pot"]] * 5
    + [["cosy-blue"]] * 10
    + [["nuts, salted", "beer"]] * 30
    + [["rye", "jam"]] * 60
)
CATALOG = [
    {"item": "tea", "name": "Earl Grey", "price": 3.1, "currency": "EUR"},
    {"item": "cup", "name": "Teacup", "price": 4.2, "currency": "EUR", "url": "/products/cup"},
    {"item": "cup", "image": "cup.svg"},
    {"item": "pot", "name": "Teapot", "price": 1200, "currency": "EUR", "url": "/products/pot"},
    {"item": "cosy", "name": "Cosy"},
    {"item": "cosy-blue", "parent": "cosy", "available": False},
    {"item": "cosy-red", "parent": "cosy", "price": 9, "currency": "GBP"},
    {"item": "jam", "name": "Plum jam", "price": 2},
]
TEA_BRINGS = ["Teacup", "Teapot", "Cosy"]


class Site:
    def __init__(self, folder, origin, service):
        self.folder, self.origin, self.service = folder, origin, service
        self.api = str(service.http.base_url).rstrip("/")

    def publish(self, html):
        name = f"{uuid.uuid4().hex}.html"
        # A busy machine must not decide the result.
        if "timeout=" not in html:
            html = html.replace("<bought-with ", '<bought-with timeout="60000" ')
        (self.folder / name).write_text(f'<!doctype html><meta charset="utf-8">{html}')
        return f"{self.origin}/{name}"

    def open(self, page, attributes, before="", api=None):
        script = f'<script src="{api or self.api}/widget.js"></script>'
        page.goto(self.publish(f"{before}<bought-with {attributes}></bought-with>{script}"))
        return page.locator("bought-with")


@contextmanager
def static_site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer((HOST, 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def tea_shop(redis_url, folder):
    (folder / "cup.svg").write_text(PICTURE)
    settings = Settings(redis_url=redis_url, namespace=f"test-{uuid.uuid4().hex}")
    with (
        static_site(folder) as origin,
        running(settings, cors_origins=origin, customer_secret=SECRET) as service,
    ):
        service.admin("POST", "catalog", json=CATALOG)
        service.sell(BASKETS)
        service.remine()
        yield Site(folder, origin, service)


def names(widget):
    return widget.locator("[part=name] bdi")
