"""What each shop platform counts as a sale. Both its exports and its webhooks follow these rules.

The API imports this module, so it must not import Polars.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

LINES = "line_items"


@dataclass(frozen=True)
class Not:
    values: set[str]


Test = bool | set[str] | Not | None
"""A field is set or not (a boolean), has one of some values, has none of them, or is null."""
Condition = Sequence[Mapping[str, Test]]
"""It holds if all the fields of any one mapping pass their tests."""


@dataclass(frozen=True, kw_only=True)
class Platform:
    signature: set[str]
    """Only this platform's orders have all of these fields."""
    order_id: str
    unique_id: str | None = None
    """This field tells apart orders that share an `order_id`."""
    time: str
    updated: str
    """When the order was placed, and when it last changed. A name that ends in `gmt` says so."""
    customer_id: tuple[str, ...]
    """The path to the id by which the shop's theme knows a customer."""
    cancelled: Condition
    unpaid: Condition
    quantity: Sequence[str]
    """A line's quantity is the first of these fields that is not null."""
    shipped: Condition = ()
    """Such a line was bought whatever its quantity."""
    not_a_product: Condition = ()
    """Such a line is a tip or the like. Shipping and fees come apart from an order's lines."""
    item_ids: Mapping[str, Sequence[str]]
    """For each kind of item id, the fields of a line that are tried in turn."""


SHOPIFY = Platform(
    signature={"name", "order_number"},
    order_id="name",
    unique_id="id",
    time="created_at",
    updated="updated_at",
    customer_id=("customer", "id"),  # `user_id` is a member of staff
    cancelled=[
        {"cancelled_at": True, "test": False},
        {"financial_status": {"voided"}, "test": False},
        # Refunded before shipping. A CSV export has no other sign that its lines are gone.
        {
            "financial_status": {"refunded"},
            "fulfillment_status": {"unfulfilled", "restocked"},
            "test": False,
        },
    ],
    unpaid=[
        {"test": True},
        # Cash on delivery stays pending until someone marks it paid, so it counts once shipped.
        {"financial_status": {"pending", "expired"}, "fulfillment_status": Not({"fulfilled"})},
    ],
    # A removed line stays listed with none left. So does a return, which was a purchase.
    quantity=["current_quantity", "quantity"],
    shipped=[{"fulfillment_status": {"fulfilled", "partial"}}],
    # A line without a product proves nothing: a deleted product's has none, and its SKU may return.
    not_a_product=[{"tip_payment_gateway": True}, {"tip_payment_method": True}],
    item_ids={
        "sku": ["sku", "name", "title"],
        "product": ["product_id"],
        "variant": ["variant_id"],
    },
)
WOOCOMMERCE = Platform(
    signature={"id", "order_key"},
    order_id="id",
    time="date_created_gmt",  # `date_created` is in the site's zone, and doesn't say which
    updated="date_modified_gmt",
    customer_id=("customer_id",),
    cancelled=[{"status": {"cancelled", "trash"}}],
    unpaid=[
        {"status": {"pending", "on-hold", "failed"}},
        # The date covers the statuses that plugins add. Cash on delivery is paid on completion.
        {"date_paid_gmt": None, "status": Not({"processing", "completed"})},
        {"date_paid_gmt": None, "status": {"processing"}, "payment_method": {"cod"}},
    ],
    quantity=["quantity"],
    item_ids={
        "sku": ["sku", "name"],
        "product": ["product_id"],
        "variant": ["variation_id", "product_id"],
    },
)
PLATFORMS = SHOPIFY, WOOCOMMERCE


def holds(condition: Condition, record: object) -> bool:
    """Evaluate a condition on an object's attributes. `layouts.platforms` does so on columns."""
    return holds_for(condition, partial(getattr, record))


def holds_for(condition: Condition, field: Callable[[str], object]) -> bool:
    return any(all(_passes(field(key), test) for key, test in tests.items()) for tests in condition)


def _passes(value: object, test: Test) -> bool:
    if isinstance(test, Not):
        return value not in test.values
    if isinstance(test, set):
        return value in test
    return value is None if test is None else bool(value) == test
