"""Files without order ids: a new edition counts old rows once, and another file counts whole."""

import hashlib
import random
from collections import Counter
from datetime import datetime, timedelta

import pytest

from boughtwith.miner.errors import InputError
from tests.service.pipeline import sale


def baskets(count, seed, items="abcdefghijklmnopqrstuvwxyz"):
    rng = random.Random(seed)
    return ["".join(sorted(rng.sample(items, rng.randint(1, 2)))) for _ in range(count)]


def rows(count, seed, kind, start=0):
    """A row is a time, which may be empty, and a basket. A café sells the same few all day."""
    items, form = {
        "undated": ("abcdefghijklmnopqrstuvwxyz", ""),
        "undated café": ("abc", ""),
        "café by day": ("abc", "%Y-%m-%d"),
        "café by minute": ("abc", "%Y-%m-%d %H:%M"),
    }[kind]
    times = (datetime(2024, 1, 1) + timedelta(minutes=47 * (start + n)) for n in range(count))
    return [
        (f"{at:{form}}" if form else "", it)
        for at, it in zip(times, baskets(count, seed, items), strict=True)
    ]


def undated(*names):
    return [("", basket) for basket in names]


def write(shop, its, name):
    lines = [f"{time},{'|'.join(basket)}" if time else ",".join(basket) for time, basket in its]
    (path := shop.folder / name).write_text("\n".join(["date,items"] * bool(its[0][0]) + lines))
    return str(path)


def load(shop, its, name, *options):
    return shop.run("import", write(shop, its, name), "--layout", "baskets", *options)


def holds(shop, its):
    assert Counter(shop.baskets().values()) == Counter(basket for _, basket in its)


KINDS = ["undated", "undated café", "café by day", "café by minute"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_edition_takes_the_place_of_the_last_until_it_is_undone(shop, kind):
    every = rows(400, 1, kind)
    editions = [every[100:200], every[100:300], every[:300], every.copy()]
    for at in (399, 0, 150):
        every[at] = every[at][0], "xyz"
    editions.append(every.copy())
    every.insert(200, (every[200][0], "wxy"))
    del every[250:253], every[40 if kind == "café by day" else 1]  # A first day may be cut short.
    editions += [every, editions[3]]
    for number, edition in enumerate(editions):
        load(shop, edition, f"{number}.csv")
        holds(shop, edition)
    assert "0 new, 0 changed, 400 the same" in load(shop, editions[3], "again.csv", "--dry-run")
    shop.undo()
    holds(shop, every)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_exports_that_overlap_add_up(shop, kind, step):
    every = rows(320, 2, kind)
    for start in (0, 10, 20, 120):
        load(shop, every[start : start + 200][::step], "last-30-days.csv")
    holds(shop, every)


@pytest.mark.parametrize("seed", [3, 4], ids=["closely", "roughly"])
def test_rows_that_an_export_left_behind_may_resemble_the_rest_of_their_day(shop, seed):
    every = rows(107, seed, "café by day")
    for start in (0, 6, 7):
        load(shop, every[start : start + 100], "last-30-days.csv")
    holds(shop, every)


@pytest.mark.parametrize("kind", ["undated", "undated café", "café by minute"])
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_a_whole_history_takes_in_what_overlapping_exports_left_behind(shop, kind, step):
    every = rows(105, 12, kind)
    for start in (0, 1, 2, 4, 5):
        load(shop, every[start : start + 100][::step], "last-30-days.csv")
    holds(shop, every)
    load(shop, every[::step], "all.csv")
    holds(shop, every)


@pytest.mark.parametrize("kind", KINDS)
def test_two_months_and_two_tills_count_whole_and_once(shop, kind):
    files = rows(300, 3, kind), rows(300, 4, kind), rows(300, 5, kind, start=300)
    for its in files:
        load(shop, its, "export.csv")
    holds(shop, every := [row for its in files for row in its])
    assert "Recognised 600 orders" in load(shop, files[0] + files[2], "till.csv")
    holds(shop, every)


def test_files_in_one_command_are_compared_too(shop):
    old, other = rows(50, 6, "undated"), rows(50, 7, "undated")
    new = [*undated("xy"), *old[:20], *undated("xyz"), *old[21:]]
    files = [write(shop, its, f"{at}.csv") for at, its in enumerate([old, other, new])]
    for _ in range(2):
        shop.run("import", *files, "--layout", "baskets")
        holds(shop, new + other)


@pytest.mark.parametrize("first", [["ab"], ["ab", "c"], ["ab"] * 30])
def test_a_short_or_repetitive_file_grows_under_its_name(shop, first):
    for edition in (first, [*first, "ab"], ["de", *first, "ab"]):
        load(shop, undated(*edition), "orders.csv")
        holds(shop, undated(*edition))


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (undated("ab"), undated("ab", "c"), "other.csv"),
        (undated("ab", "c"), undated("ab", "d"), "orders.csv"),
        (rows(90, 8, "undated"), rows(60, 8, "undated") + rows(30, 9, "undated"), "other.csv"),
        (rows(90, 8, "undated"), sorted(rows(90, 8, "undated")), "other.csv"),
    ],
    ids=["short", "short and corrected", "much changed", "sorted anew"],
)
def test_an_unclear_file_stops_and_can_be_taken_either_way(shop, old, new, name):
    load(shop, old, "orders.csv")
    with pytest.raises(InputError, match=r"(?s)from orders.csv.*-id join\n.*-id split"):
        load(shop, new, name)
    assert len(shop.imports()) == 1
    load(shop, new, name, "--reused-id", "split")
    holds(shop, old + new)
    shop.undo()
    load(shop, new, name, "--reused-id", "join")
    holds(shop, new)


