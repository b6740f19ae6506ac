"""The routes that shop platforms call.

A platform switches off a hook that keeps failing, and a retry can't mend a payload. So once the
sender is known, what we can't use gets 200 too, with the cause in the answer and in our log.
"""

import asyncio
import base64
import hmac
import logging
import re
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends, Header, HTTPException, Request
from pydantic import BaseModel, Field, SecretStr
from starlette.concurrency import run_in_threadpool

from boughtwith.miner.catalog.entry import BLANK
from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.api.bodies import read_body
from boughtwith.service.api.context import Context, Shared, require_ingest
from boughtwith.service.api.describing import problems
from boughtwith.service.api.routes.events import EventCounter
from boughtwith.service.domain import limits
from boughtwith.service.domain.callers import WEBHOOK
from boughtwith.service.domain.catalog_updates import Update
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.ingest.batches import Delivery, Translate, parse_delivery, parse_webhook
from boughtwith.service.ingest.webhooks import segment, shopify, woocommerce
from boughtwith.service.mapping.translator import Mapped, apply
from boughtwith.service.settings import variable
from boughtwith.service.status.metrics.traffic import Source
from boughtwith.service.store.catalog import update_catalog
from boughtwith.service.store.health.outcomes import Run

logger = logging.getLogger(__name__)

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"], responses=problems(401, 413, 422, 503))

_LOG_SECONDS = 4
"""This is below Shopify's 5-second timeout, the shortest of the three platforms'."""
_PLATFORMS = {"shopify": "Shopify", "woocommerce": "WooCommerce", "segment": "Segment"}
_CLOUD_EVENT = "ce-"
"""Starts each header that holds an attribute of a CloudEvent, whose data is then the body."""
_PING = re.compile(rb"webhook_id=\d+")
_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": {}}}}}

Sent = Annotated[str, Header()]


class Receipt(BaseModel):
    accepted: int = Field(default=0, description="The payloads that the log now holds.")
    unreadable: int = Field(default=0, description="Payloads that could not be read.")
    detail: str | None = Field(default=None, description="What was wrong with the first.")


@router.post("/shopify", responses=problems(404), openapi_extra=_BODY)
async def shopify_webhook(
    request: Request,
    context: Shared,
    later: BackgroundTasks,
    x_shopify_topic: Sent = "",
    x_shopify_hmac_sha256: Sent = "",
) -> Receipt:
    """Orders, carts and requests to forget a customer, signed with the Shopify secret."""
    secret = _required(context.settings.shopify_secret, "shopify_secret")
    body = await read_body(request.receive, limits.BODY_BYTES)
    await run_in_threadpool(_check_signature, body, x_shopify_hmac_sha256, secret)
    with EventCounter(request, "shopify").reading():
        if not x_shopify_topic:
            raise HTTPException(422, "The header X-Shopify-Topic is missing.")
    translate = partial(shopify.translate, x_shopify_topic)
    return await _take(request, context, later, "shopify", body, translate)


@router.post("/woocommerce", responses=problems(404), openapi_extra=_BODY)
async def woocommerce_webhook(
    request: Request,
    context: Shared,
    later: BackgroundTasks,
    x_wc_webhook_topic: Sent = "",
    x_wc_webhook_signature: Sent = "",
) -> Receipt:
    """Orders, signed with the WooCommerce secret, and the unsigned ping of a new webhook."""
    secret = _required(context.settings.woocommerce_secret, "woocommerce_secret")
    body = await read_body(request.receive, limits.BODY_BYTES)
    if _PING.fullmatch(body):
        return Receipt()
    await run_in_threadpool(_check_signature, body, x_wc_webhook_signature, secret)
    translate = partial(woocommerce.translate, x_wc_webhook_topic)
    return await _take(request, context, later, "woocommerce", body, translate)


