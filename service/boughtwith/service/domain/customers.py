"""What stands for a customer wherever we keep anything, and what proves that one is asking."""

import hmac
from hashlib import blake2b
from typing import Final

from pydantic_core import to_json

from boughtwith.miner.files.customer_ids import clean_customer_id
from boughtwith.service.domain.events import Event, key_of

NOBODY: Final = 0
TAG_BITS: Final = 8
"""A digest's lowest bits are the same for all customers, and tell one secret's from another's."""


class CustomerKey:
    def __init__(self, secret: str) -> None:
        self._signing = hmac.new(secret.encode(), digestmod="sha256")
        # This is no HMAC under the secret, or some id's signature would be the key.
        key = self._key = blake2b(secret.encode(), person=b"customer digest").digest()
        self._digesting = blake2b(key=key, digest_size=7)
        self.fingerprint = blake2b(key=key, person=b"fingerprint", digest_size=4).hexdigest()
        """Shows whether two roles have the same secret."""
        self.tag = 1 + int(self.fingerprint, 16) % (2**TAG_BITS - 1)

    def digest(self, customer_id: str) -> int:
        """It has 64 bits, and is `NOBODY` only for what stands in for a guest, such as 0."""
        if (cleaned := clean_customer_id(customer_id)) is None:
            return NOBODY
        digesting = self._digesting.copy()
        digesting.update(cleaned.encode())
        return int.from_bytes(digesting.digest()) << TAG_BITS | self.tag

    def order_id(self, revealing: str) -> str:
        """What stands for an order id that holds a customer's id."""
        return hashed_order_id(revealing, self._key)

    def has_signed(self, customer_id: str, signature: str) -> bool:
        """The cleaned id must be signed, or an account named "ada " could pass for "ada"."""
        signing = self._signing.copy()
        signing.update((clean_customer_id(customer_id) or "").encode())
        return hmac.compare_digest(signing.hexdigest().encode(), signature.lower().encode())


def hashed_order_id(revealing: str, key: bytes = b"") -> str:
    return blake2b(revealing.encode(), key=key, person=b"order id", digest_size=10).hexdigest()


def digested(event: Event, key: CustomerKey | None) -> Event:
    """The event as our log may hold it: with a digest for the customer's id, or with neither."""
    if "customer_id" not in event:
        return event
    rest = dict(event)
    customer_id = rest.pop("customer_id")
    if key and customer_id and (customer := key.digest(customer_id)):
        rest["customer_digest"] = _as_text(customer)
    return rest


def customer_of(event: Event) -> int:
    """The digest in an event that has been `digested`."""
    return int(event["customer_digest"], 16) if "customer_digest" in event else NOBODY


def forgetting(customer: int) -> tuple[str, bytes]:
    """The log's key and record for it."""
    event = {"type": "customer_forgotten", "customer_digest": _as_text(customer)}
    return key_of(event), to_json(event)


def _as_text(customer: int) -> str:
    return f"{customer:016x}"
