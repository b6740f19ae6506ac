"""A synthetic grocery. Shoppers come for a dish or a chore, and pick up a few other things.

Some are regulars, who come for the same few errands and have favourites of their own.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from random import Random
from typing import Any, NamedTuple

from boughtwith.service.up.demo_catalog import CURRENCY, GOODS

Event = dict[str, Any]

SEED = 7
HISTORY_ORDERS = 8_000
HISTORY_SECONDS = 60 * 86_400
SHOWCASE_CART = ("spaghetti", "pancetta")
SHOWCASE_CUSTOMER = "ada"
REGULARS_SHARE = 0.4
TAKE_UP = 0.06
"""The chance that a shopper adds any one suggestion."""

# How often shoppers come for each errand, and its products from the most needed to the least.
ERRANDS = (
    (9, "spaghetti pancetta parmesan eggs black-pepper white-wine"),
    (9, "spaghetti minced-beef chopped-tomatoes onions garlic parmesan red-wine"),
    (8, "tortillas salsa avocados minced-beef limes cheddar sour-cream"),
    (7, "basmati-rice curry-paste coconut-milk chicken naan coriander onions"),
    (6, "noodles soy-sauce ginger spring-onions tofu sesame-oil garlic"),
    (6, "pizza-dough mozzarella chopped-tomatoes basil olives olive-oil"),
    (7, "burger-buns minced-beef cheddar ketchup gherkins charcoal lager"),
    (5, "feta cucumber olives cherry-tomatoes olive-oil pitta hummus"),
    (8, "bacon eggs sourdough butter orange-juice baked-beans"),
    (8, "granola yoghurt blueberries honey bananas"),
    (5, "flour eggs maple-syrup milk butter blueberries"),
    (5, "flour sugar butter cocoa eggs vanilla birthday-candles"),
    (8, "coffee-beans coffee-filters oat-milk biscotti"),
    (6, "tea shortbread milk honey lemons"),
    (4, "brie crackers grapes red-wine fig-chutney"),
    (4, "gin tonic-water limes ice crisps"),
    (4, "nappies baby-wipes baby-food coffee-beans"),
    (4, "dog-food dog-treats tennis-balls"),
    (5, "washing-up-liquid sponges bin-bags rubber-gloves"),
)
STAPLES = {"milk": 0.2, "bananas": 0.16, "sourdough": 0.12, "apples": 0.1, "toilet-roll": 0.07}
PRODUCTS = sorted({name for _, names in ERRANDS for name in names.split()} | set(STAPLES))


class Shopper(NamedTuple):
    id: str | None
    errands: Sequence[tuple[int, str]]
    staples: Mapping[str, float]


def _regular(name: str) -> Shopper:
    random = Random(name)
    favourites = dict.fromkeys(random.sample(PRODUCTS, k=2), 0.6)
    return Shopper(name, random.sample(ERRANDS, k=4), STAPLES | favourites)


GUEST = Shopper(None, ERRANDS, STAPLES)
REGULARS = (
    Shopper(SHOWCASE_CUSTOMER, ERRANDS[:4], {"dog-food": 0.9, "oat-milk": 0.8}),
    *(_regular(f"regular-{number}") for number in range(1, 250)),
)


def history(now: float) -> list[Event]:
    """Past orders. They are the same on every start, so sending them again adds none."""
    random = Random(SEED)
    shoppers = [_shopper(random) for _ in range(HISTORY_ORDERS)]
    return [
        {
            "type": "checkout",
            "order_id": f"demo-past-{number}",
            "customer_id": shopper.id,
            "items": _basket(shopper, random),
            "time": now - HISTORY_SECONDS * (1 - number / HISTORY_ORDERS),
        }
        for number, shopper in enumerate(shoppers)
    ]


def visits(run: str) -> Iterator[list[Event]]:
    """Each shopper's events, without end. `run` keeps the ids apart from an earlier start's."""
    random = Random(run)
    for number in count():
        cart = {"cart_id": f"demo-{run}-{number}"}
        shopper = _shopper(random)
        basket = _basket(shopper, random)
        events: list[Event] = [{"type": "item_added", **cart, "item": item} for item in basket]
        if random.random() < 0.25 and (regret := random.choice(PRODUCTS)) not in basket:
            events.insert(0, {"type": "item_added", **cart, "item": regret})
            events.append({"type": "item_removed", **cart, "item": regret})
        if random.random() < 0.9:  # the others walk away
            events.append({"type": "checkout", **cart, "customer_id": shopper.id})
        yield events


def take_up(suggested: Sequence[str], random: Random) -> list[str]:
    return [item for item in suggested if item in GOODS and random.random() < TAKE_UP]


def checkout(quantities: Mapping[str, int]) -> Event:
    """An order at the shop's prices, still without its ids."""
    lines = [
        {"item": item, "quantity": quantity, "price": GOODS[item].price}
        for item, quantity in quantities.items()
    ]
    total = sum(GOODS[item].price * quantity for item, quantity in quantities.items())
    return {"type": "checkout", "items": lines, "total": round(total, 2), "currency": CURRENCY}


def _shopper(random: Random) -> Shopper:
    return random.choice(REGULARS) if random.random() < REGULARS_SHARE else GUEST


def _basket(shopper: Shopper, random: Random) -> list[str]:
    weights = [weight for weight, _ in shopper.errands]
    items = {name for name, chance in shopper.staples.items() if random.random() < chance}
    for _, names in random.choices(shopper.errands, weights, k=random.choice((1, 1, 1, 2))):
        needs = enumerate(names.split())
        items.update(name for rank, name in needs if random.random() < 0.85 - 0.09 * rank)
    items.update(random.sample(PRODUCTS, k=random.choice((0, 0, 1, 2)) if items else 1))
    return sorted(items)
