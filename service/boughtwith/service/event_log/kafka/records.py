"""The records inside a batch, as Kafka has written them since 0.11.

kafka-python does the same with some twenty calls for each record, which takes several times as
long. The layout is at https://kafka.apache.org/documentation/#record.
"""

from functools import lru_cache
from typing import Any

from kafka.errors import CorruptRecordError
from kafka.record.util import decode_varint, encode_varint

from boughtwith.service.domain.errors import OverLimitError
from boughtwith.service.event_log.interface import Record

_LONG_OR_NEGATIVE = 0b1000_0001
"""A varint has seven bits a byte, with an eighth if more follow. Its lowest bit is its sign."""


def encode_record(number: int, key: bytes, value: bytes) -> bytes:
    """The batch's record of this number. It has the batch's time, and no headers."""
    rest = b"\0\0%b%b%b%b%b\0" % (
        _varint(number),
        _varint(len(key)),
        key,
        _varint(len(value)),
        value,
    )
    return _varint(len(rest)) + rest


def decode_records(
    data: bytes, count: int, offsets: range, first_time: int, room: int
) -> tuple[list[Record], int]:
    """`data` is what follows the batch's header, uncompressed. Compaction leaves `offsets` out.

    Also gives how many records and headers it holds, or raises OverLimitError if over `room`.
    """
    if (objects := count) > room:
        raise OverLimitError
    records, at, new = [], 0, tuple.__new__  # This is twice as quick as calling `Record`.
    has_gaps = count != len(offsets)
    try:
        for offset in offsets[:count]:
            while data[at] > 127:  # The record's length follows from its fields.
                at += 1
            at += 2  # Its attributes are unused.
            if (byte := data[at]) & _LONG_OR_NEGATIVE:
                delay, at = decode_varint(data, at)
            else:
                delay, at = byte >> 1, at + 1
            if has_gaps:
                number, at = decode_varint(data, at)
                offset = offsets[number]
            else:
                while data[at] > 127:
                    at += 1
                at += 1
            if (byte := data[at]) & _LONG_OR_NEGATIVE:
                key, at = _bytes_at(data, at)
            else:
                key = data[at + 1 : (at := at + 1 + (byte >> 1))]
            value, at = _bytes_at(data, at)
            if data[at]:
                number, at = decode_varint(data, at)
                if (objects := objects + max(number, 0)) > room:
                    raise OverLimitError
                headers, at = _headers_at(data, at, number)
            else:
                headers, at = (), at + 1
            records.append(new(Record, (offset, first_time + delay, value, key, headers)))
    except (IndexError, ValueError):
        at = -1
    if at != len(data):
        raise CorruptRecordError(f"the batch at offset {offsets.start} is not {count} records long")
    return records, objects


def _headers_at(data: bytes, at: int, count: int) -> tuple[tuple[tuple[str, Any], ...], int]:
    headers = []
    for _ in range(count):
        name, at = _bytes_at(data, at)
        value, at = _bytes_at(data, at)
        headers.append(((name or b"").decode(errors="replace"), value))
    return tuple(headers), at


def _bytes_at(data: bytes, at: int) -> tuple[bytes | None, int]:
    """They follow their length, which is -1 for none."""
    if (low := data[at]) > 127 and (high := data[at + 1]) < 128:  # from 64 to 8,191 bytes
        size, at = (low - 128 >> 1) + (high << 6), at + 2
    else:
        size, at = decode_varint(data, at)
        if size < 0:
            return None, at
    return data[at : (end := at + size)], end


@lru_cache(maxsize=8192)
def _varint(number: int) -> bytes:
    written = bytearray()
    encode_varint(number, written.append)
    return bytes(written)
