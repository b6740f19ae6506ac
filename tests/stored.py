"""What Redis holds, in forms that don't depend on the order in which things arrived."""

from contextlib import closing

from boughtwith.service.reminer.window import Window
from boughtwith.service.store.chunks import ChunkStreams
from boughtwith.service.store.connection import Store
from boughtwith.service.store.imports import read_standing
from boughtwith.service.store.rules.loading import load_version
from boughtwith.service.store.rules.versions import live_version


def stored_baskets(settings):
    """Each order's items, as a new re-miner finds them."""
    window = Window(settings)
    with closing(Store(settings)) as store:
        window.follow(read_standing(store))
        window.add(ChunkStreams(store).read_new())
    return dict(window.rows.filter("current").select("order", "items").iter_rows())


def stored_rules(settings, weights=False):
    """N, and every count of the live version by item id. Weights follow the tuning's history."""
    with closing(Store(settings)) as store:
        table = load_version(store, live_version(store)).table
    ids, rules = table.totals.ids, {}
    for antecedent, row in table.rows():
        count, size, *words = memoryview(row).cast("i")[1 + len(antecedent) :]
        weighed = [None] * size
        if weights and len(antecedent) == 1:
            weighed = zip(words[2 * size + 1 :], words[-size:], strict=False)
        found = zip(map(ids.__getitem__, words[:size]), words[size:], weighed, strict=False)
        rules[frozenset(ids[code] for code in antecedent)] = count, hash(frozenset(found))
    return table.totals.basket_count, rules
