"""An id stands for one order: reused ones stop the reading, and made-up ones are a file's own."""

import pytest

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import read_orders

BASKETS = [["a", "b"], ["c"], ["a", "d"], ["b", "e"]]


def till(header, keys):
    rows = (
        f"{key},{item}\n" for key, basket in zip(keys, BASKETS, strict=False) for item in basket
    )
    return f"{header},sku\n" + "".join(rows)


DAYS = ["1,2024-05-01", "2,2024-05-01", "1,2024-05-02", "2,2024-05-02"]
REUSED = {
    "each day": [till("receipt,date", DAYS)],
    "sorted by id": [till("receipt,date", sorted(DAYS))],
    "once, months later": [till("receipt,date", [*DAYS[:2], "3,2024-05-02", "1,2024-08-02"])],
    "in two stores": [till("receipt,store", ["1,N", "2,N", "1,S", "2,S"])],
    "at two tills": [till("receipt,store,till", ["1,N,1", "2,N,1", "1,N,2", "2,N,2"])],
    "at two sites": [till("receipt,site", ["1,N", "2,N", "1,S", "2,S"])],
    "by two customers on one date": [
        till("receipt,date,email", [f"{n % 2 + 1},2024-05-01,{n}@x.org" for n in range(4)])
    ],
    "by two customers within the hour": [
        till("receipt,time,member", [f"{n % 2 + 1},2024-05-01 09:3{n},m{n}" for n in range(4)])
    ],
    "by two customers in one store": [
        till("receipt,store,customer_id", ["1,N,7", "2,N,8", "1,N,9", "2,N,7"])
    ],
    "dated under another name": [till("receipt,sold_at", DAYS)],
    "in two files": [till("receipt", "12"), "receipt,sku\n1,a\n1,d\n2,b\n2,e\n"],
    "in two dated files": [
        till("receipt,date", DAYS[:2]),
        "receipt,date,sku\n1,2024-05-09,a\n1,,d\n3,2024-05-09,b\n3,,e\n",
    ],
    "around midnight": [
        "receipt,time,sku\n1,2024-05-01 23:59,a\n1,2024-05-02 00:01,b\n2,2024-05-02 00:30,c\n"
        "1,2024-05-02 22:00,a\n1,2024-05-02 22:01,d\n2,2024-05-02 23:00,b\n2,2024-05-02 23:00,e\n"
    ],
}


@pytest.mark.parametrize("how", REUSED)
def test_reused_ids_stop_the_reading_and_can_be_split(read, how):
    with pytest.raises(InputError, match=r"'1' is used .* and .*`reused_ids=\"split\"`"):
        read(*REUSED[how])
    assert sorted(read(*REUSED[how], reused_ids="split").values()) == sorted(BASKETS)
    assert len(read(*REUSED[how], reused_ids="join")) < len(BASKETS)


@pytest.mark.parametrize(
    "files",
    [
        ["order,date,sku\n1,2024-05-01,a\n1,2024-05-02,b\n2,2024-05-02,c\n"],
        ["order,date,sku\n1,2024-05-01 23:59,a\n1,2024-05-02 00:01,b\n2,2024-05-02 23:59,c\n"],
        ["order,date,sku,qty\n1,2024-05-01,a,1\n1,2024-05-01,b,1\n2,,c,1\n1,2024-08-01,a,-1\n"],
        [
            "order,date,sku,status\n"
            + "".join(
                f"1,2024-05-{day},a,{step}\n1,2024-05-{day},b,{step}\n2,2024-05-{day},c,{step}\n"
                for day, step in (("01", "paid"), ("25", "shipped"))
            )
        ],
        [till("order", "12"), till("order", "12")],
    ],
    ids=["midnight", "midnight by the clock", "a return", "paid and shipped", "exported twice"],
)
def test_one_order_on_several_days_or_in_several_files_stays_one(read, files):
    assert read(*files) == {"1": ["a", "b"], "2": ["c"]}


def test_a_cancellation_holds_only_for_its_own_use_of_an_id(read):
    text = "receipt,date,status,sku\n1,2024-05-01,paid,a\n1,2024-06-01,void,b\n"
    assert read(text, reused_ids="split") == {"1|2024-05-01": ["a"]}


def test_files_that_share_baskets_do_not_share_made_up_ids(read):
    assert read("a,b\nc\na\na,b\n").keys().isdisjoint(read("a,b\nc\nb\na,b\n"))
    may, june = ("date,items\n" + f"2024-0{month}-01,a|b\n" * 3 for month in "56")
    assert read(may).keys().isdisjoint(read(june))


@pytest.mark.parametrize("clock", ["", " 09:30"])
def test_correcting_the_time_zone_keeps_made_up_ids(read, clock):
    text = f"date,items\n2024-05-01{clock},a|b\n2024-05-02{clock},c\n"
    assert read(text) == read(text, time_zone="Asia/Tokyo")


