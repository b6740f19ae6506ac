"""Files that are easy to read wrongly give the right orders, or name the option that settles it."""

import pytest

from boughtwith.miner.errors import InputError

SOLD = [{"sku": "T", "name": "Tea", "product_id": 7}, {"sku": "", "name": "Cup", "product_id": 8}]


def test_shopify_json_has_the_ids_and_items_of_its_webhooks(read):
    facts = [{"test": False}, {"test": True}, {"cancelled_at": "2024-01-01"}]
    orders = [
        {"id": 50 + at, "name": f"#{at}", "order_number": at, "line_items": SOLD, **fact}
        for at, fact in enumerate(facts)
    ]
    assert read(orders) == {"#0": ["Cup", "T"]}
    assert read(orders, item_column="line_items.product_id") == {"#0": ["7", "8"]}


def test_woocommerce_json_goes_by_id_and_leaves_out_the_unpaid(read):
    orders = [
        {"id": at, "order_key": f"wc_{at}", "status": status, "line_items": SOLD}
        for at, status in enumerate(["completed", "pending", "on-hold", "cancelled"], 1)
    ]
    assert read(orders) == {"1": ["Cup", "T"]}


def test_an_orders_id_comes_before_its_payments(read):
    assert read([{"id": 7, "transaction_id": "", "items": ["a"]}]) == {"7": ["a"]}
    assert read([{"_id": "x", "transaction_id": "t", "items": ["a"]}]) == {"t": ["a"]}
    assert read([{"id": 7, "order_id": "o", "items": ["a"]}]) == {"o": ["a"]}


@pytest.mark.parametrize(
    ("usual", "late"),
    [
        ({"items": ["a"]}, {"items": ["z"], "status": "cancelled"}),
        ({"items": ["a"], "status": "paid"}, {"items": ["z"], "canceledAt": "2024-01-01"}),
        ({"items": ["a"], "parcel": {"status": "failed"}}, {"items": ["z"], "Status": "void"}),
        ({"items": [{"sku": "a"}]}, {"items": [{"sku": "z", "quantity": -1}]}),
        ({"sku": "a"}, {"sku": "z", "Qty": 0}),
    ],
)
def test_a_json_field_counts_wherever_it_first_appears(read, usual, late):
    orders = [{"order_id": at, **usual} for at in range(400)] + [{"order_id": 999, **late}]
    assert read(orders) == {str(at): ["a"] for at in range(400)}
    assert read(orders, status_column="none", quantity_column="none")["999"] == ["z"]


def test_only_a_column_named_like_a_row_number_is_taken_for_one(read):
    assert list(read("order_id,items\n1,a|b\n2,a\n")) == ["1", "2"]
    assert list(read("order_id,a,b\n1,1,0\n2,1,1\n")) == ["1", "2"]
    assert "1" not in read("id,items\n1,a|b\n2,a\n")
    assert "order = id, which only numbers the rows, cells split" in read.report


@pytest.mark.parametrize(
    ("text", "orders"),
    [
        ("order,sku,Quantity Purchased\n1,a,1\n1,b,-1\n", {"1": ["a"]}),
        ("order,sku,Quantity (- Refund)\n1,a,1\n1,b,0\n", {"1": ["a"]}),
        ("order,sku,Qty Returned\n1,a,0\n", {"1": ["a"]}),
        ("order,sku\n1.0,NA\nNULL,c\n\\N,e\n1,\\N\n", {"1": ["NA"]}),
        ("order,sku\n1,a\nNaN,b\nNaN,c\nn/a,d\n", {"1": ["a"]}),
        ("order,item_id\n1,1\n1,2\n2,2\n2,3\n", {"1": ["1", "2"], "2": ["2", "3"]}),
        ("order,a,b,Grand Total\n5,1,0,1\n7,1,1,2\n", {"5": ["a"], "7": ["a", "b"]}),
        ("order,a,Eggs 12 count\n5,1,0\n7,0,2\n", {"5": ["a"], "7": ["Eggs 12 count"]}),
        ("order,age,a,b\n5,20,1,0\n7,31,1,1\n", {"5": ["a"], "7": ["a", "b"]}),
        ("order,a,b\n5,1,0\n7,1,1\n8,0,1\nTotal,2,2\n", {"5": ["a"], "7": ["a", "b"], "8": ["b"]}),
        ('order,items\n5,"a, b"\n7,c\n5,"a, b"\n', {"5": ["a", "b"], "7": ["c"]}),
        ("order,items,,\n5,a,b,c\n7,a,,\n", {"5": ["a", "b", "c"], "7": ["a"]}),
        ("order,Item 1,Item 2,\n5,a,b,c\n7,a,,\n", {"5": ["a", "b", "c"], "7": ["a"]}),
    ],
)
def test_a_table_gives_its_purchases_and_nothing_else(read, text, orders):
    assert read(text) == orders


def test_a_databases_null_is_counted_as_no_order_id(read):
    text = "order,till,sku\n1,x,a\nNULL,x,b\n\\N,x,c\n"
    assert read(text, basket_columns=["order", "till"]) == {"1|x": ["a"]}
    assert read(text) == {"1": ["a"]}
    assert "left out 2 rows without an order id" in read.report


