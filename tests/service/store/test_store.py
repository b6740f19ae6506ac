from contextlib import closing

import pytest

from boughtwith.service.domain import orders
from boughtwith.service.domain.errors import FencedError, SettingsError
from boughtwith.service.domain.progress import Changes, DeadLetter, Progress
from boughtwith.service.event_log.redis_stream import StreamLog
from boughtwith.service.reminer.compaction import compact
from boughtwith.service.reminer.window import Window
from boughtwith.service.store.chunks import ChunkStreams
from boughtwith.service.store.connection import FORMAT
from boughtwith.service.store.partitions import OwnedPartition, read_dead_letters, read_progress
from tests.service.running import changed

DAY = 86_400


def chunk(*rows):
    return Changes(chunk=orders.pack(orders.to_frame(rows)))


def stored_orders(store):
    chunks = ChunkStreams(store).read_new()
    return [orders.unpack(one.packed)["order"].sort().to_list() for one in chunks]


def test_a_new_owner_gets_the_state_and_the_old_one_is_refused(store):
    old = OwnedPartition(store, 3)
    carts = {f"c{n}": b"%d" % n for n in range(9_000)}
    old.write(Progress(next_offset=2**60 + 1), Changes(carts=carts))
    old.write(Progress(next_offset=2**60 + 2), Changes(finished_carts=list(carts)[1:]))
    new = OwnedPartition(store, 3)
    with pytest.raises(FencedError):
        old.write(Progress(next_offset=5), chunk(orders.listed("o", 1, "a")))
    assert new.claimed_progress == read_progress(store)[3] == Progress(next_offset=2**60 + 2)
    assert (new.read_carts(), stored_orders(store)) == ({"c0": b"0"}, [])


def test_only_the_newest_dead_letters_are_kept(store):
    letters = [DeadLetter(at, "unreadable", "") for at in range(1_500)]
    OwnedPartition(store, 0).write(Progress(), Changes(dead_letters=letters))
    assert [letter for _, letter in read_dead_letters(store)] == letters[:499:-1]


def test_clean_up_merges_small_chunks_and_drops_what_is_no_longer_needed(store, settings):
    first, second = OwnedPartition(store, 0), OwnedPartition(store, 1)
    for number in range(60):
        first.write(Progress(), chunk(orders.listed(f"new{number:02}", 50 * DAY, "ab")))
    first.write(
        Progress(), chunk(orders.listed("old", 0, "c"), orders.listed("gone", 50 * DAY, "d"))
    )
    second.write(Progress(), chunk(orders.cancellation("gone")))
    settings = changed(settings, window_days=10, window_min_baskets=1, order_budget_mb=0)
    window, streams = Window(settings), ChunkStreams(store)
    for _ in range(2):
        window.add(streams.read_new())
        compact(window, streams)
    assert stored_orders(store) == [
        ["gone", *(f"new{number:02}" for number in range(60))],
        ["gone"],
    ]
    reloaded = Window(settings)
    reloaded.add(ChunkStreams(store).read_new())
    assert reloaded.snapshot().extent == window.snapshot().extent


def test_two_reminers_cleaning_up_at_once_keep_one_copy_of_an_order(store, settings):
    readers = [(Window(settings), ChunkStreams(store)) for _ in range(2)]
    for number in (1, 0):
        OwnedPartition(store, number).write(Progress(), chunk(orders.listed("o", 1, "a")))
        readers[0][0].add(readers[0][1].read_new())
    readers[1][0].add(readers[1][1].read_new())
    for reader in readers:
        compact(*reader)
    assert stored_orders(store) == [["o"]]


def test_the_stream_has_one_reader_and_keeps_what_is_not_acknowledged(store):
    log = StreamLog(store)
    log.append([("k", b"0"), ("k", b"1")])
    with closing(log.reader(lambda _: 2)) as standby:
        with closing(log.reader(lambda _: None)) as reader:
            [batch] = reader.poll()
            assert [(record.offset, record.value) for record in batch.records] == [
                *((0, b"0"), (1, b"1"))
            ]
            assert standby.poll() == []
            log.append([("k", b"2")])
            reader.acknowledge(0, batch.next_offset)
        assert store.call("XLEN", store.keys.log_entries) == 1
        assert [record.value for record in standby.poll()[0].records] == [b"2"]
        assert standby.poll()[0].caught_up
    assert log.end_offsets() == {0: 3}


def test_data_of_a_later_release_is_refused(store):
    store.check()
    store.call("SET", store.keys.format, FORMAT + 1)
    with pytest.raises(SettingsError, match="Upgrade boughtwith"):
        store.check()
