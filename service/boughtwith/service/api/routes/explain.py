"""Why a cart gets its answer, and why another item is not in it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from boughtwith.miner.ranking import Suggestion
from boughtwith.miner.ranking.explain import (
    NO_RULES_YET,
    UNKNOWN,
    VERDICTS,
    WhyNot,
    matching_rules,
    why_not,
)
from boughtwith.miner.ranking.history import History
from boughtwith.service.api.bodies import json_body, read_body
from boughtwith.service.api.context import Shared, Who, require_merchandiser
from boughtwith.service.api.customers import history_of, named_customer
from boughtwith.service.api.describing import problems
from boughtwith.service.api.parsing import parse_cart
from boughtwith.service.api.products import described_state
from boughtwith.service.api.render import render, with_details
from boughtwith.service.api.schemas.browsing import State
from boughtwith.service.api.schemas.carts import Answer, Cart
from boughtwith.service.domain import limits
from boughtwith.service.domain.fields import Id
from boughtwith.service.recommend.live import Served

router = APIRouter(tags=["operators"], dependencies=[Depends(require_merchandiser)])


class Question(Cart):
    why_not: Id | None = Field(None, description="An item to ask about. Only its rules are listed.")
    max_rules: Annotated[int, Field(ge=0, le=limits.EXPLAINED_RULES)] = limits.EXPLAINED_RULES


class Rule(TypedDict):
    antecedent: tuple[str, ...]
    item: str
    name: str | None
    count: Annotated[int, Field(description="Baskets with both the antecedent and the item.")]
    antecedent_count: int
    item_count: int
    lift: float
    confidence: float
    support: float


class Lead(BaseModel):
    signal: str
    text: str = Field(description="What they have, in plain words.")
    items: list[str] = Field(description="The picked items for which this counts most.")


class Verdict(BaseModel):
    item: str = Field(description="The item asked about or, for a variant, its product.")
    cause: Literal[tuple(verdict.cause for verdict in VERDICTS)]  # type: ignore[valid-type]
    detail: str
    place: int | None = Field(description="If it is outranked, the shortest list that holds it.")
    leads: list[Lead] = Field(description="And what the picked items have more of.")
    state: State | None = Field(description="If the item's own state is the cause.")


class Explanation(BaseModel):
    answer: Answer
    baskets: int
    unknown_items: list[str]
    matching_rules: int
    rules: list[Rule] = Field(description="Highest lift first, before any threshold or filter.")
    why_not: Verdict | None
    names: dict[str, str] = Field(
        description="Of every item asked about or mentioned that has one.",
    )
    pin_owners: dict[str, str] = Field(
        description="For each pinned suggestion, whose pin it is: a cart item or its parent.",
    )


@router.post(
    "/v1/admin/explain",
    response_model=Explanation,
    responses=problems(401, 403, 413, 422, 503),
    openapi_extra=json_body(Question),
)
async def explain_cart(request: Request, context: Shared, who: Who) -> Response:
    """A cart's answer, every matching rule with its counts, and why an item is missing."""
    body = await read_body(request.receive, limits.CART_BODY_BYTES, limits.CART_BRACKETS)
    question = parse_cart(Question, body)
    customer = named_customer(question, context, trusted=who.may_name_customers)
    history = await history_of(customer, context, request.app.state.traffic) if customer else ()
    written = await run_in_threadpool(lambda: explain(context.rules.caught_up(), question, history))
    return Response(written, media_type="application/json")


def explain(served: Served, question: Question, history: History = ()) -> bytes:
    """An `Explanation` as JSON. A model for each rule would cost more than finding them."""
    recommender, request = served.recommender, question.as_request()._replace(history=history)
    view, catalog, answer = recommender.view, recommender.view.catalog, served.answer(request)
    product = question.why_not and catalog.product_of(question.why_not)
    items = view.with_products(request.items)
    total, rules = matching_rules(recommender, items, question.max_rules, product)
    verdict = None
    if question.why_not:
        found = why_not(recommender, request, answer, question.why_not)
        if found.cause == UNKNOWN.cause and not served.info:
            found = WhyNot(*NO_RULES_YET)
        verdict = found._asdict() | {
            "item": product,
            "leads": [lead._asdict() for lead in found.leads],
            "state": found.state and described_state(recommender, found.state),
        }
    pin_owners = {
        pin.item: catalog.pin_owners(pin.because[0], request.now)[pin.item] for pin in answer.pins
    }
    mentioned = {*request.items, *request.exclude, *pin_owners.values()}
    mentioned.update(filter(None, [question.why_not, product]))
    for line in [*answer.lines, *rules]:
        mentioned.update([line.item], line.because)
    rest = {
        "baskets": recommender.table.totals.basket_count,
        "unknown_items": [
            i for i in request.items if not recommender.sold(view.with_products([i]))
        ],
        "matching_rules": total,
        "rules": (_as_rule(rule, catalog.name_of(rule.item)) for rule in rules),
        "why_not": verdict,
        "names": {item: name for item in sorted(mentioned) if (name := catalog.name_of(item))},
        "pin_owners": pin_owners,
    }
    written = render(served, answer, exact=True)
    if question.details:
        written = with_details(written, catalog, request.items)
    return b'{"answer":%b,%b' % (written, to_json(rest)[1:])


def _as_rule(rule: Suggestion, name: str | None) -> Rule:
    return {
        "antecedent": rule.because,
        "item": rule.item,
        "name": name,
        "count": rule.together_count,
        "antecedent_count": rule.antecedent_count,
        "item_count": rule.item_count,
        "lift": rule.lift,
        "confidence": rule.confidence,
        "support": rule.support,
    }
