"""What stands for a cart in the results, and which group it is in."""

from hashlib import blake2b

_HASH = blake2b(person=b"visit", digest_size=8)
_GROUP_BITS = 32
_PLACES = 2**_GROUP_BITS
DRAWS = 2**31


def digest(name: str) -> int:
    """63 bits that stand for a cart's or an order's id."""
    hashing = _HASH.copy()
    hashing.update(name.encode())
    return int.from_bytes(hashing.digest()) >> 1


def shopper_of(customer: int) -> int:
    return digest(f" {customer}")  # No cart's id starts with a space.


def visit_of(cart_id: str, customer: int, holdout: float) -> tuple[int, int, bool]:
    """The cart, its shopper, and whether that is held out. A guest's shopper is the cart."""
    cart = digest(cart_id)
    shopper = shopper_of(customer) if customer else cart
    return cart, shopper, shopper % _PLACES < holdout * _PLACES


def is_held_out(cart_id: str, customer: int, holdout: float) -> bool:
    return visit_of(cart_id, customer, holdout)[-1]


def draw_of(shopper: int) -> int:
    """A number below `DRAWS` that says nothing of the group. The highest are given up first."""
    return shopper >> _GROUP_BITS