@pytest.mark.parametrize(
    ("content", "options", "baskets"),
    [
        ("order,sku,Qty A,Qty B\n1,a,1,0\n1,b,0,1\n", {"quantity_column": "Qty A"}, ["a"]),
        ("order,Item #,title\n1,1,a\n1,2,b\n2,1,c\n", {"item_column": "title"}, ["ab", "c"]),
        ("order,Item,title\n1,010,a\n1,020,b\n2,010,c\n", {"item_column": "title"}, ["ab", "c"]),
        (
            [{"items": [{"item_no": 1, "title": "a"}, {"item_no": 2, "title": "b"}]}] * 2,
            {"item_column": "items.title"},
            ["ab", "ab"],
        ),
        ("a,b,c\n2,0,1\n1,1,0\n3,0,0\n5,1,1\n", {"layout": "onehot"}, ["ac", "ab", "a", "abc"]),
        ('order,items\n5,"a, b"\n7,c\n5,d\n', {"layout": "baskets"}, ["abd", "c"]),
        ("order,product\n5,a|b|c\n7,a\n", {"layout": "baskets"}, ["abc", "a"]),
        ('order,sku,qty\n5,"a, b",2\n7,a,1\n', {"layout": "baskets"}, ["ab", "a"]),
        ('order,product\n5,"Mug, red"\n7,a\n', {"layout": "lines"}, ["Mug, red", "a"]),
        (
            [{"order": 5, "sku": "a;b"}, {"order": 7, "sku": "a"}],
            {"layout": "baskets"},
            ["ab", "a"],
        ),
        (
            "order,items,bought\n5,2,a|b\n7,1,a\n",
            {"item_column": "bought", "layout": "baskets"},
            ["ab", "a"],
        ),
        ("order,items\n5,2\n7,1\n5,2\n", {"layout": "lines"}, ["2", "1"]),
        ("a,b,c\na,,c\n,b,c\n", {"layout": "baskets"}, ["abc", "ac", "bc"]),
    ],
)
def test_a_file_with_two_readings_names_the_option(read, content, options, baskets):
    with pytest.raises(InputError, match=f"`{next(iter(options))}"):
        read(content)
    assert ["".join(items) for items in read(content, **options).values()] == baskets


def test_commas_in_names_are_no_lists_once_any_order_holds_two_items(read):
    rows = "".join(f'{at},"Mug, red"\n' for at in range(400))
    assert read(f"order,product\n{rows}0,tea\n")["0"] == ["Mug, red", "tea"]


@pytest.mark.parametrize(
    ("text", "baskets"),
    [
        ("@ITEM=1=tea\n1 2 -1 3 -1 -2\n<0> 1 -1 <1> 2 3 -1 -2\n", ["12", "3", "1", "23"]),
        ("1 -1 2 -1 -2\n3 -1 1 -1 2 -1 -2\n", ["12", "123"]),
        ("a\tb\t-1\tc\t-1\t-2\n-2\nb\t-1\t-2\n", ["ab", "c", "b"]),
        ("1[2] 2[3] -1 3[1] -1 -2 SUtility:6\n2[1] -1 -2 SUtility:1\n", ["12", "3", "2"]),
        ("1 2:7:3 4\n2 3 4:9:1 6 2\n", ["12", "234"]),
        ("1 2 -1\n3 -1\n1 3 4 -1\n", ["12", "3", "134"]),
        ("a,b,-1,-1\nb,-1,-1,-1\na,b,c,d\n", ["ab", "b", "abcd"]),
        ("a,b,empty\nb,Empty,Empty\na,b,c\nb,empty,empty\n", ["ab", "b", "abc", "b"]),
        ("a,b,_,_\nb,_,_,_\na,b,c,d\nc,a,_,_\n", ["ab", "b", "abcd", "ac"]),
        ("a,z,z\nb,z,z\nz,a,b\nc,z,z\n", ["az", "bz", "abz", "cz"]),
        ('order,items\n5,"a - 2, b - 1"\n7,"a - 1, c - 0"\n', ["ab", "a"]),
        ('order,items\n5,"a - 2, b - 2"\n7,"a - 3, c - 2"\n', ["ab", "ac"]),
        ('order,items\n5,"a - 4, b - 1, c - 3"\n7,"a - 2, c - 5"\n', ["abc", "ac"]),
        ('order,items\n5,"2 - a, 1 - b"\n7,1 - a\n', ["ab", "a"]),
        ('order,items\n5,"a - 8, b - 1"\n7,"a - 6, b - 8"\n', ["a - 8b - 1", "a - 6b - 8"]),
    ],
)
def test_separators_padding_and_counts_are_no_items(read, text, baskets):
    assert ["".join(items) for items in read(text, layout="baskets").values()] == baskets


@pytest.mark.parametrize("name", ["event", "action", "event_code"])
def test_codes_for_events_stop_the_reading_and_each_is_offered(read, name):
    text = f"order,{name},sku\n1,1,a\n1,4,b\n1,4,c\n2,1,b\n2,4,a\n"
    with pytest.raises(InputError, match=r'purchase_events=\["4"\]`.*`event_column="none"`'):
        read(text)
    assert read(text, purchase_events=["4"]) == {"1": ["b", "c"], "2": ["a"]}


def test_a_code_for_the_whole_order_is_no_kind_of_event(read):
    assert read("order,event,sku\n1,E1,a\n1,E1,b\n2,E2,a\n") == {"1": ["a", "b"], "2": ["a"]}
    assert read('order,event,items\n5,E1,"a,b"\n7,E2,a\n') == {"5": ["a", "b"], "7": ["a"]}


@pytest.mark.parametrize("name", ["Aktion", "actie"])
def test_a_flag_for_special_offers_is_no_kind_of_event(read, name):
    assert read(f"order,sku,{name}\n1,a,J\n1,b,N\n2,a,N\n") == {"1": ["a", "b"], "2": ["a"]}
