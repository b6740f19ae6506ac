"""Reading a request's body within a limit."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi import HTTPException
from pydantic import BaseModel
from starlette.types import Message, Receive

from boughtwith.service.domain import limits


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    """For the OpenAPI document. We read bodies ourselves, so that any content type will do."""
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


async def body_parts(receive: Receive, limit: int, size: int = 0) -> AsyncIterator[bytes]:
    """The rest of a body, of which `size` bytes have been read."""
    has_more = True
    while has_more:
        part, has_more = _part(await receive(), size, limit)
        size += len(part)
        yield part


async def read_body(receive: Receive, limit: int, brackets: int = limits.BRACKETS) -> bytes:
    """Most bodies come in one part, and for a cart a generator would take several microseconds."""
    body, has_more = _part(await receive(), 0, limit)
    if has_more:
        body = b"".join([body, *[part async for part in body_parts(receive, limit, len(body))]])
    if len(body) > brackets and body.count(b"[") + body.count(b"{") > brackets:
        raise HTTPException(413, f"The body may have {brackets:,} opening brackets.")
    return body


def _part(message: Message, size_so_far: int, limit: int) -> tuple[bytes, bool]:
    """The message's bytes, and whether more follow."""
    if message["type"] == "http.disconnect":
        raise HTTPException(400, "The connection closed before the body was complete.")
    if size_so_far + len(part := message.get("body", b"")) > limit:
        raise HTTPException(413, f"The body may have {limit:,} bytes.")
    return part, message.get("more_body", False)
