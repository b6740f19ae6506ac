import json

import pytest
from sklearn.metrics import adjusted_rand_score

from boughtwith.miner import InputError
from boughtwith.miner.files import FileOptions, read_orders
from boughtwith.miner.segments import clustering, find_segments
from boughtwith.miner.segments.features import points_of
from boughtwith.miner.segments.members import _typed, gather_members
from tests.miner.planted_groups import planted_shop

GAPS = """order,sku,customer,age,country
A,tea,7.0,20,NA
B,tea,7.0,30,NA
C,cup,7.0,,UK
D,cup,8.0,n/a,UK
E,urn,9.0,45,
F,urn,,99,UK
"""


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, name="orders.csv"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else content.write_csv())
        return read_orders(path, FileOptions(attribute_columns=columns))

    return read


def agreement(found):
    return adjusted_rand_score(found.labels.to_series().str.head(1), found.labels["segment"])


@pytest.mark.parametrize("sizes", [[80, 80], [150, 60, 30], [60] * 5, [40] * 8])
@pytest.mark.parametrize("customer", [None, "customer"])
def test_groups_planted_by_items_are_recovered_and_counted(read, sizes, customer):
    orders = read(planted_shop(sizes), *filter(None, [customer]))
    found = find_segments(orders, customer_column=customer)
    assert (found.elbow.suggested_k, found.elbow.is_clear) == (len(sizes), True)
    assert agreement(found) > 0.95


@pytest.mark.parametrize("columns", [["age"], ["country"], ["age", "country"]])
@pytest.mark.parametrize("sizes", [[90, 60, 40], [50] * 4])
def test_groups_planted_by_attributes_are_recovered_and_counted(read, sizes, columns):
    orders = read(planted_shop(sizes, tastes=False), "customer", *columns)
    found = find_segments(orders, customer_column="customer", attribute_weight=4)
    assert found.elbow.suggested_k == len(sizes)
    assert agreement(found) > 0.95
    ignored = find_segments(orders, len(sizes), customer_column="customer", attribute_weight=0)
    assert agreement(ignored) < 0.1


def test_a_shop_without_groups_has_no_clear_elbow(read):
    lines = planted_shop([300])
    assert not find_segments(read(lines)).elbow.is_clear


def test_those_outside_the_sample_join_the_right_segment(read, monkeypatch):
    monkeypatch.setattr(clustering, "_SAMPLE", 150)
    found = find_segments(read(planted_shop([100] * 3)))
    assert len(found.labels) == 600
    assert agreement(found) > 0.95


def test_the_seed_alone_decides_the_labels(read):
    lines = planted_shop([100])
    first = find_segments(read(lines), 6, seed=1).labels
    assert first.equals(find_segments(read(lines.reverse()), 6, seed=1).labels)
    assert not first.equals(find_segments(read(lines), 6, seed=2).labels)


def test_a_description_agrees_with_the_lines(read):
    lines = planted_shop([40, 90], pairs=True)
    orders = read(lines, "customer", "age", "country")
    segment = find_segments(orders, 2, customer_column="customer").segments[0]
    own = lines.filter(country="land 1").unique()
    assert (segment.number, segment.size, segment.baskets) == (1, 90, 180)
    assert segment.mean_basket_size == len(own) / 180
    assert segment.averages == {"age": pytest.approx(own.unique("customer")["age"].mean())}
    assert segment.categories == {"country": {"land 1": 1}}
    assert [one.name[:2] for one in segment.items] == ["G1"] * 5
    item, rule = segment.items[0], segment.rules[0]
    assert item.share == own.filter(sku=item.item)["customer"].n_unique() / 90
    assert item.overall_share == lines.filter(sku=item.item)["customer"].n_unique() / 130
    assert {*rule.antecedent, *rule.consequent} == {"g1-tea", "g1-cup"}
    assert rule.lift == pytest.approx(180 / len(own.filter(sku="g1-tea")))


def test_a_missing_number_takes_the_mean_and_a_missing_category_is_one(read):
    members = gather_members(read(GAPS, "customer", "age", "country"), "customer", False)
    assert members.ids.to_list() == ["7", "8", "9"]
    assert members.attributes["age"].to_list() == [25, None, 45]
    assert members.attributes["country"].to_list() == ["NA", "UK", None]
    columns = points_of(members, attribute_weight=2).toarray()[:, 3:]
    assert columns.round(9).tolist() == [[-1, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1]]


def test_those_left_out_are_counted(read):
    orders = read(GAPS, "customer", "age", "country")
    found = find_segments(orders, customer_column="customer", drop_incomplete=True)
    assert found.labels.rows() == [("7", 1)]
    assert found.orders(1).rows() == [("A", ["tea"]), ("B", ["tea"]), ("C", ["cup"])]
    assert found.account == (
        "Grouped 1 customer by items, age (a number), country (a category); left out 1 basket "
        "without a customer; left out 2 customers with a missing attribute."
    )


def test_a_few_repeated_baskets_are_a_segment_each(read):
    assert [one.size for one in find_segments(read(GAPS)).segments] == [2, 2, 2]


@pytest.mark.parametrize(
    ("content", "keywords", "message"),
    [
        (GAPS, {"k": 4}, "the most is 3"),
        (GAPS, {"k": 51}, "at most 50"),
        (GAPS, {"max_k": 2}, "from 4 to 50"),
        (GAPS, {"attribute_weight": float("nan")}, "0 or more"),
        (GAPS, {"customer_column": "customer"}, "among the attribute_columns"),
        ("order,sku,quantity\nA,tea,-1\n", {}, "no purchases"),
    ],
)
def test_what_cannot_be_done_is_refused(read, content, keywords, message):
    with pytest.raises(InputError, match=message):
        find_segments(read(content), **keywords)


DOCUMENTS = [
    {"id": "A", "items": ["cup", "tea"], "age": 31},
    {"id": "B", "items": ["tea"], "age": None},
]


@pytest.mark.parametrize(
    "content",
    [
        "order,sku,age\nA,tea,\nB,tea, \nA,cup,31\n",
        "order,age,item 1,item 2\nA,31,tea,cup\nB,,tea\n",
        'order,items,age\nA,"tea,cup",31\nB,tea,\n',
        "order,age,tea,cup\nA,31,1,1\nB,,1,0\n",
        "\n".join(map(json.dumps, DOCUMENTS)),
    ],
)
def test_every_layout_with_columns_gives_attributes(read, content):
    orders = read(content, "age")
    assert orders.baskets.to_lists() == [["cup", "tea"], ["tea"]]
    assert orders.attributes["age"].to_list() == ["31", None]
    with pytest.raises(InputError, match="'height' is not among the columns"):
        read(content, "height")


@pytest.mark.parametrize("content", ['["tea", "cup"]\n', "tea,cup\ntea\n"])
def test_plain_baskets_have_no_attributes(read, content):
    with pytest.raises(InputError, match="'age'"):
        read(content, "age")


def test_a_decimal_comma_gives_the_same_numbers_as_a_point(tmp_path):
    (path := tmp_path / "orders.csv").write_text("order;sku;spend\n1;a;1,5\n2;b;11,250\n3;b;4\n")
    orders = read_orders(path, FileOptions(attribute_columns=["spend"]))
    assert _typed(orders.attributes["spend"]).to_list() == [1.5, 11.25, 4]
