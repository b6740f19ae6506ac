"""A caller without a token can't work out the shop's sales."""

import pytest

from tests.service.running import ADMIN

SITE_PASSWORD = {"Authorization": "Basic YTpi"}


@pytest.fixture
def shop(service):
    """a ⇒ b has a confidence of 7/16 and a lift of 62.5. x ⇒ y has a lift of 333."""
    service.sell(["ab"] * 7 + ["a"] * 9 + ["xy"] * 3 + ["c"] * 981)
    service.remine()
    return service


@pytest.mark.parametrize("headers", [{}, SITE_PASSWORD])
def test_the_only_figure_is_a_rounded_and_capped_lift(shop, headers):
    answer = shop.answer("a", "x", headers=headers)
    hidden = {"confidence": None, "support": None, "source": "rule"}
    assert answer["recommendations"] == [
        {"item": "y", "lift": 100, "because": ["x"], **hidden},
        {"item": "b", "lift": 62, "because": ["a"], **hidden},
    ]
    assert shop.http.get("/v1/recommendations?item=a&item=x", headers=headers).json() == answer
    assert [line["lift"] for line in shop.answer("a", "x")["recommendations"]] == [333.3, 62.5]


@pytest.mark.parametrize(
    ("threshold", "without_token", "with_token"),
    [
        ({"min_lift": 64}, ["b"], []),
        ({"min_lift": 66}, [], []),
        ({"min_confidence": 0.44}, ["b"], []),
        ({"min_confidence": 0.46}, [], []),
        ({"min_confidence": 0.43}, ["b"], ["b"]),
    ],
)
def test_a_threshold_has_one_significant_digit(shop, threshold, without_token, with_token):
    assert shop.suggested("a", headers={}, **threshold) == without_token
    assert shop.suggested("a", **threshold) == with_token


def test_no_cache_may_keep_exact_figures_or_give_rounded_ones_to_a_token(shop):
    for path in ("/v1/recommendations?item=a", "/v1/admin/rules", "/v1/admin/status"):
        assert shop.http.get(path, headers=ADMIN).headers["Cache-Control"] == "no-store"
    rounded = shop.http.get("/v1/recommendations?item=a").headers
    assert rounded["Vary"] == "Authorization"
