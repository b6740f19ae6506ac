"""A recorded change: who made it, what it did to each field, and how that is taken back.

Values are in their stored form, where None is a blank and a list is JSON text.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json

from boughtwith.service.domain import limits

Kind = Literal["controls", "details", "import", "remine", "rollback", "undo"]
Fields = dict[str, Any]

_DETAILS = frozenset(
    {"name", "category", "available", "unlisted", "suspected"}
    | {"price", "currency", "image", "url", "margin"}
)
"""What feeds and webhooks keep up to date."""
_LISTS = {"pins": limits.PINS, "never_with": limits.NEVER_WITH}
"""The fields whose elements are undone one by one, and how many each may hold."""
_WHOLE = ""


class Change(BaseModel):
    id: int = Field(default=0, description="A later change has a higher id.")
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    who: str = Field(description="A merchandiser's name, or `admin`, `ingest` or `webhook`.")
    kind: Kind = Field(description="`details` changed only names, stock, prices and the like.")
    summary: str | None = Field(default=None, description="In words, unless its edits say it all.")
    items: int = Field(default=0, description="How many it changed. 0 for an import.")
    import_id: int | None = None
    undoes: int | None = None
    undone_by: int | None = None


class Step(NamedTuple):
    """What was asked of one field."""

    before: Any
    asked: Any
    fills: bool = False
    """It only fills a blank."""

    @property
    def after(self) -> Any:
        return self.before if self.fills and self.before is not None else self.asked


Steps = dict[str, Step]


def kind_of(steps: Iterable[Steps]) -> Kind:
    return "details" if all(some.keys() <= _DETAILS for some in steps) else "controls"


def effective(steps: Steps) -> Steps:
    return {field: step for field, step in steps.items() if step.before != step.after}


def mentioned(steps: Iterable[Steps]) -> set[str]:
    """The ids of other items in their values."""
    found: set[str] = set()
    for some in steps:
        for field, step in some.items():
            for value in filter(None, (step.before, step.after)):
                found.update(_elements(value) if field in _LISTS else [value] * (field == "parent"))
    return found


def applied(entry: Fields, steps: Steps) -> Fields:
    fields = entry | {field: step.after for field, step in steps.items()}
    return {field: value for field, value in fields.items() if value is not None}


def overlap(field: str, one: Step, other: Step) -> bool:
    """Whether both changed the same thing: the field, one element of a list, or its order."""
    return bool(_touched(field, one) & _touched(field, other))


def reversal(field: str, step: Step, current: Any) -> Step | None:
    """What takes the step back from the current value. None if that has been changed since."""
    if current == step.after:
        return Step(current, step.before)
    if field not in _LISTS:
        return None
    before, after, now = map(_elements, (step.before, step.after, current))
    touched = _touched(field, step)
    if any(now.get(name) != after.get(name) for name in touched):
        return None
    order = [name for name in now if name in before or name not in touched]
    if _WHOLE in touched:
        if _shared(now, after) != _shared(after, now):
            return None
        moved = iter(_shared(before, _shared(after, now)))
        order = [next(moved) if name in after else name for name in order]
    place = 0
    for name in before:  # What was removed returns behind the element that it followed.
        if name not in after:
            order.insert(place, name)
        if name in order:
            place = order.index(name) + 1
    elements = [one for name in order for one in (before if name in touched else now)[name]]
    if len(elements) > _LISTS[field]:
        return None
    return Step(current, to_json(elements).decode() if elements else None)


def without_import(entry: Fields, steps: Steps, later: Sequence[Steps]) -> Steps:
    """What takes an import back, leaving each field that anything else has changed since.

    The `later` imports' steps, oldest first, are rewritten as if it had never been made.
    """
    back = {}
    for field, step in effective(steps).items():
        old, new = step.after, step.before
        for following in (some for some in later if field in some):
            if following[field].before != old:
                new = old
                break
            old, following[field] = following[field].after, following[field]._replace(before=new)
            new = following[field].after
        if old != new and (found := reversal(field, Step(new, old), entry.get(field))):
            back[field] = found
    return back


def _touched(field: str, step: Step) -> set[str]:
    if field not in _LISTS:
        return {_WHOLE} if step.before != step.after else set()
    before, after = _elements(step.before), _elements(step.after)
    names = {name for name in before | after if before.get(name) != after.get(name)}
    return names if _shared(before, after) == _shared(after, before) else names | {_WHOLE}


def _elements(stored: str | None) -> dict[str, list[Any]]:
    """By id, in order. An element is an id, or a pin, of which an id may have one a season."""
    elements: dict[str, list[Any]] = {}
    for one in from_json(stored or "[]"):
        elements.setdefault(one if isinstance(one, str) else one[0], []).append(one)
    return elements


def _shared(names: Iterable[str], others: Iterable[str]) -> list[str]:
    wanted = set(others)
    return [name for name in names if name in wanted]
