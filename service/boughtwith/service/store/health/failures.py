"""Each role's latest permanent error, so that any API can report it."""

from contextlib import suppress
from typing import Literal, get_args

from boughtwith.service.domain.errors import PermanentError, UnavailableError
from boughtwith.service.store.connection import Store

Role = Literal["api", "mapper", "consumer", "miner"]


def note_failure(store: Store, role: Role, error: PermanentError, seconds: float) -> None:
    """It shows for this long. A Redis that refuses the note is in the role's log already."""
    with suppress(UnavailableError):
        store.call_when_full(
            "SET", store.keys.failure(role), str(error), "PX", round(seconds * 1000)
        )


def read_failures(store: Store) -> dict[Role, str]:
    stored = {role: store.call("GET", store.keys.failure(role)) for role in get_args(Role)}
    return {role: cause.decode() for role, cause in stored.items() if cause}
