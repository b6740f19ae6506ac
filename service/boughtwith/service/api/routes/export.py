"""What is served for every product, streamed from one version and one catalogue."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from itertools import chain, compress
from typing import Annotated

from fastapi import HTTPException, Query
from fastapi.responses import StreamingResponse

from boughtwith.miner.ranking import Options, Request
from boughtwith.miner.ranking.request import DEFAULTS, Fallback
from boughtwith.service.api.context import Shared, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.api.render import render, written_products
from boughtwith.service.api.schemas.carts import Limit
from boughtwith.service.recommend.live import Served

router = merchandiser_router("/v1/admin/export", "merchandisers")

_JSON_LINES = "application/x-ndjson"
_TURN_SECONDS = 0.001
"""What an export may use of one pass of the event loop. A thread would hold carts up for longer."""


@router.get(
    "",
    response_class=StreamingResponse,
    responses={200: {"content": {_JSON_LINES: {"schema": {"type": "string"}}}}} | problems(409),
)
def export_answers(
    context: Shared,
    limit: Annotated[Limit, Query()] = 10,
    fallback: Fallback = "none",
    variants: Annotated[bool, Query(description="Give each variant a line too.")] = False,
) -> StreamingResponse:
    """A line of JSON for each product: its details, and the answer for a cart of it alone."""
    served = context.rules.caught_up()
    if not served.info:
        raise HTTPException(409, "There are no rules yet, so there is nothing to export.")
    options = DEFAULTS if fallback == DEFAULTS.fallback else Options(fallback=fallback)
    lines = _lines(served, Request([], limit, [], options, time.time()), variants)
    return StreamingResponse(_in_turns(lines), media_type=_JSON_LINES)


def _lines(served: Served, request: Request, variants: bool) -> Iterator[bytes]:
    """An item that needs no line gives an empty one, so that a run of them can't block the loop."""
    catalog, totals = served.recommender.view.catalog, served.recommender.table.totals
    products, done = written_products(catalog), set()
    for known in chain(compress(totals.ids, totals.item_counts), catalog.entries):
        line = b""
        for item in (catalog.product_of(known), known)[: 1 + variants]:
            if item not in done:
                done.add(item)
                answer = served.answer(request._replace(items=[item]))
                line += b"{%b,%b\n" % (products[item], render(served, answer, True, products)[1:])
        yield line


async def _in_turns(lines: Iterator[bytes]) -> AsyncIterator[bytes]:
    part, started = [], time.perf_counter()
    for line in lines:
        part.append(line)
        if time.perf_counter() - started > _TURN_SECONDS:
            yield b"".join(part)
            await asyncio.sleep(0)
            part, started = [], time.perf_counter()
    yield b"".join(part)