def test_reuse_is_found_deep_in_a_file_that_is_sorted_by_id(read):
    once = "".join(f"{n},2024-01-01,a\n{n},2024-01-01,b\n" for n in range(1500))
    twice = "".join(f"{n},2024-01-01,a\n{n},2024-03-01,c\n" for n in range(1500, 1510))
    with pytest.raises(InputError, match="10 of 1,510 order ids"):
        read(f"order,date,sku\n{once}{twice}")


@pytest.mark.slow
def test_reuse_is_found_without_times_however_late_it_starts(tmp_path):
    once = "".join(f"{n // 100},2024-01-01,a{n % 100}\n" for n in range(300_000))
    twice = "".join(f"{n},2024-01-01,a\n{n},2024-03-01,c\n" for n in range(3000, 3010))
    (path := tmp_path / "orders.csv").write_text(f"order,date,sku\n{once}{twice}")
    with pytest.raises(InputError, match="10 of 3,010 order ids"):
        read_orders(path, times=False)


@pytest.mark.parametrize("options", [{}, {"customer_column": "none"}])
def test_an_id_of_two_customers_is_split_without_naming_them(read, options):
    text = till("receipt,customer_id", ["1,c7", "2,c8", "1,c9", "2,c7"])
    with pytest.raises(InputError, match="'1' is used by customer 1 and by customer 2"):
        read(text, **options)
    orders = read(text, reused_ids="split", **options)
    assert sorted(orders.values()) == sorted(BASKETS)
    assert not any(name in order for order in orders for name in ("c7", "c8", "c9"))


@pytest.mark.parametrize("column", ["customer_id", "Customer Name", "email"])
def test_a_single_id_of_two_customers_stops_the_reading(read, column):
    with pytest.raises(InputError, match="1 of 3 order ids"):
        read(till(f"receipt,{column}", ["1,Ann", "2,Bo", "3,Ann", "1,Cy"]))


def test_a_guest_or_another_spelling_is_no_second_customer(read):
    text = till("receipt,customer_id", ["1,7", "2,8", "1,7.0", "2,guest"])
    assert read(text) == {"1": ["a", "b", "d"], "2": ["b", "c", "e"]}


@pytest.mark.parametrize(
    "files",
    [
        ["order,date,email,sku\n1,2024-05-01,Ann@x.org,a\n1,2024-05-01,ann@x.org,b\n"],
        ["order,date,email,sku\n1,2024-05-01,ann@x.org,a\n1,2024-05-01,,b\n"],
        ["order,time,email,sku\n1,2024-05-01 09:30,ann@x.org,a\n1,2024-05-01 09:30,bo@x.org,b\n"],
        [till("order,date,email", [f"1,2024-05-01,{name}@x.org"]) for name in ("old", "new")],
        [till("order,customer_id", ["1,7"]), till("order,email", ["1,ann@x.org"])],
    ],
    ids=["capitals", "on the first row", "tickets", "a new address", "another column"],
)
def test_one_order_may_name_its_customer_in_several_ways(read, files):
    assert read(*files) == {"1": ["a", "b"]}


def test_a_households_basket_may_be_of_several_members(read):
    text = "household_id,member_id,sku\n1,7,a\n1,8,b\n"
    assert read(text, basket_columns=["household_id"]) == {"1": ["a", "b"]}


def test_only_the_second_customer_of_a_day_changes_a_split_id(read):
    uses = ["1,2024-05-01,7", "1,2024-05-02,8", "1,2024-05-02,9"]
    orders = read(till("receipt,date,customer_id", uses), reused_ids="split")
    assert list(orders) == ["1|2024-05-01", "1|2024-05-02", "1|2024-05-02|customer 2"]


ANN, BO = "1,2024-05-01,7,a\n", "1,2024-05-01,8,b\n"


@pytest.mark.parametrize("rows", [[BO, ANN], [BO]], ids=["sorted otherwise", "starts later"])
def test_two_exports_agree_on_which_customer_is_the_second(read, rows):
    files = ("receipt,date,customer_id,sku\n" + "".join(its) for its in ([ANN, BO], rows))
    assert read(*files, reused_ids="split") == {
        "1|2024-05-01": ["a"],
        "1|2024-05-01|customer 2": ["b"],
    }


def test_a_site_that_may_be_each_lines_own_is_offered_both_ways(read):
    text = "order,site,sku\n1,N,a\n1,S,b\n2,S,a\n2,N,c\n"
    with pytest.raises(InputError, match=r'`reused_ids="split"`.*`reused_ids="join"`'):
        read(text)


@pytest.mark.parametrize(
    ("fact", "one", "two"),
    [("time", "2024-05-01 09:30", "2024-05-01 09:41"), ("customer_id", "c7", "c8")],
)
def test_a_site_that_varies_within_one_sale_parts_no_order(read, fact, one, two):
    text = f"order,{fact},site,sku\n1,{one},N,a\n1,{one},S,b\n2,{two},S,a\n2,{two},N,c\n"
    assert read(text) == {"1": ["a", "b"], "2": ["a", "c"]}
    assert list(read(text, reused_ids="split").values()) == [["a", "b"], ["a", "c"]]
