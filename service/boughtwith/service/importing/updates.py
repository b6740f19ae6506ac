"""Sending updates of items to a running service, by themselves or as an import."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from pydantic_core import to_json

from boughtwith.service.domain import limits
from boughtwith.service.importing.client import CATALOG_PATH, IMPORTS_PATH, Client
from boughtwith.service.importing.recorded import recording
from boughtwith.service.importing.sending import Display, batched, post_all, post_with_retries

Updates = Sequence[Mapping[str, Any]]

_AT_ONCE = 1_000
"""Carts wait while the API or Redis works on one request's JSON, so requests are kept small."""


class ImportedItems(NamedTuple):
    import_id: int | None
    """None for a dry run."""
    new: int
    changed: int
    same: int
    missing: int
    """Items that a full sync unlists."""
    variants: int
    """How many of the ids the updates give a parent."""
    products: int
    """The others, and those parents."""


def import_updates(
    client: Client,
    source: str,
    updates: Updates,
    display: Display,
    *,
    dry_run: bool = False,
    full_sync: bool = False,
    check: Callable[[int, int], object] = lambda matches, sold: None,
) -> ImportedItems:
    """With `full_sync`, whatever the updates leave out becomes unlisted.

    Before anything is sent, `check` gets how many of the ids are in stored orders, themselves or
    by a variant, and how many items those orders have.
    """
    known = client.call("GET", f"{IMPORTS_PATH}/items")
    sold, listed = set(known["sold"]), {update["item"] for update in updates}
    parents = known["parents"] | {it["item"]: it["parent"] for it in updates if "parent" in it}
    check(len(listed & sold.union(map(parents.get, sold))), len(sold))
    variants = {it["item"]: it["parent"] for it in updates if it.get("parent")}
    families = len(variants), len(listed.union(variants.values()) - variants.keys())
    gone = _left_out(sold.union(parents), listed, parents) if full_sync else []
    missing = [{"item": item, "unlisted": True} for item in gone]
    # A parent with no row of its own returns with its variants.
    offered = listed if full_sync else {it["item"] for it in updates if it.get("unlisted") is False}
    returning = known["parents"].keys() & set(map(parents.get, offered)) - listed

    def send(import_id: int | None) -> ImportedItems:
        options = {"import_id": import_id} if import_id else {"dry_run": True}
        new, updated = _send(client, updates, display, **options)
        _send(client, [{"item": item, "unlisted": False} for item in returning], display, **options)
        _, withdrawn = _send(client, missing, display, **options)
        counts = new, updated - new, len(listed) - updated
        return ImportedItems(import_id, *counts, withdrawn, *families)

    if dry_run:
        return send(None)
    with recording(client, display, "catalog", source, len(listed) + len(missing)) as import_id:
        return send(import_id)


def send_updates(client: Client, updates: Updates, display: Display, **options: Any) -> int:
    """Count the items that changed. `options` are the route's."""
    return _send(client, updates, display, **options)[1]


def _send(client: Client, updates: Updates, display: Display, **options: Any) -> tuple[int, int]:
    """Count the new items, and all that changed."""
    entries = map(to_json, updates)
    most = min(_AT_ONCE, limits.CATALOG_UPDATES)
    batches = batched(entries, most, limits.CATALOG_BODY_BYTES, as_array=True)
    post = partial(post_with_retries, client, display, CATALOG_PATH, **options)
    totals = post_all(post, batches, len(updates), "items", display)
    return totals["new"], totals["updated"]


def _left_out(known: set[str], listed: set[str], parents: Mapping[str, str | None]) -> list[str]:
    """A listed variant keeps its parent. A parent that is listed with no variant keeps them all."""
    of_listed = {parents.get(item) for item in listed}
    whole = listed - of_listed
    return sorted(item for item in known - listed - of_listed if parents.get(item) not in whole)
