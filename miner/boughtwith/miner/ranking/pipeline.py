"""From a request to its `Answer`. The API, explain, `evaluate` and the Python API all come here.

1. Filter: `filters.py` says which ids and which groups of items the request bars.
2. Merchandise: pins take the first places.
3. Find candidates, score, boost and pick them, and order them by lift: one kernel, in `picking.py`.
   A known customer's own items compete there too, and follow the rules if they have none.
4. Fill what is left from the fallback that was asked for.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import get_args

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner._runtime.memo import Memo
from boughtwith.miner._runtime.pausing import Pause, no_pause
from boughtwith.miner.baskets.baskets import item_ids
from boughtwith.miner.catalog.view import FIRST_CATEGORY, STOPPED, CatalogView
from boughtwith.miner.errors import InputError
from boughtwith.miner.measures import lift_of
from boughtwith.miner.ranking.answer import Answer, EmptyReason, Extra, Suggestion
from boughtwith.miner.ranking.boosts import NO_BOOSTS, log_boosts
from boughtwith.miner.ranking.criteria import Criteria, CriteriaMaker
from boughtwith.miner.ranking.filters import GROUP_FILTERS, ID_FILTERS, NEVER_WITH, cart_categories
from boughtwith.miner.ranking.matching import matching_rows
from boughtwith.miner.ranking.picking import NO_ROW, Customer, pick_rules
from boughtwith.miner.ranking.regulars import Regulars
from boughtwith.miner.ranking.request import DEFAULTS, Options, Pick, Request
from boughtwith.miner.ranking.scoring import item_scores
from boughtwith.miner.rule_table.table import RuleTable
from boughtwith.miner.thresholds import Number

_NO_CAP = 2**31
_FIRST_SLICE = 64
_CATEGORY_LEADERS = 20
_REMEMBERED_ROWS = 20_000


def antecedent_ids(table: RuleTable, row: int) -> tuple[str, ...]:
    words, ids = table.words.data, table.totals.ids
    return tuple(sorted([ids[code] for code in words[row + 1 : row + 1 + words[row]]]))


class _Scratch(threading.local):
    """Each thread's own array with an entry for every item. Kernels leave it all zero."""

    def __init__(self, item_count: int) -> None:
        self.array = np.zeros(item_count, np.int64)


