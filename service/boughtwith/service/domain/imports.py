"""What is known of an import, and for how long it can be undone."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field
from pydantic_core import to_json

from boughtwith.service.domain import limits

NOTED = "import_noted"
LIVE = 0
"""Stands for the import of an order that came by itself."""

ImportId = Annotated[int, Field(gt=LIVE, lt=2**32)]
"""The epoch second at which it began, or the next free one. So a later import has a higher id."""
Kind = Literal["orders", "catalog"]


class Description(BaseModel):
    kind: Kind
    source: str = Field(max_length=limits.NAME_LENGTH, description="The files' names.")
    entries: int = Field(ge=0, lt=2**53, description="Orders and cancellations, or items.")

    @property
    def size(self) -> str:
        noun = "order" if self.kind == "orders" else "item"
        return f"{self.entries:,} {noun}{'s' * (self.entries != 1)}"


class Import(Description):
    id: ImportId
    state: Literal["incomplete", "done", "undoing", "undone"]
    """`incomplete` and `undoing` are under way, or were interrupted."""
    can_undo: bool


class Note(BaseModel):
    """A step of an import, as the event log holds it."""

    id: ImportId
    step: Literal["begun", "done", "undone"] = "begun"
    description: Description | None = None

    def as_record(self) -> tuple[str, bytes]:
        """All notes share a key, so that they are replayed in their order."""
        return NOTED, to_json({"type": NOTED, "note": self})


class Standing(NamedTuple):
    """What the merge of order rows needs to know of the imports."""

    undone: frozenset[int] = frozenset()
    final_until: int = LIVE
    """Imports up to this id can no longer be undone."""


class Preview(BaseModel):
    new: int = 0
    changed: int = 0
    same: int = 0
    cancelled: int = Field(0, description="Stored orders that it removes.")
    outdated: int = Field(0, description="Orders that stay as a later event left them.")


def final_until(entries: Mapping[int, int], now: float) -> int:
    """The newest of these imports, all of one kind, that is past a limit on undoing."""
    later_entries = 0
    for later, import_id in enumerate(sorted(entries, reverse=True)):
        if (
            later >= limits.UNDO_IMPORTS
            or later_entries > limits.UNDO_ENTRIES
            or now - import_id > limits.UNDO_DAYS * 86_400
        ):
            return import_id
        later_entries += entries[import_id]
    return LIVE
