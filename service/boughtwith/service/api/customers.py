"""Who a cart's customer is, if the caller may name them, and what they have bought."""

from fastapi import HTTPException

from boughtwith.miner.ranking.history import History
from boughtwith.service.api.context import Context
from boughtwith.service.api.schemas.carts import Cart
from boughtwith.service.domain.customers import NOBODY
from boughtwith.service.status.metrics.traffic import Traffic

_FORBIDDEN = "Naming a customer needs the read or admin token, or that id's customer_signature."


def named_customer(cart: Cart, context: Context, *, trusted: bool) -> int:
    """The digest. It is `NOBODY` for a guest, and while customers are off."""
    key, customer_id = context.customer_key, cart.customer_id
    if not (key and customer_id and (customer := key.digest(customer_id))):
        return NOBODY
    if not (trusted or key.has_signed(customer_id, cart.customer_signature or "")):
        raise HTTPException(403, _FORBIDDEN, {"Cache-Control": "no-store"})
    return customer


async def history_of(customer: int, context: Context, traffic: Traffic) -> History:
    """It is empty for one who is unknown or can't be looked up."""
    history = await context.histories.find(customer)
    traffic.note_lookup("found" if history else "unavailable" if history is None else "unknown")
    return history or ()
