import random


def orders(count, seed=0):
    """Themed baskets, most of which hold the same bestseller."""
    rng = random.Random(seed)
    for _ in range(count):
        theme = int(40 * rng.random() ** 2) * 10
        items = {f"p{theme + int(12 * rng.random() ** 2)}" for _ in range(rng.randint(1, 6))}
        yield sorted(items | {"bag" if rng.random() < 0.9 else f"p{rng.randrange(900)}"})


def write_large_csv(path):
    """Enough for two tasks. It has a BOM, CRLF, quoted line breaks and ids on first rows only."""
    note = '"' + "long, " * 100 + '\r\n9,p1,1,""x"""'
    rows = (
        f"{'' if line else number},{item},1,{note}"
        for number, items in enumerate(orders(5_000), 1000)
        for line, item in enumerate(items)
    )
    path.write_bytes("\r\n".join(["\ufefforder_id,sku,quantity,description", *rows, ""]).encode())
    return path
