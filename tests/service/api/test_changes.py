from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from boughtwith.service import wiring
from boughtwith.service.domain import limits
from boughtwith.service.store.catalog import update_catalog
from tests.service.running import running
from tests.waiting import eventually

TOKENS = "ana:ana-token,ben:ben-token"


class Person:
    def __init__(self, service, name):
        self._http, self._headers = service.http, {"Authorization": f"Bearer {name}-token"}

    def send(self, method, path, expect=200, json=None, **params):
        url = f"/v1/admin/{path}"
        response = self._http.request(method, url, headers=self._headers, params=params, json=json)
        assert response.status_code == expect, response.text
        return response

    def call(self, *arguments, **options):
        return self.send(*arguments, **options).json()

    def change(self, *arguments, **options):
        return int(self.send(*arguments, **options).headers["X-Change-Id"])

    def set(self, item, **fields):
        return self.change("POST", "catalog", json={"item": item, **fields})

    def pin(self, pin, **params):
        return self.change("PUT", "pins", item="tea", pin=pin, **params)

    def refused_pin(self, pin, status, **params):
        return self.call("PUT", "pins", status, item="tea", pin=pin, **params)["detail"]

    def pins(self):
        return [pin["item"] for pin in self.call("GET", "catalog/tea")["pins"]]

    def undo(self, change, expect=200):
        return self.call("POST", f"changes/{change}/undo", expect)

    def changes(self, **params):
        return self.call("GET", "changes", **params)["changes"]


@pytest.fixture
def service(settings):
    with running(settings, merchandiser_token=TOKENS) as started:
        yield started


@pytest.fixture
def ana(service):
    return Person(service, "ana")


@pytest.fixture
def ben(service):
    return Person(service, "ben")


def test_changes_are_listed_newest_first_with_who_and_what_by_page_and_item(ana, ben):
    made = [ana.set("tea", name="Tea"), ben.set("cup", hidden=True), ben.set("tea", pins=["cup"])]
    assert ana.call("POST", "catalog", json={"item": "cup", "hidden": True}) == {"updated": 0}
    page = ana.call("GET", "changes", limit=2)
    assert [one["id"] for one in page["changes"]] == made[:0:-1]
    last = ana.call("GET", "changes", limit=2, before=page["next"])
    [first] = last["changes"]
    assert (first["who"], first["kind"], last["next"]) == ("ana", "details", None)
    [edit] = page["changes"][0]["edits"]
    assert (edit["name"], edit["field"], edit["before"]) == ("Tea", "pins", None)
    assert edit["after"] == [{"item": "cup", "from": None, "until": None}]
    assert [one["id"] for one in ana.changes(item="tea")] == [made[2], made[0]]
    assert [one["id"] for one in ana.changes(item="tea", who="ben", kind="controls")] == [made[2]]
    assert ana.changes(item="te") == []


def test_undoing_one_of_two_peoples_pins_leaves_the_other_and_is_listed(ana, ben):
    change = ana.pin("cup")
    assert ben.send("PUT", "pins", item="tea", pin="jam").headers["X-Pin-Place"] == "2"
    undo = ana.undo(change)
    assert ana.pins() == ["jam"]
    assert (undo["who"], undo["kind"], undo["undoes"]) == ("ana", "undo", change)
    newest, _, oldest = ana.changes()
    assert (newest, oldest["undone_by"], oldest["can_undo"]) == (undo, undo["id"], False)
    assert "already" in ben.undo(change, 409)["detail"]
    ben.undo(undo["id"])
    assert ana.pins() == ["cup", "jam"]


def test_a_removal_a_move_and_a_never_with_are_undone_around_later_changes(ana, ben):
    ana.set("tea", pins=["a", "b", "c"])
    removed = ana.change("DELETE", "pins", item="tea", pin="b")
    ben.pin("d", place=1)
    ana.undo(removed)
    assert ana.pins() == ["d", "a", "b", "c"]
    moved = ana.pin("c", place=1)
    ben.pin("e")
    ana.undo(moved)
    assert ana.pins() == ["d", "a", "b", "c", "e"]

    never = ana.change("PUT", "never-with", item="tea", other="x")
    for other in "yz":
        ben.call("PUT", "never-with", item="tea", other=other)
    ben.call("DELETE", "never-with", item="z", other="tea")
    ana.undo(never)
    assert ana.call("GET", "catalog/tea")["never_with"] == ["y"]


