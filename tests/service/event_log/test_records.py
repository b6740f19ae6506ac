"""Our reading and writing of Kafka's batches, against kafka-python's. No broker takes part."""

import struct
import tracemalloc
from types import SimpleNamespace

import pytest
import snappy
from hypothesis import given
from hypothesis import strategies as st
from kafka import partitioner
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder
from kafka.record.util import calc_crc32c

from boughtwith.service.domain import limits
from boughtwith.service.event_log.interface import Oversized, Record
from boughtwith.service.event_log.kafka import fetches
from boughtwith.service.event_log.kafka.batches import Delivery, _batches
from boughtwith.service.event_log.kafka.fetches import FetchedRecords
from boughtwith.service.event_log.kafka.routing import murmur2
from boughtwith.service.event_log.kafka.unpacking import unpacked

TIME = 1_800_000_000_000
SNAPPY = DefaultRecordBatch.CODEC_SNAPPY
HEADER = DefaultRecordBatch.HEADER_STRUCT
FIELDS = {"offset": 0, "attributes": 5, "last": 6, "max_time": 8, "producer": 9, "count": 12}
APPEND_TIME, TRANSACTIONAL, CONTROL = 0x08, 0x10, 0x30
ABORT, COMMIT = b"\0\0\0\0", b"\0\0\0\1"

CODECS = st.integers(0, 4)
SIZES = st.sampled_from([0, 1, 63, 64, 8_191, 8_192, 70_000])  # Where a varint gains a byte.
BYTES = st.binary(max_size=100) | SIZES.map(lambda size: b"\xff" * size)
ENTRIES = st.tuples(
    st.sampled_from([0, 0, 0, 1, 70, 10_000]),
    st.integers(-70, 70) | st.integers(-TIME, TIME),
    st.none() | BYTES,
    st.none() | BYTES,
    st.lists(st.tuples(st.text(max_size=70), st.none() | BYTES), max_size=2).map(tuple),
)


def built(records, codec=0, magic=2):
    builder = MemoryRecordsBuilder(magic, codec, 2**30)
    for record in records:
        builder.skip(record.offset - builder.next_offset())
        builder.append(record.timestamp, record.key, record.value, list(record.headers))
    builder.close()
    return bytes(builder.buffer())


def batch(*values, key=None, **changed):
    """One with these fields in its header, as only a broker would write them."""
    data = built([Record(number, TIME, value, key) for number, value in enumerate(values)])
    header = list(HEADER.unpack_from(data))
    for name, value in changed.items():
        header[FIELDS[name]] = value
    data = bytearray(HEADER.pack(*header) + data[HEADER.size :])
    checksum = calc_crc32c(data[DefaultRecordBatch.ATTRIBUTES_OFFSET :])
    struct.pack_into(">I", data, DefaultRecordBatch.CRC_OFFSET, checksum)
    return bytes(data)


def fetch(*batches, start=0, most=1_000, aborted=()):
    records = MemoryRecords(b"".join(batches))
    return FetchedRecords(most, start, "events-0", records, aborted_transactions=aborted)


def values_in(fetched):
    return [record.value for record in fetched.take(1)], fetched.next_fetch_offset


@given(st.lists(ENTRIES, min_size=1, max_size=8), CODECS)
def test_we_read_what_the_library_writes(entries, codec):
    records, offset = [], -1
    for gap, delay, *rest in entries:
        records.append(Record(offset := offset + 1 + gap, TIME + delay, *rest))
    fetched = fetch(built(records, codec))
    assert fetched.take(1) == records
    assert (fetched.next_fetch_offset, bool(fetched)) == (offset + 1, False)


@given(st.lists(st.tuples(BYTES, BYTES), max_size=8), CODECS, st.sampled_from([1, 200, 2**18]))
def test_the_library_reads_what_we_write(pairs, codec, size):
    pairs, read = pairs + [(b"k", b"v")] * 70, []
    for ours in _batches({"batch_size": size, "compression_attrs": codec}, "events-0", pairs):
        assert ours.record_count == 1 or ours.records.size_in_bytes() <= size + HEADER.size
        ours.records.close()
        [theirs] = ours.records.records()
        assert theirs.validate_crc()
        records = list(theirs)
        assert [record.offset for record in records] == list(range(theirs.next_offset))
        assert len(records) == ours.record_count
        read += [(record.key, record.value) for record in records]
    assert read == pairs


@given(st.binary(max_size=50))
def test_keys_are_hashed_as_the_library_hashes_them(key):
    assert murmur2(key) == partitioner.murmur2(key)


def test_reading_may_begin_and_pause_inside_a_batch():
    fetched = fetch(batch(b"a", b"b", b"c", b"d"), batch(b"e", offset=4, last=5), start=1, most=2)
    assert values_in(fetched) == ([b"b", b"c"], 3)
    assert values_in(fetched) == ([b"d", b"e"], 5)
    assert values_in(fetched) == ([], 10)  # Compaction took the batch's last five.


