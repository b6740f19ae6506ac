"""What uvicorn leaves open on a connection: its headers' size, its waits, and offers to upgrade."""

import asyncio
import heapq
import resource
from http import HTTPStatus
from typing import cast

import httptools
from pydantic_core import to_json

from boughtwith.service.api.hosting.inline import InlineProtocol
from boughtwith.service.domain import limits
from boughtwith.service.status.metrics.traffic import DropCause


def most_connections() -> int:
    """A quarter of the process's files is kept for Redis, Kafka and the console's pages."""
    return min(limits.CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] * 3 // 4)


class BoundedProtocol(InlineProtocol):
    url = b""
    _head_bytes = 0
    _expects_more = True
    """The client has sent nothing yet, or only part of a request."""
    _progress_at = 0.0
    """When a request began or its body last grew. Headers that trickle in are no progress."""
    _asked_at = 0.0
    """When the connection opened, or last brought a whole request."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._asked_at = self._progress_at = self.loop.time()
        self._check_progress()
        if len(self.connections) > (most := most_connections()):
            self._make_room(len(self.connections) - most + most // 16)  # One search serves many.

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        self._unset_keepalive_if_required()  # After a reset, uvicorn's timer would keep us alive.
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        if not self._expects_more:
            self._expects_more, self._progress_at = True, self.loop.time()
        self._head_bytes += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as offer:
                data = self._decline_upgrade(data[offer.args[0] :])
            except httptools.HttpParserError:
                self._refuse_head()
                return
        if self._head_bytes > limits.HEAD_BYTES:
            self._refuse_head()

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            InlineProtocol.on_headers_complete(self)

    def on_body(self, body: bytes) -> None:
        self._head_bytes, self._progress_at = 0, self.loop.time()
        InlineProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._head_bytes, self._expects_more, self._asked_at = 0, False, self._progress_at
            InlineProtocol.on_message_complete(self)

    def _decline_upgrade(self, rest: bytes) -> bytes:
        """The request without its offer, to be parsed again.

        The parser takes whatever follows such headers for the new protocol, and so skips the body.
        """
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":  # The parser takes this for an upgrade, whatever its headers.
            self._refuse(400, "This is not a proxy.")
            return b""
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn does.
        headers = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([b"%b %b HTTP/%b" % (method, self.url, version), *headers, b"", rest])

    def _waits_for_client(self) -> bool:
        """Whether the next move is the client's: to ask, to finish asking, or to read."""
        if self._unsent:
            return False
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            return True
        return self.cycle.more_body and not self.flow.read_paused

    def _check_progress(self) -> None:
        self._next_check = self.loop.call_later(limits.STALL_SECONDS / 4, self._check_progress)
        is_stalled = self._expects_more or self.transport.get_write_buffer_size() > 0
        timeout = limits.STALL_SECONDS if self._expects_more else limits.IDLE_SECONDS
        if not self._waits_for_client():
            self._progress_at = self.loop.time()
        elif self.loop.time() - self._progress_at > timeout:
            self._drop("stalled" if is_stalled else "idle")

    def _make_room(self, count: int) -> None:
        connections = cast("set[BoundedProtocol]", self.connections)
        waiting = filter(BoundedProtocol._waits_for_client, connections)
        for connection in heapq.nsmallest(count, waiting, key=lambda one: one._asked_at):
            connection._drop("too_many")

    def timeout_keep_alive_handler(self) -> None:
        self._drop("idle")

    def _drop(self, cause: DropCause) -> None:
        self._count(cause)
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for the client to read.

    def _count(self, cause: DropCause) -> None:
        if traffic := self.app_state.get("traffic"):  # A consumer's or re-miner's port has none.
            traffic.note_dropped_connection(cause)

    def _refuse_head(self) -> None:
        if len(self.url) > limits.URL_BYTES:
            self._refuse(414, f"The path and query may have {limits.URL_BYTES:,} bytes. Use POST.")
        elif self._head_bytes > limits.HEAD_BYTES:
            self._refuse(431, f"The headers may have {limits.HEAD_BYTES:,} bytes.")
        else:
            self._refuse(400, "The request is not valid HTTP/1.1.")

    def _refuse(self, status: int, detail: str) -> None:
        if self.transport.is_closing():
            return
        self._count("invalid")
        body = to_json({"detail": detail})
        self.write(
            b"HTTP/1.1 %d %b\r\ncontent-type: application/json\r\ncontent-length: %d\r\n"
            b"connection: close\r\n\r\n%b"
            % (status, HTTPStatus(status).phrase.encode(), len(body), body)
        )
        self.close()