@router.post("/segment", dependencies=[Depends(require_ingest)], openapi_extra=_BODY)
async def segment_webhook(request: Request, context: Shared, later: BackgroundTasks) -> Receipt:
    """One event or an array, with a token: not every Segment destination signs a whole batch."""
    with EventCounter(request, "segment").reading():
        body = await read_body(request.receive, limits.BODY_BYTES)
    secret = context.settings.customer_secret or SecretStr("")
    translate = partial(segment.translate, secret=secret.get_secret_value().encode())
    return await _take(request, context, later, "segment", body, translate)


@router.post(
    "/mapped/{name}",
    dependencies=[Depends(require_ingest)],
    responses=problems(404),
    openapi_extra=_BODY,
)
async def mapped_webhook(name: str, request: Request, context: Shared) -> Receipt:
    """One payload or an array, for the mapping file's sources with this `webhook`."""
    if not (sources := [source for source in context.sources if source.webhook == name]):
        raise HTTPException(404, f"No source in {variable('kafka_mapping')} has this webhook.")
    attributes = {
        header.removeprefix(_CLOUD_EVENT): value
        for header, value in request.headers.items()
        if header.startswith(_CLOUD_EVENT)
    }

    def read(payload: object) -> Mapped:
        record = {**attributes, "data": payload} if attributes else payload
        return apply(sources, record, None, context.customer_key)

    with (counter := EventCounter(request, "mapped")).reading():
        body = await read_body(request.receive, limits.BODY_BYTES)
        delivery = await run_in_threadpool(parse_delivery, body, read, context.customer_key)
    if delivery.updates:
        await run_in_threadpool(update_catalog, context.store, delivery.updates, by=WEBHOOK)
    receipt = await _append(context, counter, name, delivery)
    receipt.accepted += len(delivery.updates)
    return receipt


def _required(secret: SecretStr | None, name: str) -> SecretStr:
    if not secret:
        raise HTTPException(404, f"This webhook is off until {variable(name)} is set.")
    return secret


def _check_signature(body: bytes, signature: str, secret: SecretStr) -> None:
    expected = base64.b64encode(hmac.digest(secret.get_secret_value().encode(), body, "sha256"))
    if not hmac.compare_digest(signature.encode(), expected):
        raise HTTPException(401, f"The signature is {'wrong' if signature else 'missing'}.")


def _note(context: Context, notes: list[Update]) -> None:
    """After the answer, so that no order depends on Redis. The next order brings a lost note."""
    with suppress(BoughtwithError):
        entries = context.rules.live().recommender.view.catalog.entries
        if new := [
            note
            for note in notes
            if not all(getattr(entries.get(note["item"], BLANK), f) for f in note.keys() - {"item"})
        ]:
            update_catalog(context.store, new, by=WEBHOOK, overwrite=False)


async def _take(
    request: Request,
    context: Context,
    later: BackgroundTasks,
    source: Source,
    body: bytes,
    translate: Translate,
) -> Receipt:
    counter = EventCounter(request, source)
    with counter.reading():
        delivery = await run_in_threadpool(
            parse_webhook, body, translate, context.settings.item_id, context.customer_key
        )
    if delivery.updates:
        later.add_task(_note, context, delivery.updates)
    return await _append(context, counter, _PLATFORMS[source], delivery)


async def _append(
    context: Context, counter: EventCounter, sender: str, delivery: Delivery
) -> Receipt:
    payloads, _, faults = delivery
    if faults:
        message = "Skipped %d unreadable from %s: %s"
        fields = {"source": sender.lower(), "unreadable": len(faults)}
        logger.warning(message, len(faults), sender, faults[0], extra=fields)
    if records := [record for its in payloads for record in its]:
        with counter.appending(len(records)):
            try:
                await asyncio.wait_for(context.appender.append(records), _LOG_SECONDS)
            except TimeoutError:
                raise UnavailableError(f"The event log took over {_LOG_SECONDS} s.") from None
    for cause in faults:
        counter.unusable(Run("skipped", 1, f"{sender}: {cause}"))
    return Receipt(accepted=len(payloads), unreadable=len(faults), detail=next(iter(faults), None))
