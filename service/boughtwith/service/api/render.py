"""An `Answer` as JSON, written directly: a response model would cost more than the ranking."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from pydantic_core import to_json

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.ranking.answer import Answer, Extra
from boughtwith.service.api.rounding import rounded_lift
from boughtwith.service.recommend.live import Served

_EXACT = b'{%b,"lift":%.4g,"confidence":%.4g,"support":%.4g,"because":%b,"source":"rule"}'
_ROUNDED = b'{%b,"lift":%b,"confidence":null,"support":null,"because":%b,"source":"rule"}'
_EXTRA = b'{%b,"lift":null,"confidence":null,"support":null,"because":%b,"source":"%b"}'
_ANSWER = b'{"recommendations":[%b],"version":%b,"reason":%b}'
_REMEMBERED_PRODUCTS = 50_000
_quoted = lru_cache(20_000)(to_json)

Describe = Callable[[str], bytes]


def render(served: Served, answer: Answer, exact: bool, product: Describe | None = None) -> bytes:
    product = product or _live_describer(served.recommender.view.catalog)
    if exact:
        lines = [
            _EXACT
            % (product(rule.item), rule.lift, rule.confidence, rule.support, _quoted(rule.because))
            for rule in answer.rules
        ]
    else:
        lines = [
            _ROUNDED % (product(rule.item), rounded_lift(rule.lift), _quoted(rule.because))
            for rule in answer.rules
        ]
    if answer.pins or answer.history or answer.fallbacks:

        def extra(line: Extra) -> bytes:
            return _EXTRA % (product(line.item), to_json(line.because), line.source.encode())

        lines = [
            *map(extra, answer.pins),
            *lines,
            *map(extra, [*answer.history, *answer.fallbacks]),
        ]
    return _ANSWER % (b",".join(lines), _quoted(served.version), _quoted(answer.reason))


def with_details(body: bytes, catalog: Catalog, items: Iterable[str]) -> bytes:
    """The answer with the cart's own items. A hidden one looks the same as an unknown one."""
    shown = filter(catalog.is_shown, filter(catalog.mentions, dict.fromkeys(items)))
    return b'%b,"items":%b}' % (body[:-1], to_json(map(catalog.details_of, shown)))


def describer(catalog: Catalog) -> Describe:
    """What an answer says of each product, written when it is first needed."""
    return lru_cache(_REMEMBERED_PRODUCTS)(lambda item: to_json(catalog.details_of(item))[1:-1])


_live_describer = lru_cache(1)(describer)