def test_a_later_change_in_the_way_is_named_and_nothing_is_undone(ana, ben):
    both = [{"item": item, "hidden": True} for item in ("tea", "cup")]
    change = ana.change("POST", "catalog", json=both)
    shown, hidden_again = ben.set("tea", hidden=False), ben.set("tea", hidden=True)
    ben.set("cup", name="Cup")
    assert f"by ben, in change {hidden_again}" in ana.undo(change, 409)["detail"]
    assert ana.call("GET", "catalog/cup")["hidden"]
    for one in (hidden_again, shown, change):
        ana.undo(one)
    cup = ana.call("GET", "catalog/cup")
    assert (cup["hidden"], cup["name"]) == (False, "Cup")


def test_pins_and_undos_at_the_same_moment_each_count_once(service, ana):
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(lambda pin: ana.pin(pin), "abcdefgh"))
        assert sorted(ana.pins()) == list("abcdefgh")
        url, headers = f"/v1/admin/changes/{made[0]}/undo", {"Authorization": "Bearer ben-token"}
        tries = pool.map(lambda _: service.http.post(url, headers=headers).status_code, range(8))
        assert sorted(tries) == [200] + [409] * 7
    assert (sorted(ana.pins()), len(ana.changes())) == (list("bcdefgh"), 9)


def test_pinning_again_keeps_the_dates_and_says_so(ana):
    for item in ("tea", "cup"):
        ana.set(item, name=item)
    ana.pin("cup", until="2999-12-24", check=True)
    assert ana.call("PUT", "pins", item="tea", pin="cup") == {"updated": 0}
    assert "already pinned until 24 December 2999" in ana.refused_pin("cup", 409, check=True)
    assert "nope" in ana.refused_pin("nope", 409, check=True)
    assert "later than" in ana.refused_pin("cup", 422, **{"from": "3000-01-01"})
    ana.pin("cup", until="")
    assert ana.call("GET", "catalog/tea")["pins"] == [{"item": "cup", "from": None, "until": None}]


def test_a_write_answers_with_its_count_alone_and_names_its_change_in_a_header(ana):
    answers = [
        ana.send("POST", "catalog", json={"item": "tea", "hidden": True}),
        *(ana.send(verb, "pins", item="tea", pin="nope") for verb in ("PUT", "DELETE")),
    ]
    assert [answer.json() for answer in answers] == [{"updated": 1}] * 3
    listed = [str(change["id"]) for change in reversed(ana.changes())]
    assert [answer.headers["X-Change-Id"] for answer in answers] == listed
    assert "X-Change-Id" not in ana.send("DELETE", "pins", item="tea", pin="nope").headers


def test_a_product_pinned_for_two_seasons_keeps_both_through_moves_and_undos(ana, ben):
    seasons = [{"item": "cup", "from": f"{y}-12-01", "until": f"{y}-12-24"} for y in (2998, 2999)]
    ana.set("tea", pins=seasons)
    before = ana.call("GET", "catalog/tea")["pins"]
    added = ana.pin("jam")
    ben.pin("pot")
    ana.undo(added)
    ana.pin("cup", place=3)
    assert ana.pins() == ["cup", "pot", "cup"]
    assert ana.call("GET", "catalog/tea")["pins"][::-2] == before


