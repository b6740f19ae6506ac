"""The health follows the newest events, and what carts really get."""

import csv
import gzip
import json

import pytest

from boughtwith.service.store.rules.versions import VersionFollower
from tests.service.pipeline import checkout, sale
from tests.service.running import INGEST, running
from tests.service.scraping import scrape
from tests.shared_data import data_set
from tests.waiting import eventually

EMAIL = "jo@example.com"


def status_when(service, condition):
    return eventually(lambda: condition(status := service.status()) and status, 30)


def messages(status):
    return {notice["code"]: notice["message"] for notice in status["notices"]}


def refuse(service, number):
    event = sale(f"bad{number}", ["a"], time=EMAIL)
    assert service.http.post("/v1/events", json=event, headers=INGEST).status_code == 422


def skip(service, number):
    order = {"event": "Order Completed", "properties": {"order_id": number, "products": EMAIL}}
    answer = service.http.post("/v1/webhooks/segment", json=order, headers=INGEST)
    assert answer.json()["unreadable"] == 1


def reject(service, number):
    service.send(sale(f"bad{number}", [EMAIL], time=4 * 10**9))


def check_out_nothing(service, number):
    service.send(checkout(f"bad{number}", cart=None) | {"items": []})


@pytest.mark.parametrize(
    ("spoil", "kind", "cause"),
    [
        (refuse, "refused", "time: should be a time since 1970"),
        (skip, "skipped", "Segment: "),
        (reject, "rejected", "future_time"),
        (check_out_nothing, "rejected", "empty_checkout"),
    ],
)
@pytest.mark.slow
def test_an_import_hides_no_broken_sender_and_a_mended_one_clears(settings, spoil, kind, cause):
    with running(settings, metrics_token="metrics-token") as service:
        service.sell(["ab", "cd"] * 1_000)
        service.remine()
        with running(settings, workers=()) as other_replica:
            for number in range(30):
                spoil(other_replica, number)
            status_when(service, lambda status: status["health"] == "failing")
            status = status_when(service, lambda status: status["recent_events"][kind] == 30)
        message = messages(status)["unusable_events"]
        assert "30 of the last 50" in message
        assert cause in message
        assert EMAIL not in json.dumps(status)
        figures = scrape(service)
        assert figures("recent_events", kind=kind) == 30
        assert figures("unusable_events_ratio") == 0.6
        assert figures("notice", code="unusable_events") == 1

        service.sell(["ab"] * 40, "mended")
        status = status_when(service, lambda status: status["health"] == "warning")
        service.sell(["ab"] * 10, "more")
        status_when(service, lambda status: status["health"] == "ok")


def test_a_few_strays_and_callers_without_a_token_leave_the_health_alone(service):
    service.sell(["ab", "cd"] * 10)
    service.remine()
    for _ in range(10):
        assert service.http.post("/v1/events", content="junk").status_code == 401
    for number in range(4):
        refuse(service, number)
    status = status_when(service, lambda status: status["recent_events"]["refused"] == 4)
    assert (status["health"], status["recent_events"]["sent"]) == ("ok", 24)


def test_rules_that_give_no_product_a_suggestion_are_noticed_until_one_does(service):
    service.sell(["ab"] * 5)  # Their lift is 1.
    service.remine()
    status = service.status()
    assert (status["rules"], service.suggested("a")) == (2, [])
    assert (status["health"], list(messages(status))) == ("warning", ["no_suggestions"])
    service.sell(["c"], "other")
    service.remine()
    assert (service.status()["health"], service.suggested("a")) == ("ok", ["b"])


def test_that_notice_stays_while_the_worker_is_a_version_behind(service, monkeypatch):
    service.sell(["ab"] * 5)
    service.remine()
    served = service.status()["version"]
    monkeypatch.setattr(VersionFollower, "latest", lambda _: served)
    service.sell(["ab"], "other")
    service.admin("POST", "remine", 202)
    status = status_when(service, lambda status: status["version"] != served)
    assert list(messages(status)) == ["no_suggestions"]


@pytest.mark.slow
def test_a_public_shop_whose_baskets_are_random_is_told_that_it_gets_no_suggestions(service):
    visits = {}
    with gzip.open(data_set("Groceries_dataset.csv.gz"), "rt") as file:
        for member, date, item in list(csv.reader(file))[1:]:
            visits.setdefault((member, date), []).append(item)
    baskets = list(visits.values())
    service.sell(baskets[:10_000], "first")
    service.sell(baskets[10_000:], "rest")
    service.remine()
    status = service.status()
    assert status["rules"] > 0
    assert not any(map(service.suggested, {item for basket in baskets for item in basket}))
    assert "no_suggestions" in messages(status)
