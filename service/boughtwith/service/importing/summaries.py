"""What an import did or would do, in sentences for the terminal and the console."""

from collections.abc import Iterator

from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.report import counted
from boughtwith.service.importing.orders import Imported, Previewed
from boughtwith.service.importing.updates import ImportedItems
from boughtwith.service.settings import variable


def of_preview(previewed: Previewed) -> Iterator[str]:
    orders, names, notes = previewed
    yield f"Orders: {orders.new:,} new, {orders.changed:,} changed, {orders.same:,} the same."
    if orders.cancelled:
        yield f"It would cancel {counted(orders.cancelled, 'stored order')}."
    if orders.outdated:
        yield (
            f"It would leave {counted(orders.outdated, 'order')} alone, which may have been "
            "edited, cancelled or restored since the export."
        )
    if names:
        yield f"It would name {counted(names, 'item')}."
    yield from notes


def of_orders(imported: Imported, options: FileOptions) -> Iterator[str]:
    dates = imported.dates
    span = f", from {dates.first:%Y-%m-%d} to {dates.last:%Y-%m-%d}" if dates else ""
    what = f"{counted(imported.orders, 'order')}{span}"
    if imported.cancellations:
        what += f", and {counted(imported.cancellations, 'cancellation')}"
    yield f"Sent {what}."
    if imported.customers:
        yield _about_customers(counted(imported.customers, "customer"), imported.keeps_customers)
    elif imported.keeps_customers and options.customer_column is None:
        yield "No order names a customer. If a column has their ids, give `customer_column`."
    yield from imported.notes


def of_items(done: ImportedItems, *, full_sync: bool) -> Iterator[str]:
    items, changed = counted(done.new + done.changed + done.same, "item"), done.new + done.changed
    if done.variants:
        items = f"{counted(done.products, 'product')} and {counted(done.variants, 'variant')}"
    if done.import_id:
        yield f"Sent {items}, of which {changed:,} changed."
    else:
        yield f"Of {items}, {done.new:,} new, {done.changed:,} changed and {done.same:,} the same."
    if full_sync:
        verb = "Stopped" if done.import_id else "Would stop"
        yield f"{verb} showing {counted(done.missing, 'item')} that the file lacks."


def _about_customers(customers: str, are_kept: bool | None) -> str:
    secret = variable("customer_secret")
    if are_kept is None:
        return f"Sent the ids of {customers}. The service drops them unless it has {secret}."
    if are_kept:
        return f"Sent the ids of {customers}. The service keeps only their digests."
    return (
        f"Dropped the ids of {customers}, since the service has no {secret}. "
        "To suggest by each one's habits, set it and import again."
    )
