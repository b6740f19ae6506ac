"""Hit rate at 10 against the standard recommenders: python -m tests.bench.quality FILE…

Every method gets the same trials, and learns again before each of `evaluate`'s periods. EASE and
item-kNN choose their settings on the newest fifth of the baskets before the first period.
"""

import sys
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy import linalg, sparse

from boughtwith.miner import frequent_itemsets
from boughtwith.miner.baskets.recode import LEFT_OUT, recode
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.evaluation import tune
from boughtwith.miner.evaluation.backtest import (
    PERIODS,
    default_recommender,
    draw_trials,
    shown_codes,
)
from boughtwith.miner.evaluation.measures import STANDARD_ERRORS
from boughtwith.miner.evaluation.methods import LIMIT, bestsellers, highest_confidence, served
from boughtwith.miner.evaluation.periods import first_held_out, held_out, periods
from boughtwith.miner.evaluation.trials import Trials
from boughtwith.miner.files import read_orders
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.ranking import Recommender, RuleTable
from boughtwith.miner.rule_table.vocabulary import Vocabulary
from boughtwith.miner.rule_table.weights import times_or_positions
from boughtwith.service.cli.evaluate import seconds_of
from tests.shared_data import FOLDER

EASE_ITEMS = 5000
"""EASE inverts a dense matrix, so it gets the commonest items only."""
EASE_GRID = [{"penalty": penalty} for penalty in (30, 100, 300, 1000, 3000, 10_000)]
KNN_GRID = [
    {"asymmetry": asymmetry, "shrinkage": shrinkage, "neighbours": neighbours}
    for asymmetry, shrinkage, neighbours in product(
        (0, 0.15, 0.3, 0.5, 0.65), (0, 30, 300), (5, 10, 30, 100, 1000)
    )
]
VALIDATION_TRIALS = 8000


def pair_counts(baskets):
    ones = np.ones(len(baskets.items), np.float32)
    shape = len(baskets), len(baskets.ids)
    matrix = sparse.csr_array((ones, baskets.items, baskets.offsets), shape)
    return (matrix.T @ matrix).tocsr()


def top(items, scores):
    if len(items) > LIMIT:
        return items[np.argpartition(-scores, LIMIT)[:LIMIT]].tolist()
    return items.tolist()


def ease(counts, penalty):
    """Steck (2019), "Embarrassingly shallow autoencoders for sparse data"."""
    kept = np.argsort(-counts.diagonal(), kind="stable")[:EASE_ITEMS]
    gram = counts[kept][:, kept].toarray()
    gram[np.diag_indices_from(gram)] += penalty
    inverse = linalg.inv(gram, overwrite_a=True, assume_a="pos")
    weights = np.ascontiguousarray(inverse / -inverse.diagonal())
    places = {item: place for place, item in enumerate(kept.tolist())}

    def answer(cart):
        known = [places[item] for item in cart if item in places]
        if not known:
            return kept[:LIMIT].tolist()
        scores = weights[known].sum(axis=0)
        scores[known] = -np.inf
        return top(kept, scores)

    return answer


def item_knn(counts, asymmetry, shrinkage, neighbours):
    """Asymmetric cosine (Aiolli, 2013) with shrinkage, and each item's nearest neighbours."""
    totals, rows = counts.diagonal(), []
    for item, total in enumerate(totals):
        span = slice(*counts.indptr[item : item + 2])
        others = counts.indices[span]
        norms = total ** (1 - asymmetry) * totals[others] ** asymmetry + shrinkage
        similarities = counts.data[span] / norms * (others != item)
        nearest = np.argsort(-similarities)[:neighbours]
        rows.append((others[nearest], similarities[nearest]))

    def answer(cart):
        others, similarities = zip(*(rows[item] for item in cart), strict=True)
        scores = np.bincount(np.concatenate(others), np.concatenate(similarities), len(rows))
        scores[cart] = 0
        candidates = np.flatnonzero(scores > 0)
        return top(candidates, scores[candidates])

    return answer


def hits(method, trials):
    return (trials.places(map(method, trials.carts())) > 0) * 1.0


def tuned(model, grid, baskets):
    earlier = baskets.take(np.arange(first_held_out(len(baskets))))
    counts, trials = pair_counts(earlier), Trials.draw(held_out(baskets), VALIDATION_TRIALS)
    best = max(grid, key=lambda settings: hits(model(counts, **settings), trials).mean())
    print(f"  {model.__name__}: {best}", file=sys.stderr)
    return partial(model, **best)


def measure(path):
    """The file's column of the table, and our hit rate over the better baseline's."""
    orders = read_orders(path, FileOptions(find_suspects=True))
    baskets, times = orders.baskets, times_or_positions(seconds_of(orders), len(orders))
    view = CatalogView().updated(orders.held_back(), Vocabulary().updated(baskets.ids))
    trials, first = draw_trials(baskets, view), first_held_out(len(baskets))
    oldest = baskets.take(np.arange(first))
    tuning = tune(oldest, times[:first])
    print(f"{path.name}: {len(trials):,} trials, {tuning}", file=sys.stderr)
    rivals = {"EASE": tuned(ease, EASE_GRID, oldest), "item-kNN": tuned(item_knn, KNN_GRID, oldest)}
    by_period, is_shown = defaultdict(list), shown_codes(view) != LEFT_OUT
    for period in periods(baskets, times, trials, PERIODS):
        # The rivals are not made to waste places on what is never shown.
        counts = pair_counts(recode(period.earlier, shown_codes(view))[0])
        textbook = RuleTable.from_itemsets(frequent_itemsets(period.earlier))
        methods = {
            "boughtwith": served(default_recommender(period, tuning, view)),
            **{name: rival(counts) for name, rival in rivals.items()},
            "highest confidence": highest_confidence(textbook, is_shown),
            "bestsellers": bestsellers(period.earlier, is_shown),
            "`PICK=lift`": served(Recommender(textbook, pick="lift", view=view)),
        }
        for name, method in methods.items():
            by_period[name].append(hits(method, period.trials))
    outcomes = {name: np.concatenate(parts) for name, parts in by_period.items()}
    column = {}
    for name, outcome in outcomes.items():
        mean, error = trials.mean_and_error(outcome)
        column[name] = f"{mean:.3f} ± {STANDARD_ERRORS * error:.3f}"
    ours, rival = outcomes["boughtwith"], max(outcomes["EASE"], outcomes["item-kNN"], key=np.mean)
    ratio = ours.mean() / rival.mean()
    reach = STANDARD_ERRORS * trials.mean_and_error(ours - ratio * rival)[1] / rival.mean()
    column["boughtwith ÷ the better of EASE and item-kNN"] = f"{ratio:.3f} ± {reach:.3f}"
    return column, ratio


def main(paths):
    columns, ratios = zip(*map(measure, paths), strict=True)
    print("| Method |", " | ".join(path.name.partition(".")[0] for path in paths), "|")
    print("|---" * (len(paths) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    shops = ["online_retail.csv.gz", "groceries.csv.gz", "retail.dat.gz"]
    if files := list(map(Path, sys.argv[1:])) or [
        FOLDER / n for n in shops if (FOLDER / n).exists()
    ]:
        main(files)
    else:
        print("Quality needs order files: python -m tests.bench.quality FILE…")
