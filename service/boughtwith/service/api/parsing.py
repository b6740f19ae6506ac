"""Carts from the bytes of a body or a query."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeVar, get_origin
from urllib.parse import parse_qsl

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from boughtwith.service.api.schemas.carts import Cart, CartQuery
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import InvalidInputError, OverLimitError
from boughtwith.service.domain.faults import describe, first_fault

_FEW_FIELDS = 100
_IS_LIST = {
    field.alias or name: get_origin(field.annotation) is list
    for name, field in CartQuery.model_fields.items()
}
_TRACKERS = re.compile(r"_|[a-z]tm_|[a-z]+cl[a-z]*id$|(site|customid|term|callback)$")
"""Tracking parameters that are common, or that resemble an option."""
_SPELL_CHECKED = 8
"""Unknown names in one query. Each check costs as much as an answer."""
_LONGEST_NAME = 30
_RESEMBLANCE = 0.72

AnyCart = TypeVar("AnyCart", bound=Cart)


def parse_cart(model: type[AnyCart], body: bytes) -> AnyCart:
    """Pydantic makes an error of each unknown field, which is slow, so it is shown only one."""
    if body.count(b":") > _FEW_FIELDS:
        body = _with_one_unknown_field(model, body)
    return model.model_validate_json(body)


def _with_one_unknown_field(model: type[Cart], body: bytes) -> bytes:
    try:
        fields = from_json(body, cache_strings=False)
    except ValueError:
        return body
    if not isinstance(fields, dict) or len(fields) <= _FEW_FIELDS:
        return body
    known = model.model_fields
    unknown = next(name for name in fields if name not in known)
    return to_json({name: fields[name] for name in (unknown, *known) if name in fields})


def parse_batch(body: bytes) -> list[Cart]:
    try:
        batch = from_json(body)
    except ValueError as error:
        raise InvalidInputError(f"Invalid JSON: {error}") from None
    if not (isinstance(batch, dict) and len(batch) == 1 and isinstance(batch.get("carts"), list)):
        raise InvalidInputError('The body should be {"carts": [...]}, with no other field.')
    if len(batch["carts"]) > limits.BATCH_CARTS:
        raise OverLimitError(f"A batch may have {limits.BATCH_CARTS:,} carts.")
    carts = []
    for at, cart in enumerate(batch["carts"]):
        try:
            carts.append(parse_cart(Cart, to_json(cart)))
        except ValidationError as error:
            fault = first_fault(error)
            fault["loc"] = "carts", at, *fault["loc"]
            raise InvalidInputError(describe(fault)) from None
    if sum(cart.limit for cart in carts) > (most := limits.BATCH_SUGGESTIONS):
        raise OverLimitError(f"The limits of a batch's carts may add up to {most:,}.")
    return carts


def parse_query(query: bytes) -> Cart:
    """Nobody can list what trackers and caches add, so only what resembles an option is refused."""
    fields: dict[str, Any] = {}
    checks_left = _SPELL_CHECKED
    for name, value in parse_qsl(query.decode("latin-1"), keep_blank_values=True):
        if _IS_LIST.get(name):
            fields.setdefault(name, []).append(value)
        elif name in _IS_LIST:
            fields[name] = value
        elif checks_left and not _TRACKERS.match(name := name[:_LONGEST_NAME]):
            checks_left -= 1
            if meant := _option_like(name):
                raise InvalidInputError(f"{name}: there is no such option. Did you mean {meant}?")
    return CartQuery.model_validate(fields)


@lru_cache(1_000)
def _option_like(name: str) -> str | None:
    name = name.lower()
    close = get_close_matches(name, _IS_LIST, 1, _RESEMBLANCE)
    return next(iter(close or filter(name.startswith, _IS_LIST)), None)
