"""Values of the binary formats that JSON lacks."""

import base64
from decimal import Decimal


def decimal(unscaled: bytes, scale: int) -> int | float:
    """An integer if it has no places, since it may be an id that a float would round.

    >>> decimal(b"\\x01\\x5e", 2), decimal(b"\\x01\\x5e", 0)
    (3.5, 350)
    """
    digits = int.from_bytes(unscaled, signed=True)
    return float(Decimal(digits).scaleb(-scale)) if scale else digits


def binary(data: bytes) -> str:
    return base64.b64encode(data).decode()
