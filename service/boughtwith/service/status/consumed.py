"""Notes what became of the events in a consumer's batch."""

from collections.abc import Sequence
from contextlib import suppress

from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.domain.progress import DeadLetter
from boughtwith.service.event_log.interface import Record
from boughtwith.service.store.connection import Store
from boughtwith.service.store.health.outcomes import RECENT_EVENTS, Run, add_outcomes


def note_batch(store: Store, records: Sequence[Record], letters: Sequence[DeadLetter]) -> None:
    with suppress(UnavailableError):  # The batch is stored, which is what matters.
        add_outcomes(store, "consumer", runs_of(records, letters))


def note_unmappable(store: Store, records: Sequence[Record], letters: Sequence[DeadLetter]) -> None:
    """Only a mapper's dead letters are noted, since the consumer goes on to note the rest."""
    if letters:
        with suppress(UnavailableError):
            add_outcomes(store, "consumer", [run for run in runs_of(records, letters) if run.cause])


def runs_of(records: Sequence[Record], letters: Sequence[DeadLetter]) -> list[Run]:
    """Give the outcomes of the newest records, in the log's order."""
    letters = [letter for letter in letters if letter.reason != "missed"]
    by_offset = {letter.offset: letter for letter in letters}
    newest = [by_offset.get(record.offset) for record in records[-RECENT_EVENTS:]]
    # A checkout that fails once its cart is known has no offset, so it takes the place of one of
    # the batch's accepted events. The rest came from earlier batches, or further back in this one.
    unplaced = [letter for letter in letters if letter.offset is None]
    accepted = [place for place, letter in enumerate(newest) if letter is None]
    for place in reversed(accepted):
        newest[place] = unplaced.pop() if unplaced else None
    return [
        Run("rejected", 1, f"{letter.reason} ({letter.detail})") if letter else Run("accepted", 1)
        for letter in [*unplaced[-RECENT_EVENTS:], *newest]
    ]
