"""Decompresses a batch, and gives up at the limit. kafka-python's codecs have none."""

import gzip
import io
from collections.abc import Callable
from typing import Any

import lz4.frame
import zstandard
from kafka.codec import snappy_decode
from kafka.errors import UnsupportedCodecError

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import OverLimitError

_PIECE_BYTES = 2**18
_OPENERS: dict[int, Callable[[io.BytesIO], Any]] = {
    0: lambda file: file,
    1: gzip.open,
    # Snappy can't be read in pieces, but it packs no more than 22 bytes into one.
    2: lambda file: io.BytesIO(snappy_decode(file.read())),
    3: lz4.frame.open,
    4: lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}


def unpacked(codec: int, packed: bytes) -> bytes:
    """Raises OverLimitError."""
    if codec not in _OPENERS:
        raise UnsupportedCodecError(f"compression type {codec}")
    stream, whole = _OPENERS[codec](io.BytesIO(packed)), io.BytesIO()
    while whole.write(stream.read(_PIECE_BYTES)):
        if whole.tell() > limits.KAFKA_BATCH_BYTES:
            raise OverLimitError
    return whole.getvalue()
