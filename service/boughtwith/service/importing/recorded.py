"""An import as the service records it: begun, finished, listed and undone."""

from collections.abc import Iterator
from contextlib import contextmanager

from boughtwith.miner.errors import BoughtwithError, InputError
from boughtwith.service.domain import limits
from boughtwith.service.domain.imports import Description, Import, Kind
from boughtwith.service.importing.client import IMPORTS_PATH, NEW_IMPORT_PATH, Client
from boughtwith.service.importing.sending import Display, post_with_retries


@contextmanager
def recording(
    client: Client, display: Display, kind: Kind, source: str, entries: int
) -> Iterator[int]:
    """Gives the new import's id, and marks it done if the block ends well."""
    source = source.encode(errors="replace").decode()[: limits.NAME_LENGTH]
    body = Description(kind=kind, source=source, entries=entries).model_dump_json().encode()
    import_id = post_with_retries(client, display, NEW_IMPORT_PATH, body)["id"]
    try:
        yield import_id
    except (BoughtwithError, KeyboardInterrupt):
        display.tell(f"Import {import_id} is incomplete. Repeat it, or undo it.")
        raise
    post_with_retries(client, display, f"{NEW_IMPORT_PATH}/{import_id}/done", b"")


def list_imports(client: Client) -> list[Import]:
    return list(map(Import.model_validate, client.call("GET", IMPORTS_PATH)))


def undo_import(client: Client, which: str, display: Display) -> Import:
    """`which` is an id, or "last" for the newest import that is not yet undone."""
    if which == "last":
        left = [one for one in list_imports(client) if one.state != "undone"]
        if not left:
            raise InputError("There is no import to undo.")
        which = str(left[0].id)
    elif not (which.isascii() and which.isdigit()):
        raise InputError(f"{which!r} is not 'last' or an id that `boughtwith imports` lists.")
    try:
        answer = post_with_retries(client, display, f"{IMPORTS_PATH}/{which}/undo", b"")
    except KeyboardInterrupt:
        display.tell(f"To be sure that import {which} is undone, undo it again by that id.")
        raise
    return Import.model_validate(answer)