def test_nobody_can_pass_a_change_off_as_part_of_anothers_or_an_earlier_import(service, ana, ben):
    post = partial(service.http.post, headers={"Authorization": "Bearer ana-token"})
    described = {"kind": "catalog", "source": "range.csv", "entries": 1}
    number = post("/v1/imports", json=described).json()["id"]
    ana.call("POST", "catalog", json={"item": "tea", "name": "Tea"}, import_id=number)
    hide = {"json": {"item": "tea", "hidden": True}, "import_id": number}
    ben.call("POST", "catalog", 403, **hide)
    assert post(f"/v1/imports/{number}/done").is_success
    ana.call("POST", "catalog", 409, **hide)
    assert not ana.call("GET", "catalog/tea")["hidden"]


def test_a_feed_pushes_out_only_its_own_changes_and_leaves_nothing_of_them(
    service, ana, monkeypatch
):
    monkeypatch.setattr(limits, "KEPT_CHANGES", 3)
    monkeypatch.setattr(limits, "KEPT_CHANGED_ITEMS", 5)
    store, admin = service.store, Person(service, "admin")
    kept = [admin.set("tea", hidden=True), ana.set("tea", name="Tea")]
    fed = [admin.set("tea", price=price) for price in range(1, 9)]
    assert [one["id"] for one in ana.changes(item="tea")] == (kept + fed[-3:])[::-1]
    ana.undo(fed[0], 404)
    large = update_catalog(store, [{"item": item, "available": False} for item in "abcdef"]).change
    assert [one["id"] for one in ana.changes()] == [large, *kept[::-1]]
    assert len(store.call("KEYS", store.keys.change("*"))) == 3
    assert store.call("ZCARD", store.keys.change_index) == 3 * 2 + 1 + 1 + 6


def test_remines_and_rollbacks_are_listed_and_one_with_nothing_new_says_so(service, ana):
    for prefix in "xy":
        service.sell(["ab"] * 3 + ["c"] * 4, prefix)
        assert service.admin("POST", "remine?wait=true")["changed"] is True
    assert service.admin("POST", "remine?wait=true")["changed"] is False
    version = service.admin("POST", "rollback")["version"]
    listed = ana.changes(who="admin")
    assert [one["kind"] for one in listed] == ["rollback"] + ["remine"] * 3
    assert version in listed[0]["summary"]
    ana.undo(listed[0]["id"], 409)


def test_a_remine_asked_for_twice_is_one_job_unless_something_came_between(settings):
    with running(settings, [wiring.consume]) as service:

        def job():
            return service.admin("POST", "remine", 202)["id"]

        jobs = [job(), job()]
        service.sell(["ab"])
        jobs.append(job())
        service.admin("POST", "catalog", json={"item": "a", "ignored": True})
        jobs += [job(), job()]
        assert [jobs.index(one) for one in jobs] == [0, 0, 2, 3, 3]
        assert len(service.admin("GET", "changes?kind=remine")["changes"]) == 3


def test_orders_after_the_shop_was_emptied_are_announced_before_they_are_mined(service):
    def notice():
        [one] = service.status()["notices"]
        return one["code"], one["remedy"]

    service.sell(["ab"])
    service.remine()
    service.send({"type": "order_cancelled", "order_id": "o0"})
    service.remine()
    assert notice() == ("no_baskets", "uploads")
    service.sell(["ab"], "new")
    assert notice()[0] != "no_baskets"
    eventually(lambda: notice() == ("first_run_pending", "remine"))


def test_a_rejected_event_is_found_among_all_with_its_dates_ids_and_remedy(service):
    event = {"type": "checkout", "items": ["a"], "time": "2999-01-01T00:00:00Z"}
    service.send(*[event | {"cart_id": f"c{n}", "order_id": f"Order-{n}-"} for n in range(300)])
    eventually(lambda: service.status()["events"]["rejected"] == 300)
    [found] = service.admin("GET", "dead-letters?search=order-7-&reason=future_time&limit=1")
    assert (found["cart_id"], found["order_id"]) == ("c7", "Order-7-")
    assert "2999-01-01 00:00:00 UTC" in found["detail"]
    assert "60 minutes" in found["detail"]
    assert "clock" in found["remedy"]
    assert service.admin("GET", "dead-letters?reason=too_late") == []
