"""Files of orders and products. A process of its own reads each, and imports it as the CLI does.

Nothing is kept between a preview and the import, so any worker or replica may get either.
"""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Annotated, Any

from fastapi import Depends, HTTPException, Query, Request, Response
from pydantic import ConfigDict, TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive

from boughtwith.miner.files.options import FileOptions
from boughtwith.service.api.bodies import body_parts
from boughtwith.service.api.context import (
    Bearer,
    Context,
    Shared,
    merchandiser_router,
    require_admin,
)
from boughtwith.service.api.describing import problems
from boughtwith.service.api.routes.catalog import name_change
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.domain.fields import Currency
from boughtwith.service.domain.uploads import UPLOAD_VARIABLE, Outcome, Stopped, Upload, Uploaded
from boughtwith.service.store.changes import change_of_import

logger = logging.getLogger(__name__)
router = merchandiser_router("/v1/admin/uploads", "imports")

_READER = "boughtwith.service.importing.uploaded"
_OPTIONS = TypeAdapter(tuple[FileOptions], config=ConfigDict(extra="forbid"))
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_DESCRIBED: dict[str, Any] = {
    "response_model": Uploaded,
    "responses": problems(413, 429) | {422: {"model": Stopped, "description": "It can't be read."}},
    "openapi_extra": {"requestBody": {"required": True, "content": _FILE}},
}


async def _asked(
    request: Request,
    bearer: Bearer,
    *,
    name: Annotated[
        str, Query(max_length=limits.NAME_LENGTH, description="The file's name.")
    ] = "upload",
    modified: Annotated[
        float | None,
        Query(ge=0, lt=2**32, description="When it was saved, in epoch seconds. By default, now."),
    ] = None,
    options: Annotated[
        str,
        Query(description='How to read it, as JSON: `{"date_order": "dmy"}`. A stop offers them.'),
    ] = "{}",
    dry_run: Annotated[bool, Query(description="Say what would change, and stop.")] = False,
) -> dict[str, Any]:
    host, port = request.scope["server"]  # The socket's own address, whatever the headers say.
    return {
        "name": name,
        "modified": modified,
        "options": _OPTIONS.validate_json(f"[{options}]")[0],
        "dry_run": dry_run,
        "url": f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}",
        "token": bearer and bearer.credentials,
    }


Asked = Annotated[dict[str, Any], Depends(_asked)]


@router.post("/orders", dependencies=[Depends(require_admin)], **_DESCRIBED)
async def upload_orders(request: Request, context: Shared, asked: Asked) -> Response:
    """Import the file that is the body, as `boughtwith import` does. It needs the admin token."""
    return await _take(request, context, Upload(kind="orders", **asked))


@router.post("/products", **_DESCRIBED)
async def upload_products(
    request: Request,
    context: Shared,
    asked: Asked,
    sync: Annotated[bool, Query(description="Stop showing what the file lacks.")] = False,
    currency: Annotated[Currency | None, Query(description="Where the file gives none.")] = None,
) -> Response:
    """Import the file that is the body, as `boughtwith catalog` does."""
    upload = Upload(kind="products", sync=sync, currency=currency, **asked)
    return await _take(request, context, upload)


async def _take(request: Request, context: Context, upload: Upload) -> Response:
    if int(request.headers.get("Content-Length", 0)) > limits.UPLOAD_BYTES:
        raise HTTPException(
            413,
            f"A file may have {limits.UPLOAD_BYTES // 2**20} MiB. Compress it with gzip, or use "
            "the command line, which takes any size.",
        )
    if context.uploading.locked():
        raise HTTPException(429, "Other files are being read. Try again.", {"Retry-After": "5"})
    async with context.uploading:
        try:
            with TemporaryFile() as file:  # It has no name, so not even a crash leaves it behind.
                async for part in body_parts(request.receive, limits.UPLOAD_BYTES):
                    await run_in_threadpool(file.write, part)
                file.seek(0)
                outcome = await _read(file, upload, request.receive)
        except OSError as error:
            raise UnavailableError(f"The file can't be stored for reading: {error}") from None
    answer = outcome.answer
    response = Response(answer.model_dump_json(), outcome.status, media_type="application/json")
    if isinstance(answer, Uploaded) and answer.import_id:
        with suppress(UnavailableError):  # The import was made all the same.
            change = await run_in_threadpool(change_of_import, context.store, answer.import_id)
            name_change(response, change)
    return response


async def _read(file: IO[bytes], upload: Upload, receive: Receive) -> Outcome:
    """The reader removes its folder too, so either process may die without leaving it."""
    with TemporaryDirectory(prefix="boughtwith-upload-") as folder:
        reader = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", _READER, folder),
            stdin=file,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"TMPDIR": folder, UPLOAD_VARIABLE: upload.model_dump_json()},
        )
        reading = asyncio.create_task(reader.communicate())
        # An import goes on without its caller. A preview would only keep the next one waiting.
        leaving = [asyncio.ensure_future(receive())] if upload.dry_run else []
        try:
            await asyncio.wait([reading, *leaving], return_when=asyncio.FIRST_COMPLETED)
            if not reading.done():
                raise HTTPException(400, "The connection closed before the preview was ready.")
            written, _ = reading.result()
        finally:
            for task in (reading, *leaving):
                task.cancel()
            if reader.returncode is None:
                reader.kill()
                await reader.wait()
    if reader.returncode:
        logger.error("The reader of an upload ended with status %d", reader.returncode)
        raise UnavailableError(
            "Reading the file broke off, perhaps for want of memory or disk. If an import of it "
            "is listed, repeat it or undo it."
        )
    return Outcome.model_validate_json(written)