class Recommender:
    """Answers carts from one table and one catalogue, highest lift first. Threads may share it.

    `pick` decides which items get into an answer: those with the most evidence and a lift above 1,
    or simply the highest lifts. The thresholds are inclusive and exact. If the baskets look like
    noise, only significant rules are evidence. Picking by lift ignores histories and boosts.
    """

    def __init__(
        self,
        table: RuleTable,
        *,
        pick: Pick = "evidence",
        min_confidence: Number = 0,
        min_lift: Number = 0,
        view: CatalogView | None = None,
        pause: Pause = no_pause,
    ) -> None:
        if pick not in get_args(Pick):
            raise InputError(f"pick must be {' or '.join(get_args(Pick))}, not {pick!r}")
        pause()
        self.table, totals = table, table.totals
        self.view = view or CatalogView.without_catalog(table.vocabulary)
        self.text_ranks = table.vocabulary.text_ranks()
        self.criteria = CriteriaMaker(totals, pick, min_confidence, min_lift)
        self._ids, self._codes = table.vocabulary.ids, table.vocabulary.codes
        self._scratch = _Scratch(len(self._ids))
        self.stopped = self.view.unconfirmed(totals.sales.stopped) if pick == "evidence" else {}
        """The code of each item that is held back because it has stopped selling."""
        self._groups = self.view.groups.copy()
        self._groups[list(self.stopped.values())] = STOPPED
        self._mined_variants = self.view.variants_among(totals.item_counts > 0)
        """The rules know variants only until the first re-mine after these got their parent."""
        self._leaders: dict[int, list[str]] = {}
        self._antecedents = Memo(partial(antecedent_ids, table), _REMEMBERED_ROWS)
        rules = (
            table.words,
            table.slots,
            table.least_counts,
            np.array([totals.item_counts, self.text_ranks, self._groups], np.int32),
        )
        pause()
        self.boosts = log_boosts(self.view, totals.item_counts) if pick == "evidence" else NO_BOOSTS
        self.item_scores = scores = item_scores(table, pause)
        if len(self.boosts):
            scores = scores.copy()
            scores[:, 0] += self.boosts
        self._boosted, self._unboosted = (*rules, scores), (*rules, self.item_scores)
        pause()
        unused = None if self.view.catalog.shunned_by else NEVER_WITH
        self._id_filters = [bars for verdict, bars in ID_FILTERS.items() if verdict != unused]
        self.regulars = Regulars(table, self.view.catalog) if pick == "evidence" else None
        self._usual = self.criteria.for_options(DEFAULTS), self.quotas(DEFAULTS)

    def recommend(
        self,
        items: Iterable[object],
        limit: int = 10,
        exclude: Iterable[object] = (),
        options: Options = DEFAULTS,
    ) -> list[Suggestion]:
        """Up to `limit` items that are not in the cart or excluded. Unknown ids are ignored."""
        return self.answer(Request(item_ids(items), limit, item_ids(exclude), options)).rules

    def answer(self, request: Request) -> Answer:
        view, options, room = self.view, request.options, request.limit
        if room < 0:
            raise InputError(f"limit must be 0 or more, not {room}")
        barred: list[str] = []
        for bars in self._id_filters:
            barred += bars(view, request)
        if options is DEFAULTS:
            criteria, quotas = self._usual
        else:
            criteria, quotas = self.criteria.for_options(options), self.quotas(options)

        pins: list[Extra] = []
        if view.with_pins and (first := next(pinned := self.pinned(request), None)):
            pins = self._take(chain([first], pinned), room, barred, quotas := quotas.copy())
            barred += view.products_of([pin.item for pin in pins])
            room -= len(pins)
        if view.categories and (own_groups := cart_categories(view, request)):
            quotas = quotas.copy()
            quotas[own_groups] = 0

        cart = view.with_products(request.items)
        own: Sequence[Extra] = ()
        if request.history and self.regulars:
            history = self.regulars.coded(request.history)
            barred += view.products_of(self.regulars.one_offs_in(history))
            customer = *history, self.regulars.habits(options), self.boosts
            lines = self._pick(cart, room, barred, criteria, quotas, customer)
            own = tuple(Extra(self._ids[line[0]], "history") for line in lines if line[1] == NO_ROW)
            del lines[len(lines) - len(own) :]
        else:
            lines = self._pick(cart, room, barred, criteria, quotas)
        rules = self.describe(lines)

        fallbacks: list[Extra] = []
        if options.fallback != "none" and (room := room - len(rules) - len(own)):
            picked = [rule.item for rule in rules] + [extra.item for extra in own]
            np.subtract.at(quotas, list(map(view.group_of, picked)), 1)
            barred += picked
            if options.fallback == "category":
                fallbacks = self._by_category(request, room, barred, quotas)
            else:
                fallbacks = self._take(self._popular(quotas), room, barred, quotas)
        reason = None if rules or pins or own or fallbacks else self._why_empty(request)
        return Answer(pins, rules, fallbacks, reason, own)

    def quotas(self, options: Options) -> Int64s:
        """How many items an answer may take from each group. Only categories are capped."""
        quotas = np.full(self.view.group_count, _NO_CAP)
        quotas[FIRST_CATEGORY:] = options.max_per_category or _NO_CAP
        for bars in GROUP_FILTERS.values():
            quotas[bars(self.view, options)] = 0
        return quotas

    def pinned(self, request: Request) -> Iterator[Extra]:
        """The cart's pins, shown or not. A large cart may have far more than an answer takes."""
        pins_for, now = self.view.catalog.pins_for, request.now
        return (Extra(pin, "pin", (item,)) for item in request.items for pin in pins_for(item, now))

    def describe(self, lines: Iterable[list[int]]) -> list[Suggestion]:
        """From lines as `pick_rules` gives them."""
        ids, baskets, because = self._ids, self.table.totals.basket_count, self._antecedents
        new = tuple.__new__  # Suggestion(...) would take twice as long, for each line of an answer.
        return [
            new(
                Suggestion,
                (
                    ids[item],
                    lift_of(both, x, y, baskets),
                    both / x,
                    both / baskets,
                    because[row],
                    both,
                    x,
                    y,
                ),
            )
            for item, row, both, x, y in lines
        ]

    def sold(self, items: Iterable[str]) -> list[str]:
        """Those that are in a mined basket."""
        counts = self.table.totals.item_counts
        return [self._ids[code] for code in self.known(items) if counts[code]]

    def known(self, items: Iterable[str]) -> list[int]:
        """The codes of the ids that have one. By text, so that no sum depends on a cart's order."""
        codes = self._codes
        return [codes[item] for item in sorted(set(items)) if item in codes]

    def matching_rows(self, items: Iterable[str]) -> Int64s:
        table, cart = self.table, np.array(self.known(items), np.int64)
        return matching_rows(
            table.words, table.slots, table.least_counts, cart, self._scratch.array
        )

    def _pick(
        self,
        cart: list[str],
        limit: int,
        barred: list[str],
        criteria: Criteria,
        quotas: Int64s,
        customer: Customer | None = None,
    ) -> list[list[int]]:
        codes, code_of = self.known(cart), self._codes
        cart_size = len(codes)
        codes += [code_of[item] for item in barred if item in code_of]
        if variants := self._mined_variants:
            codes += [code for product in set(barred) for code in variants.get(product, ())]
        lines: list[list[int]] = pick_rules(
            *(self._unboosted if customer else self._boosted),
            criteria,
            quotas,
            self._scratch.array,
            np.fromiter(codes, np.int64, len(codes)),
            cart_size,
            min(limit, len(code_of)),
            customer,
        ).tolist()
        return lines

    def _take(
        self, offered: Iterable[Extra], room: int, barred: list[str], quotas: Int64s
    ) -> list[Extra]:
        """The first that are not barred and whose group has a place. Uses up `quotas`."""
        taken: list[Extra] = []
        skipped, products = set(barred), set(barred)
        for extra in offered:
            if len(taken) == room:
                break
            group = self.view.group_of(extra.item, pinned=extra.source == "pin")
            is_barred = (
                extra.item in skipped or self.view.catalog.product_of(extra.item) in products
            )
            if not is_barred and quotas[group] > 0:
                quotas[group] -= 1
                skipped.add(extra.item)
                taken.append(extra)
        return taken

    def _by_category(
        self, request: Request, room: int, barred: list[str], quotas: Int64s
    ) -> list[Extra]:
        """What would be suggested to a cart of the bestsellers of this cart's categories."""
        view, cart = self.view, sorted(request.items)
        categories = {name: item for item in cart if (name := view.catalog.category_of(item))}
        share = max(1, _CATEGORY_LEADERS // max(1, len(categories)))
        standing_for = {
            leader: item
            for name, item in categories.items()
            for leader in self._leaders_of(view.categories[name])[:share]
        }
        criteria = self.criteria.for_options(request.options._replace(order="evidence"))
        rules = self.describe(self._pick(list(standing_for), room, barred, criteria, quotas))
        return [Extra(rule.item, "category", (standing_for[rule.because[0]],)) for rule in rules]

    def _leaders_of(self, group: int) -> list[str]:
        if group not in self._leaders:
            members = self._by_sales(np.flatnonzero(self.view.groups == group))
            self._leaders[group] = [self._ids[code] for code in members[:_CATEGORY_LEADERS]]
        return self._leaders[group]

    def _popular(self, quotas: Int64s) -> Iterator[Extra]:
        """In growing slices: most requests look at a few items, and a filtered one skips fast."""
        (codes, groups), start = self._bestsellers, 0
        while start < len(codes):
            end = 2 * start + _FIRST_SLICE
            places = np.flatnonzero((quotas > 0).take(groups[start:end]))
            for code in codes[start:end].take(places).data:
                yield Extra(self._ids[code], "popular")
            start = end

    @cached_property
    def _bestsellers(self) -> tuple[Int32s, Int32s]:
        """The codes of the items that have sold, with boosts, and their groups."""
        counts = self.table.totals.item_counts
        codes = self._by_sales(np.flatnonzero(counts))
        if len(self.boosts):
            sales = np.log(counts[codes]) + self.boosts[codes]
            codes = codes[np.argsort(-sales, kind="stable")]
        return codes, self._groups[codes]

    def _by_sales(self, codes: Int64s) -> Int32s:
        """Those that have sold, most first and then by text. One plain sort is far the fastest."""
        counts = self.table.totals.item_counts[codes].astype(np.int64)
        keys = np.sort(-counts << 32 | self.text_ranks[codes])[: np.count_nonzero(counts)]
        return self.table.vocabulary.by_text.take(keys & 0xFFFFFFFF)

    def _why_empty(self, request: Request) -> EmptyReason:
        if not (sold := self.sold(self.view.with_products(request.items))):
            return "unknown_items"
        criteria = self.criteria.for_options(Options(significant=request.options.significant))
        unfiltered = self._pick(sold, 1, sold, criteria, np.full(self.view.group_count, _NO_CAP))
        return "all_filtered_out" if unfiltered else "too_little_evidence"
