"""Decompresses a batch, and gives up at the limit. kafka-python's codecs have none."""

import gzip
import io
from collections.abc import Callable, Iterator
from functools import partial

import lz4.frame
import snappy
import zstandard
from kafka.errors import UnsupportedCodecError

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import OverLimitError

_NONE, _GZIP, _SNAPPY, _LZ4, _ZSTD = range(5)
_PIECE_BYTES = 2**18
_XERIAL, _XERIAL_HEADER_BYTES = b"\x82SNAPPY\0", 16
"""Java's producers frame their Snappy blocks so. librdkafka's write one bare block."""


def unpacked(codec: int, packed: bytes) -> bytes:
    """Raises OverLimitError."""
    whole = io.BytesIO()
    for piece in _pieces(codec, packed):
        _check(whole.tell() + len(piece))
        whole.write(piece)
    return whole.getvalue()


def _check(size: int) -> None:
    if size > limits.KAFKA_BATCH_BYTES:
        raise OverLimitError


def _pieces(codec: int, packed: bytes) -> Iterator[bytes]:
    source = io.BytesIO(packed)
    if codec == _NONE:
        return iter([packed])
    if codec == _SNAPPY:
        return _snappy_pieces(source) if packed.startswith(_XERIAL) else iter([_unsnap(packed)])
    read: Callable[[int], bytes]
    if codec == _GZIP:
        read = gzip.GzipFile(fileobj=source).read
    elif codec == _LZ4:
        read = lz4.frame.LZ4FrameFile(source).read
    elif codec == _ZSTD:
        read = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True).read
    else:
        raise UnsupportedCodecError(f"compression type {codec}")
    return iter(partial(read, _PIECE_BYTES), b"")


def _snappy_pieces(source: io.BytesIO) -> Iterator[bytes]:
    source.seek(_XERIAL_HEADER_BYTES)
    while length := source.read(4):
        yield _unsnap(source.read(int.from_bytes(length)))


def _unsnap(block: bytes) -> bytes:
    """A block can't be read in pieces, but it begins with its size, as a varint."""
    size = 0
    for place, byte in enumerate(block[:5]):
        size |= (byte & 127) << 7 * place
        if byte < 128:
            break
    _check(size)
    return bytes(snappy.decompress(block))
