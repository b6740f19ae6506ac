"""Reading a request's body within a limit."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi import HTTPException
from pydantic import BaseModel
from starlette.types import Receive

from boughtwith.service.domain import limits


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    """For the OpenAPI document. We read bodies ourselves, so that any content type will do."""
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


async def body_parts(receive: Receive, limit: int) -> AsyncIterator[bytes]:
    size, has_more = 0, True
    while has_more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The connection closed before the body was complete.")
        part, has_more = message.get("body", b""), message.get("more_body", False)
        if (size := size + len(part)) > limit:
            raise HTTPException(413, f"The body may have {limit:,} bytes.")
        yield part


async def read_body(receive: Receive, limit: int, brackets: int = limits.BRACKETS) -> bytes:
    body = b"".join([part async for part in body_parts(receive, limit)])
    if len(body) > brackets and body.count(b"[") + body.count(b"{") > brackets:
        raise HTTPException(413, f"The body may have {brackets:,} opening brackets.")
    return body
