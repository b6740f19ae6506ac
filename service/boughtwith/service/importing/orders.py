"""Importing order files: read and check them all, then send cancellations, orders and names."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from pydantic_core import to_json

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import DOUBTS
from boughtwith.miner.errors import BoughtwithError, InputError
from boughtwith.miner.files.large.external_sort import OrdersOnDisk, sort_on_disk
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.report import counted
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import ForbiddenError, UnavailableError
from boughtwith.service.domain.imports import Preview
from boughtwith.service.importing import checkouts
from boughtwith.service.importing.client import (
    EVENTS_PATH,
    IMPORTS_PATH,
    NEW_IMPORT_PATH,
    STATUS_PATH,
    Client,
)
from boughtwith.service.importing.editions import match_files
from boughtwith.service.importing.held_back import held_among
from boughtwith.service.importing.outside_window import window_notes
from boughtwith.service.importing.recorded import recording
from boughtwith.service.importing.sending import (
    Display,
    batched,
    post_all,
    post_with_retries,
    with_retries,
)
from boughtwith.service.importing.updates import send_updates
from boughtwith.service.settings import load_settings, variable


class Imported(NamedTuple):
    import_id: int
    orders: int
    cancellations: int
    dates: checkouts.DateRange | None
    notes: list[str]
    held_back: list[dict[str, Any]]
    customers: int
    """How many the files name."""
    keeps_customers: bool | None
    """Whether the service does, or None if it would not tell."""


class Previewed(NamedTuple):
    orders: Preview
    names: int
    """How many items would gain one."""
    notes: list[str]


class _Checked(NamedTuple):
    orders: OrdersOnDisk
    sending: checkouts.Sending
    events: int
    notes: list[str]
    keeps_customers: bool | None


def import_orders(
    client: Client, files: Sequence[Path], options: FileOptions, display: Display
) -> Imported:
    post = partial(post_with_retries, client, display, EVENTS_PATH)
    source = ", ".join(path.name for path in files)
    with (
        _checked(client, files, options, display) as (orders, sending, events, notes, keeps),
        recording(client, display, "orders", source, events) as import_id,
    ):
        lines = checkouts.event_lines(orders, sending._replace(import_id=import_id))
        post_all(post, checkouts.batches(lines), events, "orders", display)
        try:
            _describe_items(client, orders, import_id, display)
        except ForbiddenError:
            notes.append(
                "The items' names and suspicions were not sent: they need the admin token."
            )
        customers = orders.count_customers()
    held, cancelled = _held_back(client, orders.held_back()), events - len(orders)
    return Imported(import_id, len(orders), cancelled, sending.span, notes, held, customers, keeps)


def preview_orders(
    client: Client, files: Sequence[Path], options: FileOptions, display: Display
) -> Previewed:
    """What `import_orders` would do. Nothing is stored."""
    client.call("GET", IMPORTS_PATH)  # The wrong token should fail before a long read.
    post = partial(post_with_retries, client, display, f"{IMPORTS_PATH}/preview")
    with _checked(client, files, options, display) as (orders, sending, events, notes, _):
        lines = checkouts.event_lines(orders, sending._replace(customers=False))
        batches = checkouts.batches(lines, limits.PREVIEW_ORDERS)
        counts = post_all(post, batches, events, "orders to compare", display)
    names = send_updates(client, _names(orders), display, overwrite=False, dry_run=True)
    return Previewed(Preview(**counts), names, notes)


@contextmanager
def _checked(
    client: Client, files: Sequence[Path], options: FileOptions, display: Display
) -> Iterator[_Checked]:
    client.call("GET", "/healthz")  # An absent service should fail before a long read.
    options = replace(options, find_suspects=True)
    with ExitStack() as stack:
        with display.progress("Reading lines") as advance:
            orders = stack.enter_context(sort_on_disk(files, options, advance))
        display.tell(orders.report)
        if orders.platform_skus:
            _require_skus(client)
        saved = checkouts.saved_at(files)
        with display.spinner("Checking"):
            status = _status_if_given(client)
            keeps_customers = status.get("customers", {}).get("enabled")
            sends_ids = keeps_customers is not False
            span = checkouts.check_limits(orders, saved, customers=sends_ids)
            notes = list(window_notes(orders, saved, status))
        conceal = partial(_concealed, client, display) if orders.ids_name_customers else None
        events, matched = len(orders) + len(checkouts.cancelled(orders)), None
        if orders.without_ids and options.reused_ids != "split":
            with display.spinner("Comparing with earlier imports"):
                matched = match_files(orders, _made_up_orders(client, display), options.reused_ids)
            events += len(matched.dropped)
            if matched.known:
                again = counted(matched.known, "order")
                notes.append(f"Recognised {again} from an earlier file, to count only once.")
        sending = checkouts.Sending(saved, span, sends_ids, conceal=conceal, matched=matched)
        yield _Checked(orders, sending, events, notes, keeps_customers)


def _made_up_orders(client: Client, display: Display) -> pl.DataFrame:
    path = f"{NEW_IMPORT_PATH}/made-up"
    try:
        return pl.read_ipc_stream(
            with_retries(display, lambda: b"".join(client.download(path, {})))
        )
    except ForbiddenError as error:
        raise InputError(
            "A file without order ids is compared with the earlier ones, so nothing was sent. "
            f'{error} Or if all its orders are new, pass `reused_ids="split"`'
        ) from None


def _concealed(client: Client, display: Display, ids: pl.Series) -> pl.Series:
    """Only the service has the secret."""
    post = partial(post_with_retries, client, display, f"{IMPORTS_PATH}/order-ids")
    parts = batched(map(to_json, ids), limits.PREVIEW_ORDERS, limits.BODY_BYTES // 2, as_array=True)
    found = [one for part in parts for one in post(b'{"ids":%b}' % part.body)["ids"]]
    return pl.Series(found, dtype=pl.String)


def _describe_items(client: Client, orders: OrdersOnDisk, import_id: int, display: Display) -> None:
    fill = partial(send_updates, client, display=display, overwrite=False, import_id=import_id)
    if named := fill(_names(orders)):
        display.tell(f"Named {counted(named, 'item')} from their descriptions.")
    fill([{"item": item, "suspected": why} for item, why in orders.suspects.items()])


def _names(orders: OrdersOnDisk) -> list[dict[str, str]]:
    names = orders.names.items()
    return [{"item": item, "name": name[: limits.NAME_LENGTH]} for item, name in names]


def _held_back(client: Client, guessed: Catalog) -> list[dict[str, Any]]:
    items = sorted(guessed.doubted)
    try:
        return held_among(client, items)
    except BoughtwithError:  # orders can be sent without the admin token
        return [
            {"item": item, "name": None, "detail": DOUBTS[guessed.doubted[item]]} for item in items
        ]


def _status_if_given(client: Client) -> dict[str, Any]:
    try:
        return dict(client.call("GET", STATUS_PATH))
    except BoughtwithError:  # orders can be sent without the admin token, and while Redis is away
        return {}


def _require_skus(client: Client) -> None:
    """Refuse an export whose items the service would know by other ids from webhooks."""
    try:
        item_id = client.call("GET", STATUS_PATH)["item_id"]
    except UnavailableError:
        raise
    except BoughtwithError:  # the token may be good only for sending events
        item_id = load_settings().item_id
    if item_id != "sku":
        raise InputError(
            f"The export's items are SKUs, but {variable('item_id')} is {item_id!r}, so each item "
            f"would get two ids. Run the service with {variable('item_id')}=sku or, if the file "
            f"has {item_id} ids, name them with `item_column`. Nothing was sent."
        )
