"""Which export has the last word on an order that was cancelled or edited."""

import itertools
import os
from datetime import UTC, datetime

import pytest

from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.large.external_sort import sort_on_disk
from boughtwith.service.importing.checkouts import Sending, check_limits, event_lines, saved_at
from tests.service.pipeline import Pipeline, sale

HEADER = "order,sku,date,status\n"


@pytest.fixture
def export(tmp_path):
    ids = itertools.count(1)

    def events(text, saved_on):
        (path := tmp_path / "orders.csv").write_text(text)
        os.utime(path, (datetime(2024, 3, saved_on, tzinfo=UTC).timestamp(),) * 2)
        with sort_on_disk([path], FileOptions()) as orders:
            span = check_limits(orders, saved := saved_at([path]))
            return list(event_lines(orders, Sending(saved, span, import_id=next(ids))))

    return events


def test_a_newer_export_restores_an_order_whichever_is_imported_last(export):
    text = HEADER + "A,a,2024-03-01,cancelled\nB,b,2024-03-02,paid\n"
    older = export(text, saved_on=3)
    newer = export(HEADER + "A,a,2024-03-01,paid\nC,c,2024-03-04,paid\n", saved_on=5)
    assert Pipeline().send(*older).baskets == ["b"]
    assert Pipeline().send(*older, *newer, *export(text, 3)).baskets == ["a", "b", "c"]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "A,a,2024-03-01,paid\n",
        "order,sku,date\nA,a,2024-03-01\nA,a,2024-03-01\nC,c,2024-03-04\n",
        "order,sku\nA,a\nA,b\n",
    ],
    ids=["a fresh copy of an older export", "no statuses", "no dates"],
)
def test_an_export_that_may_not_know_of_the_cancellation_restores_nothing(export, text):
    cancelled = export(HEADER + "A,a,2024-03-01,cancelled\nC,c,2024-03-02,paid\n", saved_on=3)
    assert set(Pipeline().send(*cancelled, *export(text, saved_on=9)).baskets) <= {"c"}


def on(day):
    return datetime(2024, 3, day, tzinfo=UTC).timestamp()


def heard(*events):
    """Each arrives when it happens."""
    shop = Pipeline()
    for one in events:
        shop.send(one, now=one.get("updated_at") or one.get("time") or on(4))
    return shop


@pytest.mark.parametrize(
    "edit", [{"time": on(1), "updated_at": on(4)}, {}], ids=["timed", "untimed"]
)
@pytest.mark.parametrize(
    "text",
    [HEADER + "A,a,2024-03-01,paid\n", "order,sku,date\nA,a,2024-03-01\n", "order,sku\nA,a\n"],
    ids=["statuses", "dates", "neither"],
)
def test_a_fresh_copy_of_an_old_export_takes_back_no_edit(export, text, edit):
    shop = heard(sale("A", "ab") | edit).send(*export(text, saved_on=9))
    assert shop.baskets == ["ab"]
    newer = export("order,sku,date\nA,x,2024-03-01\nB,b,2024-03-05\n", saved_on=9)
    assert shop.send(*newer).baskets == ["b", "x"]


PLACED = datetime(2024, 3, 2, 4, 7, 37, tzinfo=UTC).timestamp()
DATES = {
    "exact": "2024-03-02T04:07:37Z",
    "to the minute": "2024-03-02 04:07",
    "local": "2024-03-01 20:07:37",
    "a day": "2024-03-02",
    "a local day": "2024-03-01",
    "a day in a known zone": "2024-03-01T00:00-08:00",
}


@pytest.mark.parametrize("date", DATES.values(), ids=DATES)
def test_an_export_corrects_the_last_order_unless_that_was_edited(export, date):
    text = HEADER + f"A,a,{date},paid\n"
    paid = sale("A", "ab", time=PLACED, updated_at=PLACED + 3)
    assert heard(paid).send(*export(text, saved_on=9)).baskets == ["a"]
    assert heard(paid).send(*export(text, saved_on=2)).baskets == ["ab"]
    edited = paid | {"updated_at": PLACED + 600}
    assert heard(edited).send(*export(text, saved_on=9)).baskets == ["ab"]


@pytest.mark.parametrize(("delay", "basket"), [(2, "a"), (400, "ab"), (86_400, "ab")])
def test_an_order_that_arrives_long_after_its_time_in_the_file_is_an_edit(export, delay, basket):
    shop = Pipeline().send(sale("A", "ab") | {"time": None}, now=PLACED + delay)
    assert shop.send(*export(HEADER + f"A,a,{DATES['exact']},paid\n", 9)).baskets == [basket]


def test_a_file_without_dates_corrects_an_order_that_was_never_edited(export):
    shop = heard(sale("A", "ab", time=on(1), updated_at=on(1) + 3))
    assert shop.send(*export("order,sku\nA,a\n", saved_on=9)).baskets == ["a"]


def test_a_fresh_copy_of_an_old_export_does_not_cancel_a_restored_order(export):
    text = HEADER + "A,a,2024-03-01,cancelled\nB,b,2024-03-02,paid\n"
    shop = heard(sale("A", "a", time=on(1), updated_at=on(5))).send(*export(text, saved_on=3))
    assert shop.send(*export(text, saved_on=9)).baskets == ["a", "b"]
    assert shop.send(*export(text + "C,c,2024-03-06,paid\n", saved_on=9)).baskets == ["b", "c"]
