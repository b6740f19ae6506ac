"""An `Answer` as JSON, written directly: a response model would cost more than the ranking."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from pydantic_core import to_json

from boughtwith.miner._runtime.memo import Memo
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.ranking.answer import Answer, Extra
from boughtwith.service.api.rounding import rounded_lift
from boughtwith.service.recommend.live import Served

_EXACT = b'{%b,"lift":%.4g,"confidence":%.4g,"support":%.4g,"because":%b,"source":"rule"}'
_ROUNDED = b'{%b,"lift":%b,"confidence":null,"support":null,"because":%b,"source":"rule"}'
_EXTRA = b'{%b,"lift":null,"confidence":null,"support":null,"because":%b,"source":"%b"}'
_ANSWER = b'{"recommendations":[%b],"version":%b,"reason":%b}'
_REMEMBERED_PRODUCTS = 50_000
_QUOTED: Memo[object, bytes] = Memo(to_json, 20_000)

Products = Mapping[str, bytes]


def render(served: Served, answer: Answer, exact: bool, products: Products | None = None) -> bytes:
    if products is None:
        products = _live_products(served.recommender.view.catalog)
    if exact:
        lines = [
            _EXACT % (products[it.item], it.lift, it.confidence, it.support, _QUOTED[it.because])
            for it in answer.rules
        ]
    else:
        lines = [
            _ROUNDED % (products[it.item], rounded_lift(it.lift), _QUOTED[it.because])
            for it in answer.rules
        ]
    if answer.pins or answer.history or answer.fallbacks:

        def extra(line: Extra) -> bytes:
            return _EXTRA % (products[line.item], _QUOTED[line.because], line.source.encode())

        lines = [
            *map(extra, answer.pins),
            *lines,
            *map(extra, [*answer.history, *answer.fallbacks]),
        ]
    return _ANSWER % (b",".join(lines), _QUOTED[served.version], _QUOTED[answer.reason])


def with_details(body: bytes, catalog: Catalog, items: Iterable[str]) -> bytes:
    """The answer with the cart's own items. A hidden one looks the same as an unknown one."""
    shown = filter(catalog.is_shown, filter(catalog.mentions, dict.fromkeys(items)))
    return b'%b,"items":%b}' % (body[:-1], to_json(map(catalog.details_of, shown)))


def written_products(catalog: Catalog) -> Products:
    """What an answer says of each product, written when it is first needed."""
    return Memo(lambda item: to_json(catalog.details_of(item))[1:-1], _REMEMBERED_PRODUCTS)


_live_products = lru_cache(1)(written_products)