def test_short_files_of_two_tills_count_whole(shop):
    north = [("2024-05-01 09:30", "ab"), ("2024-05-01 09:31", "c")]
    south = [("2024-05-01 09:30", "ab"), ("2024-05-01 09:40", "d")]
    load(shop, north, "north.csv")
    load(shop, south, "south.csv")
    holds(shop, north + south)


@pytest.mark.parametrize("kind", ["undated", "café by day"])
def test_a_file_that_the_first_release_imported_can_grow(shop, kind):
    every, digest = rows(120, 10, kind), hashlib.sha256(b"its text").hexdigest()[:16]
    events = [
        sale(f"{digest}-{row:010}", basket, row) | ({"time": f"{time}T00:00:00Z"} if time else {})
        for row, (time, basket) in enumerate(every[:100], 1)
    ]
    shop.service.send(*events)
    every[50] = every[50][0], "xyz"
    load(shop, every, "orders.csv")
    holds(shop, every)


def test_a_misread_edition_is_put_right_by_reading_it_again(shop):
    every = rows(60, 11, "café by minute")
    load(shop, every[:40], "orders.csv")
    load(shop, every, "orders.csv", "--time-zone", "Asia/Tokyo")
    load(shop, every, "orders.csv")
    holds(shop, every)


def test_an_edition_may_be_read_in_another_time_zone(shop):
    every = rows(60, 11, "café by minute")
    for count, zone in [(40, "UTC"), (50, "Asia/Tokyo"), (60, "Europe/Paris")]:
        load(shop, every[:count], "orders.csv", "--time-zone", zone)
        holds(shop, every[:count])


def test_the_ingest_token_is_shown_no_baskets_and_doubles_none(shop, monkeypatch):
    monkeypatch.delenv("BOUGHTWITH_ADMIN_TOKEN")
    monkeypatch.setenv("BOUGHTWITH_INGEST_TOKEN", "ingest-token")
    load(shop, undated("ab", "c"), "may.csv")
    with pytest.raises(InputError, match=r"admin token.*--reused-id split"):
        load(shop, undated("de"), "june.csv")
    load(shop, undated("de"), "june.csv", "--reused-id", "split")
    holds(shop, undated("ab", "c", "de"))
