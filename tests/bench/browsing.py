"""The console's searches and pages, on a table that has never been asked before.

python -m tests.bench.browsing [BASKETS]
"""

import gc
import sys
import threading
import time
import tracemalloc
from functools import partial

from boughtwith.miner import frequent_itemsets
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.ranking import Recommender, Request, RuleTable
from boughtwith.miner.ranking.explain import matching_rules, why_not
from boughtwith.miner.ranking.neighbours import neighbours_of
from boughtwith.miner.ranking.pages import page_of_rules
from boughtwith.miner.ranking.warm_up import warm_up
from boughtwith.service.recommend.item_rows import ItemRows
from boughtwith.service.recommend.placements import placements
from boughtwith.service.recommend.search import search_page
from boughtwith.service.recommend.variants import VariantFinder
from tests.bench import report
from tests.bench.shops import shop


def timed(what, work):
    """Also how late a thread that wakes each millisecond is at worst, as a cart would be."""
    seconds, pause = [], 0

    def run():
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)

    thread = threading.Thread(target=run)
    woke = time.perf_counter()
    thread.start()
    while thread.is_alive():
        time.sleep(0.001)
        before, woke = woke, time.perf_counter()
        pause = max(pause, woke - before - 0.001)
    report.figure(what, f"{seconds[0] * 1e3:.0f} ms, longest pause {pause * 1e3:.0f} ms")


def measure_rules(table):
    total = table.count_rules()
    for sort in ("lift", "confidence", "count"):
        for name, offset in {"first": 0, "middle": total // 2, "last": total - 50}.items():
            page = partial(page_of_rules, table, offset, 50, sort=sort)
            timed(f"{total:,} rules by {sort}, {name} page", page)
    bestseller = int(table.totals.item_counts.argmax())
    timed("  the bestseller's", partial(page, mentioning=[[bestseller]]))
    item = table.totals.ids[bestseller]
    timed("  its 12 neighbours", partial(neighbours_of, Recommender(table), item, 12))
    timed("  where it is suggested", partial(placements, Recommender(table), item, 10, 0))
    tracemalloc.start()
    page()
    report.figure("  peak memory of a page", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()


def measure_explaining(table):
    recommender, ids = Recommender(table), table.totals.ids
    request = Request(list(ids[:200]))
    timed(
        "  the rules of a 200-item cart", partial(matching_rules, recommender, request.items, 100)
    )
    answer, lower = (recommender.answer(request._replace(limit=limit)) for limit in (10, 1_000))
    missing = next(rule.item for rule in reversed(lower.rules) if rule not in answer.rules)
    timed(
        "  why an item is missing from it", partial(why_not, recommender, request, answer, missing)
    )


def measure_products(table):
    """Products come in pairs of colours, so that each is in a likely group."""
    ids, rows, variants = table.vocabulary.ids, ItemRows(), VariantFinder()
    entries = {
        item: Entry(f"Vintage teacup and saucer, style {code // 2}, {['red', 'blue'][code % 2]}")
        for code, item in enumerate(ids)
    }
    view = CatalogView().updated(Catalog().updated(entries), table.vocabulary)
    recommender = Recommender(table, view=view)
    gc.freeze()  # As a worker does once it has loaded a catalogue.

    def find(words):
        search_page(rows.of(recommender), words, None, 0, 20)

    def review():
        variants.page(recommender, rows.of(recommender), 0, 20)

    timed(f"{len(ids):,} products: the first search", partial(find, "saucer 123"))
    timed("  a later one", partial(find, "teacup 456"))
    timed("  one that finds all", partial(find, ""))
    timed("  the first review list", review)
    timed("  a later one", review)
    view = view.updated(view.catalog.updated({ids[0]: Entry(hidden=True)}), table.vocabulary)
    recommender = Recommender(table, view=view)
    timed("  a search after a catalogue update", partial(find, "teacup 456"))


if __name__ == "__main__":
    report.heading("Browsing")
    warm_up()
    sys.setswitchinterval(0.001)  # As in a worker.
    baskets = shop(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
    for budget_mb in (20, 104):
        table = RuleTable.from_itemsets(frequent_itemsets(baskets, budget_mb=budget_mb))
        _ = table.vocabulary  # A worker has it from loading.
        measure_rules(table)
        measure_explaining(table)
    measure_products(table)
