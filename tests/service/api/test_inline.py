"""Carts that are answered without a task, and those that are handed to one on the way."""

import asyncio
import re
import socket
import threading
from contextlib import ExitStack

import pytest

from boughtwith.service.api.hosting.inline import InlineProtocol
from boughtwith.service.api.queueing import WorkQueues
from boughtwith.service.recommend.live import Served
from tests.service.api.test_connections import CARTS, PROBE, connect, is_closed, post, reply
from tests.service.running import ADMIN, running
from tests.service.scraping import scrape

pytestmark = pytest.mark.slow

CART = b"".join(post(CARTS, {"items": ["a"]}, ""))
FOR_THREAD = b"".join(post(CARTS, {"items": ["a"] * 200, "limit": 1_000}, ""))
WAITS_TWICE = b"".join(post(f"{CARTS}/batch", {"carts": [{"items": ["a"] * 300}] * 2}, ""))
INVALID = b"".join(post(CARTS, {"items": 1}, ""))
GET, HEAD = (b"%b /v1/recommendations?item=a HTTP/1.1\r\n\r\n" % it for it in (b"GET", b"HEAD"))
LAST = b"GET /absent HTTP/1.1\r\nConnection: close\r\n\r\n"


def replies_to(service, sent, then=lambda _: None):
    with connect(service.http.base_url.port) as connection:
        connection.sendall(sent)
        then(connection)
        return re.sub(rb"date: .*\n", b"", b"".join(iter(lambda: connection.recv(10_000), b"")))


def statuses(replies):
    return list(map(int, re.findall(rb"HTTP/1.1 (\d+)", replies)))


def test_a_pipelined_cart_gets_the_same_bytes_from_its_task(service):
    service.sell(["ab"] * 5 + ["c"] * 5)
    service.remine()
    last = replies_to(service, LAST)
    for request in (CART, GET, HEAD, INVALID):
        alone = replies_to(service, request + LAST).removesuffix(last)
        assert replies_to(service, request * 2 + LAST) == alone * 2 + last
        assert (b'"item":"b"' in alone) == (request in (CART, GET))


def test_answers_keep_the_order_of_their_requests(service):
    for first in (CART, FOR_THREAD, WAITS_TWICE, PROBE):
        replies = replies_to(service, first + INVALID + CART + LAST)
        assert statuses(replies) == [200, 422, 200, 404]


def test_a_cart_that_waits_needs_no_task(service, monkeypatch):
    run, tasks = WorkQueues.run, []

    async def watched(*arguments):
        result = await run(*arguments)
        tasks.append(asyncio.current_task())
        return result

    monkeypatch.setattr(WorkQueues, "run", watched)
    assert statuses(replies_to(service, FOR_THREAD + LAST)) == [200, 404]
    assert set(tasks) == {None}


def test_a_cart_is_answered_before_what_ends_its_connection(service):
    assert statuses(replies_to(service, CART + b"nonsense\r\n\r\n")) == [200, 400]
    assert statuses(replies_to(service, CART, lambda it: it.shutdown(socket.SHUT_WR))) == [200]


def test_a_bug_gives_500_whether_or_not_the_cart_has_waited(service, monkeypatch):
    monkeypatch.setattr(Served, "answer", lambda *_: 1 / 0)
    for request in (CART, FOR_THREAD):
        assert statuses(replies_to(service, request)) == [500]
    assert scrape(service, ADMIN)("http_responses_total", route=CARTS, status="500") == 2


def test_a_cart_that_has_half_arrived_is_answered_during_shutdown(settings, monkeypatch):
    on_body, shutdown, has_begun = (
        InlineProtocol.on_body,
        InlineProtocol.shutdown,
        threading.Event(),
    )
    monkeypatch.setattr(InlineProtocol, "on_body", lambda *it: (on_body(*it), has_begun.set()))
    monkeypatch.setattr(InlineProtocol, "shutdown", lambda it: (shutdown(it), finish()))

    def finish():
        connection.sendall(CART[-5:])

    with ExitStack() as stack:
        with running(settings, workers=()) as service:
            connection = stack.enter_context(connect(service.http.base_url.port))
            connection.sendall(CART[:-5])
            assert has_begun.wait(60)
        assert reply(connection)[1]["reason"] == "no_rules_yet"


def test_a_cart_that_is_being_ranked_is_answered_during_shutdown(settings, monkeypatch):
    answer, shutdown = Served.answer, InlineProtocol.shutdown
    has_begun, may_end = threading.Event(), threading.Event()

    def held(*arguments):
        has_begun.set()
        assert may_end.wait(60)
        return answer(*arguments)

    monkeypatch.setattr(Served, "answer", held)
    monkeypatch.setattr(InlineProtocol, "shutdown", lambda it: (shutdown(it), may_end.set()))
    with ExitStack() as stack:
        with running(settings, workers=()) as service:
            connection = stack.enter_context(connect(service.http.base_url.port))
            connection.sendall(FOR_THREAD)
            assert has_begun.wait(60)
        assert reply(connection)[1]["reason"] == "no_rules_yet"
        assert is_closed(connection)
