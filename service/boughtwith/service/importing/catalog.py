"""Sending a catalogue file to a running service."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.products.reader import read_catalog
from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import UPDATE, describe_update
from boughtwith.service.importing.client import Client
from boughtwith.service.importing.sending import Display
from boughtwith.service.importing.updates import ImportedItems, import_updates

_FEW, _HARDLY_ANY = 0.5, 0.1
"""Shares of the ids that could match. Below the second, a full sync would empty the shop."""


def import_catalog(
    client: Client,
    file: Path,
    options: FileOptions,
    display: Display,
    *,
    dry_run: bool = False,
    full_sync: bool = False,
    currency: str | None = None,
) -> ImportedItems:
    """Check the whole file, then send it. `currency` is for the items that it gives none."""
    with display.spinner("Reading"):
        read = read_catalog(file, options, ids_suffice=full_sync, today=datetime.now(UTC).date())
    display.tell(read.report)
    if len(read.updates) > limits.CATALOG_ITEMS:
        raise InputError(f"The catalogue may have {limits.CATALOG_ITEMS:,} items.")
    updates = []
    for place, update in zip(read.places, read.updates, strict=True):
        try:
            listed = {"unlisted": False} if full_sync else {}
            if currency and not update.get("currency"):
                update["currency"] = currency
            updates.append(UPDATE.validate_python(listed | update))
        except ValidationError as error:
            cause = describe_update(error)
            raise InputError(f"{file}: {place}: {cause}. Nothing was sent.") from None

    def check(matching: int, sold: int) -> None:
        matches = f"{matching:,} of {len(updates):,} ids match sold items ({sold:,} sold)"
        advice = (
            f"The file's ids are such as {updates[0]['item']!r}; if the orders have another kind, "
            "name that column with `item_column`."
        )
        possible = min(len(updates), sold)
        if full_sync and matching < _HARDLY_ANY * possible:
            raise InputError(
                f"Only {matches}, so a full sync would stop showing the rest. {advice} "
                "Nothing was sent."
            )
        if matching < _FEW * possible:
            display.tell(f"Warning: only {matches}. {advice}")
        else:
            display.tell(f"{matches}." if sold else "There are no orders yet to match ids with.")

    return import_updates(
        client, file.name, updates, display, dry_run=dry_run, full_sync=full_sync, check=check
    )
