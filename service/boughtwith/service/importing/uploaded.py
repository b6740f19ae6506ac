"""The process that imports one uploaded file, from standard input, through the API that took it."""

import gzip
import os
import re
import shutil
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from boughtwith.miner.errors import BoughtwithError, InputError
from boughtwith.miner.files import read_orders
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.products.reader import read_catalog
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import OverLimitError, UnavailableError
from boughtwith.service.domain.uploads import (
    UPLOAD_VARIABLE,
    Choice,
    Outcome,
    Stopped,
    Upload,
    Uploaded,
)
from boughtwith.service.importing import summaries
from boughtwith.service.importing.catalog import import_catalog
from boughtwith.service.importing.choices import KEYWORDS, assigned, find_choices
from boughtwith.service.importing.client import Client
from boughtwith.service.importing.orders import import_orders, preview_orders
from boughtwith.service.importing.target import Target

_NICENESS = 15
"""Carts come first."""
_NAME_END = 60
"""So many characters of any script fit in a file's name."""


class _Report:
    """A display that keeps what it is told."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def tell(self, line: object) -> None:
        self.lines.append(str(line))

    def spinner(self, label: str) -> AbstractContextManager[object]:
        return nullcontext()

    def progress(
        self, label: str, total: int | None = None
    ) -> AbstractContextManager[Callable[[int], None]]:
        return nullcontext(lambda steps: None)


def take(upload: Upload, file: Path) -> Outcome:
    report = _Report()

    def plain(text: object) -> str:
        return KEYWORDS.sub(_keyword_in_words, str(text).replace(f"{file.parent}/", ""))

    try:
        with closing(Client(Target(upload.url, upload.token))) as client:
            import_id, summary = _send(client, upload, file, report)
    except InputError as error:
        cause, choices = _choices(error, upload, file)
        return Outcome(status=422, answer=Stopped(detail=plain(cause), choices=choices))
    except BoughtwithError as error:
        status = 503 if isinstance(error, UnavailableError) else 422
        detail = plain(" ".join([str(error), *report.lines[1:]]))
        return Outcome(status=status, answer=Stopped(detail=detail))
    summary, lines = list(map(plain, summary)), list(map(plain, report.lines))
    done = Uploaded(dry_run=upload.dry_run, summary=summary, report=lines, import_id=import_id)
    return Outcome(status=200, answer=done)


def _send(
    client: Client, upload: Upload, file: Path, report: _Report
) -> tuple[int | None, list[str]]:
    options, dry_run, sync = upload.options, upload.dry_run, upload.sync
    _refuse_if_too_large_unpacked(file, upload.kind)
    if upload.kind == "products":
        items = import_catalog(
            client, file, options, report, dry_run=dry_run, full_sync=sync, currency=upload.currency
        )
        return items.import_id, list(summaries.of_items(items, full_sync=sync))
    if dry_run:
        return None, list(summaries.of_preview(preview_orders(client, [file], options, report)))
    orders = import_orders(client, [file], options, report)
    for held in orders.held_back:
        report.tell(f"Held back: {held['name'] or held['item']}. {held['detail']}")
    return orders.import_id, list(summaries.of_orders(orders, options))


def _refuse_if_too_large_unpacked(file: Path, kind: str) -> None:
    """Products are all held in memory, and orders are sorted on the service's disk."""
    most = limits.UPLOAD_BYTES if kind == "products" else limits.UNPACKED_ORDERS_BYTES
    with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(file) as text:
        while text.read(2**20):
            if text.tell() > most:
                size = f"{most // 2**20:,} MiB"
                raise OverLimitError(f"A file of {kind} may have {size} once it is unpacked.")


def _choices(error: InputError, upload: Upload, file: Path) -> tuple[str, list[Choice]]:
    def read(changes: dict[str, Any]) -> None:
        options = replace(upload.options, **changes)
        if upload.kind == "orders":
            read_orders([file], options, times=True, names=False)
        else:
            read_catalog(file, options, ids_suffice=upload.sync)

    cause, found = find_choices(error, [file], read)
    given = {k: v for k, v in asdict(upload.options).items() if v != getattr(FileOptions, k)}
    return cause, [Choice(label=_in_words(more), options=given | more) for more in found]


def _keyword_in_words(match: re.Match[str]) -> str:
    return f"“{match[1].replace('_', ' ') if match[1] else _in_words(assigned(match[0]))}”"


def _in_words(options: dict[str, Any]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')}: {' + '.join(value) if isinstance(value, list) else value}"
        for name, value in options.items()
    )


def _saved(upload: Upload, folder: Path) -> Path:
    """Under its own name and time, which the reader and the import go by."""
    name = "".join(c if c.isprintable() and c != "/" else "_" for c in upload.name[-_NAME_END:])
    file = folder / (name if name.strip(".") else "upload")
    with file.open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    os.ftruncate(sys.stdin.fileno(), 0)  # It would take its room twice.
    modified = min(upload.modified or time.time(), time.time())
    os.utime(file, (modified, modified))
    return file


def main(folder: Path) -> None:
    os.nice(_NICENESS)
    upload = Upload.model_validate_json(os.environ.pop(UPLOAD_VARIABLE))
    try:
        outcome = take(upload, _saved(upload, folder))
    finally:
        shutil.rmtree(folder)
    sys.stdout.buffer.write(outcome.model_dump_json().encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
