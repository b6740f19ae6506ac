"""Everything that keeps an item out of an answer. The pipeline and "why not" both ask here.

A filter is one entry of a table below, by what it looks at: the item's id, its group in the
catalogue, or its best rule. Each table is in the order in which reasons are given.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Int64s
from boughtwith.miner._runtime.jit import inner_kernel
from boughtwith.miner.catalog.view import NOT_SHOWN, STOPPED, CatalogView
from boughtwith.miner.ranking.criteria import Criteria
from boughtwith.miner.ranking.request import Options, Request
from boughtwith.miner.thresholds import compare


class Verdict(NamedTuple):
    cause: str
    detail: str


NEVER_WITH = Verdict("never_with", "You have said never to suggest it with an item in this cart.")

ID_FILTERS: dict[Verdict, Callable[[CatalogView, Request], list[str]]] = {
    Verdict("in_cart", "It is in the cart, or a variant of it is."): (
        lambda view, request: view.products_of(request.items)
    ),
    Verdict("excluded", "The request excludes it."): (
        lambda view, request: view.products_of(request.exclude)
    ),
    NEVER_WITH: lambda view, request: view.never_with(request.items),
}
"""Each gives the products that it bars, and with them their variants."""


def _unwanted_categories(view: CatalogView, options: Options) -> Int64s:
    is_unwanted = np.full(view.group_count, bool(options.categories))
    for group in view.groups_of(options.categories):
        is_unwanted[group] = False
    for group in view.groups_of(options.exclude_categories):
        is_unwanted[group] = True
    return is_unwanted.nonzero()[0]


def _always(group: int) -> Callable[[CatalogView, Options], Int64s]:
    groups = np.array([group])
    return lambda _view, _options: groups


GROUP_FILTERS: dict[Verdict, Callable[[CatalogView, Options], Int64s]] = {
    Verdict("hidden", "It is hidden, or not listed in your shop."): _always(NOT_SHOWN["hidden"]),
    Verdict("sold_out", "It is sold out."): _always(NOT_SHOWN["sold_out"]),
    Verdict("ignored", "It is ignored."): _always(NOT_SHOWN["ignored"]),
    Verdict("not_a_product", "It is held back as a fee or the like, rather than a product."): (
        _always(NOT_SHOWN["not_a_product"])
    ),
    Verdict("stopped_selling", "It has stopped selling."): _always(STOPPED),
    Verdict("category_filtered", "The request leaves out its category."): _unwanted_categories,
}
"""Each gives the groups that it bars."""

CART_CATEGORY = Verdict("cart_category", "The categories of the cart's own items are left out.")


def cart_categories(view: CatalogView, request: Request) -> list[int]:
    """The groups that `CART_CATEGORY` bars. It depends on the cart, and a pin overrules it."""
    asked = request.options.exclude_cart_categories
    if not (view.catalog.shop.exclude_cart_categories if asked is None else asked):
        return []
    names = map(view.catalog.category_of, view.with_products(request.items))
    return list(view.groups_of(filter(None, names)))


RULE_FILTERS = (
    Verdict("no_rule", "It is not among what is most often bought with any of the cart's items."),
    Verdict("no_lift", "It is bought no more often with the cart's items than without them."),
    Verdict("low_confidence", "Its best rule is below the minimum confidence."),
    Verdict("not_significant", "None of its rules stands out from chance."),
    Verdict("below_thresholds", "Its best rule is below the request's minimum lift or confidence."),
)
"""These run inside the ranking kernel, so `failed_rule_filter` holds their conditions."""
_NO_RULE, _NO_LIFT, _LOW_CONFIDENCE, _NOT_SIGNIFICANT, _BELOW_THRESHOLDS, PASSED = range(6)


@inner_kernel
def failed_rule_filter(
    count: int, antecedents: int, item_count: int, significant: bool, criteria: Criteria
) -> int:
    """The first of `RULE_FILTERS` that a rule with these counts fails, or PASSED."""
    observed, expected = count * criteria.baskets, antecedents * item_count
    if criteria.by_evidence and observed <= expected:
        return _NO_LIFT
    if compare(count, antecedents, criteria.shop_confidence[0], criteria.shop_confidence[1]) < 0:
        return _LOW_CONFIDENCE
    if not significant:
        return _NOT_SIGNIFICANT
    if (
        compare(count, antecedents, criteria.confidence[0], criteria.confidence[1]) < 0
        or compare(observed, expected, criteria.lift[0], criteria.lift[1]) < 0
    ):
        return _BELOW_THRESHOLDS
    return PASSED