def test_only_committed_records_are_read_even_if_compaction_has_emptied_a_marker():
    fetched = fetch(
        batch(b"aborted", offset=0, attributes=TRANSACTIONAL, producer=7),
        batch(b"another's", offset=1, attributes=TRANSACTIONAL, producer=8),
        batch(b"", key=ABORT, offset=2, attributes=CONTROL, producer=7),
        batch(b"committed", offset=3, attributes=TRANSACTIONAL, producer=7),
        batch(b"", key=COMMIT, offset=4, attributes=CONTROL, producer=7),
        batch(offset=5, attributes=CONTROL, producer=8),
        aborted=[SimpleNamespace(producer_id=7, first_offset=0)],
    )
    assert values_in(fetched) == ([b"another's", b"committed"], 6)


def test_a_topic_with_the_brokers_times_gives_those():
    fetched = fetch(batch(b"a", b"b", attributes=APPEND_TIME, max_time=TIME + 5))
    assert fetched.take(1) == [Record(0, TIME + 5, b"a"), Record(1, TIME + 5, b"b")]


@pytest.mark.parametrize(("magic", "time"), [(0, 0), (1, TIME)])
def test_the_formats_before_kafka_0_11_are_read(magic, time):
    records = [Record(0, time, b"a", b"k"), Record(1, time, None, b"k")]
    fetched = fetch(built(records, magic=magic))
    assert (fetched.take(1), fetched.next_fetch_offset) == (records, 2)


@pytest.mark.parametrize(
    "damaged",
    [
        batch(b"bc", offset=1).replace(b"bc", b"bd"),
        batch(b"b", offset=1, count=2, last=1),
        batch(b"b", b"c", offset=1, count=1),
    ],
    ids=["checksum", "too few", "too many"],
)
def test_reading_stops_just_before_a_damaged_batch(damaged):
    fetched = fetch(batch(b"a"), damaged, batch(b"z", offset=3))
    assert values_in(fetched) == ([b"a"], 1)
    with pytest.raises(CorruptRecordError, match="at offset 1 "):
        fetched.take(1)


def at_offset(offset, data):
    return struct.pack(">q", offset) + data[8:]


@pytest.mark.parametrize(("magic", "codec"), [(2, 1), (2, 2), (2, 3), (2, 4), (1, 1), (1, 3)])
def test_a_batch_past_the_limit_is_never_unpacked_whole_and_reading_goes_on(
    magic, codec, monkeypatch
):
    monkeypatch.setattr(limits, "KAFKA_BATCH_BYTES", 2**20)
    large = built([Record(number, TIME, bytes(2**23)) for number in range(2)], codec, magic)
    sound = built([Record(number, TIME, b"a" * 99) for number in range(2)], codec, magic)
    last = magic < 2  # Such a batch has its last record's offset.
    fetched = fetch(at_offset(last, large), at_offset(2 + last, sound))
    tracemalloc.start()
    records = fetched.take(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(type(one), one.offset) for one in records] == [
        (kind, offset) for offset, kind in enumerate([Oversized, Oversized, Record, Record])
    ]
    assert (records[-1].value, fetched.next_fetch_offset) == (b"a" * 99, 4)
    assert peak < 2**23 or codec == SNAPPY


def test_a_bare_snappy_block_is_read_as_librdkafka_writes_it():
    assert unpacked(SNAPPY, snappy.compress(b"a" * 300)) == b"a" * 300


@pytest.mark.parametrize(("records", "headers"), [(100, 0), (1, 100)])
def test_tiny_records_and_headers_count_by_their_memory(records, headers, monkeypatch):
    monkeypatch.setattr(limits, "KAFKA_BATCH_BYTES", 10_000)
    tiny = [Record(number, TIME, b"", None, [("", None)] * headers) for number in range(records)]
    assert list(map(type, fetch(built(tiny)).take(1))) == [Oversized] * records


def test_batches_within_the_limit_are_not_all_unpacked_at_once(monkeypatch):
    monkeypatch.setattr(fetches, "POLL_BYTES", 2_000)
    values = [letter * 1_000 for letter in (b"a", b"b", b"c")]
    fetched = fetch(*(batch(value, offset=offset) for offset, value in enumerate(values)))
    assert values_in(fetched) == (values[:2], 2)
    assert values_in(fetched) == (values[2:], 3)
    assert not fetched


def test_a_delivery_waits_for_every_part_of_a_split_batch_and_raises_a_parts_failure():
    def cut(count):
        config = {"batch_size": 2**18, "compression_attrs": 0}
        return next(_batches(config, "events-0", [(b"k", b"v")] * count))

    delivery, halves = Delivery(5), [cut(2), cut(1)]
    delivery.cover(sound := cut(2))
    delivery.cover(too_large := cut(3))
    for future, half in zip(too_large._record_futures, [0, 0, 1], strict=True):
        future.rebind(halves[half].produce_future, 0)
    for done in (sound, halves[0]):
        done.complete(0, -1)
        assert not delivery.wait(0)
    halves[1].abort(ConnectionError())
    with pytest.raises(ConnectionError):
        delivery.wait(0)
