"""Runs the application for a cart as soon as its request is parsed, without an asyncio task.

uvicorn's task, event and timer for each request cost as much as ranking the cart. Only a request
that is large or pipelined is handed over to them.

The lifespan's state lists the methods and paths under "inline_routes". Such a route may wait for
futures of its own, but must not ask for the current task. It answers in one part, with its length.
"""

import asyncio
from functools import partial
from typing import Any

from httptools import parse_url
from starlette.types import Message
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

_BODY_BYTES = 4_096
_CLOSE = b"connection", b"close"
_BUG = b"Internal Server Error"
_TEXT = b"content-type", b"text/plain; charset=utf-8"
_BUG_HEADERS = [_TEXT, (b"content-length", b"%d" % len(_BUG))]


class _Exchange:
    """A request and its answer. While it waits, it stands in for uvicorn's `RequestResponseCycle`.

    uvicorn then queues the requests behind it, and lets it finish at shutdown.
    """

    response_complete = response_started = more_body = False
    keep_alive = True
    message_event = asyncio.Event()
    """uvicorn sets it when the client leaves. Nothing waits for it."""

    def __init__(self, method: str, body: bytes) -> None:
        self._method, self._body = method, body
        self.sent: list[Message] = []

    async def receive(self) -> Message:
        return {"type": "http.request", "body": self._body}

    async def send(self, message: Message) -> None:
        self.sent.append(message)

    def response(self, usual_headers: list[tuple[bytes, bytes]]) -> bytes:
        rest, start = self.sent.pop(), self.sent.pop()  # An idle connection must not keep them.
        headers = usual_headers + start["headers"]
        if not self.keep_alive:
            headers.append(_CLOSE)
        head = b"\r\n".join(map(b": ".join, headers))
        body = b"" if self._method == "HEAD" else rest["body"]
        return b"%b%b\r\n\r\n%b" % (STATUS_LINE[start["status"]], head, body)


class InlineProtocol(HttpToolsProtocol):
    _body: bytes | None = None
    """What has come of it, while a request is kept from uvicorn."""
    _unsent = b""
    """An answer. A request behind it gets a task, so that other connections have their turns."""

    def on_headers_complete(self) -> None:
        parser, url = self.parser, parse_url(self.url)
        if (
            (method := parser.get_method(), url.path) in self.app_state.get("inline_routes", ())
            and (self.cycle is None or self.cycle.response_complete)
            and not (self._unsent or self.expect_100_continue or self.flow.write_paused)
            and parser.should_keep_alive()
            and parser.get_http_version() == "1.1"
        ):
            self._body, scope = b"", self.scope
            scope["method"], scope["path"] = method.decode(), url.path.decode()
            scope["query_string"] = url.query or b""
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._body is None:
            super().on_body(body)
            return
        self._body += body
        if len(self._body) > _BODY_BYTES:
            self._hand_over()

    def on_message_complete(self) -> None:
        if self._body is None:
            super().on_message_complete()
            return
        exchange, self._body = _Exchange(self.scope["method"], self._body), None
        self._advance(exchange, self.app(self.scope, exchange.receive, exchange.send))

    def shutdown(self) -> None:
        if self._body is not None:  # uvicorn lets a request finish only if it knows of it.
            self._hand_over()
        self._flush()
        super().shutdown()

    def write(self, data: bytes) -> None:
        """Writing the answers of one pass of the event loop together is an eighth faster."""
        if not self._unsent:
            self.loop.call_soon(self._flush)
        self._unsent += data

    def close(self) -> None:
        self._flush()
        self.transport.close()

    def _advance(self, exchange: Any, call: Any, awaited: object = None) -> None:
        """Run the application until it has answered, or has to wait for a future."""
        try:
            future = call.send(None)
        except StopIteration:
            pass
        except Exception:
            self.logger.exception("Exception in ASGI application")
            exchange.sent = [{"status": 500, "headers": _BUG_HEADERS}, {"body": _BUG}]
            exchange.keep_alive = False
        else:
            if awaited is None:  # Later, the cycle may be that of a request behind this one.
                self.cycle = exchange
            future.add_done_callback(partial(self._advance, exchange, call))
            return
        exchange.response_complete = True
        self.write(exchange.response(self.server_state.default_headers))
        if not exchange.keep_alive:
            self.close()
        elif self.pipeline:
            self.on_response_complete()

    def _flush(self) -> None:
        if self._unsent and not self.transport.is_closing():
            self.transport.write(self._unsent)
        self._unsent = b""

    def _hand_over(self) -> None:
        """uvicorn takes the request from here, and runs it in a task."""
        super().on_headers_complete()
        super().on_body(self._body or b"")
        self._body = None
