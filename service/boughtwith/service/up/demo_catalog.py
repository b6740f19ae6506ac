"""The demo shop's products: their aisles, their prices and how each is drawn."""

from typing import Any, NamedTuple

CURRENCY = "EUR"
NEW_AISLE = "New in"
"""No synthetic shopper comes for these, so a visitor's orders decide what goes with them."""

# Each product's id, price, shape and colour.
AISLES = {
    NEW_AISLE: "matcha 7.90 can olive, mochi 4.20 berries pink, kombucha 2.80 bottle orange, "
    "kimchi 4.50 jar red, dragon-fruit 3.40 fruit pink, seaweed-thins 1.90 bag green",
    "Fruit and vegetables": "apples 2.20 fruit red, avocados 2.60 pear green, "
    "bananas 1.40 banana yellow, basil 1.50 herb green, blueberries 2.90 berries blue, "
    "cherry-tomatoes 2.10 berries red, coriander 1.20 herb olive, cucumber 0.90 banana green, "
    "garlic 0.70 bulb cream, ginger 1.10 pear tan, grapes 2.70 berries purple, "
    "lemons 1.30 citrus yellow, limes 1.30 citrus olive, onions 1.10 bulb tan, "
    "spring-onions 0.90 herb teal",
    "Meat": "bacon 3.20 steak pink, chicken 6.40 steak tan, minced-beef 5.20 steak red, "
    "pancetta 3.60 steak wine",
    "Chilled": "brie 3.80 wedge cream, butter 2.60 tub yellow, cheddar 3.90 wedge orange, "
    "eggs 3.10 eggs tan, feta 2.40 tub blue, hummus 1.90 tub tan, ice 1.80 bag sky, "
    "milk 1.20 carton sky, mozzarella 1.60 eggs cream, oat-milk 2.10 carton tan, "
    "parmesan 4.80 wedge yellow, pizza-dough 2.20 loaf cream, sour-cream 1.30 tub teal, "
    "tofu 2.30 tub olive, yoghurt 1.70 tub sky",
    "Bakery": "burger-buns 1.90 loaf orange, naan 1.80 stack tan, pitta 1.20 stack cream, "
    "sourdough 3.90 loaf brown, tortillas 1.70 stack yellow",
    "Cupboard": "baked-beans 1.10 can teal, basmati-rice 2.80 bag blue, "
    "black-pepper 2.40 jar slate, chopped-tomatoes 0.90 can red, coconut-milk 1.60 can brown, "
    "curry-paste 2.50 jar orange, fig-chutney 3.30 jar purple, gherkins 1.90 jar olive, "
    "granola 3.70 box tan, honey 4.40 jar yellow, ketchup 2.30 bottle red, "
    "maple-syrup 5.60 bottle brown, noodles 1.50 bag orange, olive-oil 7.50 bottle olive, "
    "olives 2.20 berries olive, salsa 2.00 jar red, sesame-oil 3.10 bottle tan, "
    "soy-sauce 2.20 bottle slate, spaghetti 1.40 box blue",
    "Baking": "birthday-candles 1.50 box pink, cocoa 3.20 can wine, flour 1.20 bag cream, "
    "sugar 1.30 bag pink, vanilla 4.10 bottle cream",
    "Snacks": "biscotti 2.90 box brown, crackers 1.80 stack orange, crisps 1.70 bag yellow, "
    "shortbread 2.40 box red",
    "Drinks": "coffee-beans 8.50 bag brown, orange-juice 2.70 carton orange, tea 3.20 box green, "
    "tonic-water 1.40 bottle sky",
    "Beer, wine and spirits": "gin 21.00 bottle teal, lager 6.50 can yellow, "
    "red-wine 9.50 bottle wine, white-wine 8.50 bottle yellow",
    "Baby": "baby-food 1.30 jar tan, baby-wipes 1.90 tub pink, nappies 8.90 bag teal",
    "Pets": "dog-food 12.50 bag wine, dog-treats 2.80 box orange, tennis-balls 4.50 berries yellow",
    "Household": "bin-bags 2.40 box slate, charcoal 6.90 bag slate, coffee-filters 1.80 box cream, "
    "rubber-gloves 1.60 box yellow, sponges 1.20 stack teal, toilet-roll 4.90 can cream, "
    "washing-up-liquid 1.70 bottle green",
}


class Good(NamedTuple):
    aisle: str
    price: float
    shape: str
    colour: str


GOODS = {
    item: Good(aisle, float(price), shape, colour)
    for aisle, goods in AISLES.items()
    for item, price, shape, colour in map(str.split, goods.split(","))
}


def products() -> list[dict[str, Any]]:
    return [
        {
            "item": item,
            "name": item.replace("-", " ").capitalize(),
            "category": good.aisle,
            "price": good.price,
            "currency": CURRENCY,
        }
        for item, good in GOODS.items()
    ]


def links(site: str) -> list[dict[str, str]]:
    """Each product's picture and page on the storefront, whose address changes at each start."""
    return [
        {"item": item, "image": f"{site}/pictures/{item}.svg", "url": f"{site}/#product/{item}"}
        for item in GOODS
    ]
