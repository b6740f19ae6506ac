"""Runs the application for a cart as soon as its request is parsed, without an asyncio task.

uvicorn's task, event and timer for each request cost as much as ranking the cart. A request that
is large, is pipelined or has to wait is handed over to them, at whatever point it has reached.

The lifespan's state lists the methods and paths under "inline_routes". Such a route must not ask
for the current task, and must answer in one part, with its length.
"""

import asyncio
import types
from collections.abc import Coroutine, Generator
from contextlib import suppress
from functools import partial
from typing import Any, cast

from httptools import parse_url
from starlette.types import Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

_BODY_BYTES = 4_096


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
            self._hand_over(self.app)

    def on_message_complete(self) -> None:
        if self._body is None or not self._answer_inline(self._body):
            super().on_message_complete()

    def shutdown(self) -> None:
        if self._body is not None:  # uvicorn lets a request finish only if it knows of it.
            self._hand_over(self.app)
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

    def _answer_inline(self, body: bytes) -> bool:
        sent: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        async def send(message: Message) -> None:
            sent.append(message)

        call = self.app(self.scope, receive, send)
        try:
            awaited = call.send(None)
        except StopIteration:
            self._body = None
            self.write(self._response(*sent))
            return True
        except Exception as error:
            self._hand_over(partial(_fail, error))
        else:
            self._hand_over(partial(_finish, call, awaited, sent))
            self.cycle.transport = cast("asyncio.Transport", self)  # For `write` and `close`.
        return False

    def _response(self, start: Message, rest: Message) -> bytes:
        headers = map(b": ".join, self.server_state.default_headers + start["headers"])
        body = b"" if self.scope["method"] == "HEAD" else rest["body"]
        return b"%b%b\r\n\r\n%b" % (STATUS_LINE[start["status"]], b"\r\n".join(headers), body)

    def _flush(self) -> None:
        if self._unsent and not self.transport.is_closing():
            self.transport.write(self._unsent)
        self._unsent = b""

    def _hand_over(self, app: Any) -> None:
        """uvicorn takes the request from here, and runs `app` for it in a task."""
        usual, self.app = self.app, app
        super().on_headers_complete()
        super().on_body(self._body or b"")
        self.app, self._body = usual, None


async def _fail(error: Exception, *_: object) -> None:
    """For uvicorn to log it and answer 500."""
    raise error


async def _finish(
    call: Coroutine[Any, Any, None],
    awaited: object,
    sent: list[Message],
    _scope: Scope,
    _receive: Receive,
    send: Send,
) -> None:
    await _resumed(call, awaited)
    for message in sent:
        await send(message)


@types.coroutine
def _resumed(call: Any, awaited: object) -> Generator[object, None, None]:
    """Go on with a coroutine that has stopped at a future. It reads the outcome for itself."""
    with suppress(Exception, asyncio.CancelledError):
        yield awaited
    yield from call
