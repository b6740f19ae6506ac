"""Headless Chromium, on pages that the tests serve on loopback."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.widget import tea_shop
from tests.servers.process import HOST

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


# For one module at a time: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = filter(None, map(shutil.which, (*BROWSERS, playwright.chromium.executable_path)))
        if not (program := next(found, None)):
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up("Chromium is missing. Put it on PATH, or run `playwright install chromium`.")
        with playwright.chromium.launch(
            executable_path=program, args=["--disable-quic"]
        ) as started:
            yield started


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture
def other_page(browser):
    """A second person's, which shares nothing with `page`."""
    with watched_page(browser) as opened:
        yield opened


@contextmanager
def watched_page(browser):
    """The test fails if a script throws, the page breaks its policy, or it calls another host."""
    faults = []

    def refuse(route):
        faults.append(f"Asked for {route.request.url}")
        route.abort()

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: urlsplit(url).hostname != HOST, refuse)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", note)
        yield context.new_page()
    assert not faults


@pytest.fixture(scope="module")
def site(redis_url, tmp_path_factory):
    with tea_shop(redis_url, tmp_path_factory.mktemp("site")) as started:
        yield started
