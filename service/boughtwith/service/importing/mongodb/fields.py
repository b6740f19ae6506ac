"""Which fields of a collection hold what, by the names that columns have in files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import columns, usual_names
from boughtwith.miner.files.nested import leaves
from boughtwith.miner.files.options import NO_COLUMN, FileOptions

ID = "_id"
_EVENT = usual_names.EVENT + usual_names.MAYBE_EVENT


@dataclass(frozen=True)
class Fields:
    """Dotted paths, such as `purchases.stock_code`."""

    order: list[str]
    item: str
    name: str | None
    time: str | None
    quantity: str | None
    status: str | None
    cancelled: str | None
    customer: str | None
    event: str | None
    store: str | None
    attributes: dict[str, str]
    """The path for each of the `attribute_columns`."""


def choose_fields(sample: Iterable[object], options: FileOptions) -> Fields:
    """Each role takes the field that the user named, or else the one usually so called."""
    found = defaultdict[tuple[str, str], list[object]](list)
    for leaf in leaves(list(sample), into_arrays=True):
        if leaf.value is not None:
            found[".".join(leaf.keys), ".".join(leaf.array)].append(leaf.value)
    paths = list(dict.fromkeys(path for path, _ in found))
    array_of = {path: array for path, array in found if array}

    def choose(given: str | None, option: str, parent: str, usual: Sequence[str]) -> str | None:
        if given == NO_COLUMN:
            return None
        if given is None:
            return _usual(paths, parent, usual)
        return _named(paths, f"{parent}.{given}" if f"{parent}.{given}" in paths else given, option)

    item = _item(paths, list(dict.fromkeys(array_of.values())), options.item_column)
    order = [_named(paths, name, "--basket-column") for name in options.basket_columns]
    if not order and (usual := _usual(paths, "", usual_names.ORDER)):
        order = [usual]
    if not order and item in array_of:
        key = "id" if "id" in paths else ID  # the shop's own id comes before the database's
        order = [path for path in paths if path.partition(".")[0] == key]
    if not order:
        raise InputError(
            f"can't tell the order's field among {columns.listing(paths)}; "
            "name it with --basket-column"
        )
    # Beside a bare array of ids, a name or a quantity is the order's, not an item's.
    beside = item if array_of.get(item) == item else item.rpartition(".")[0]
    line = array_of.get(item, beside)
    single = [path for path in paths if path not in array_of]
    customer = columns.customer_in(single, options, lambda at: found[single[at], ""])
    return Fields(
        order=order,
        item=item,
        name=_usual([path for path in paths if path != item], beside, usual_names.NAME),
        time=choose(options.time_column, "--time-column", "", usual_names.TIME),
        quantity=choose(options.quantity_column, "--quantity-column", line, usual_names.QUANTITY),
        status=choose(options.status_column, "--status-column", "", usual_names.STATUS),
        cancelled=None if options.status_column else _usual(paths, "", usual_names.CANCELLED),
        customer=None if customer is None else single[customer],
        event=choose(options.event_column, "--event-column", "", _EVENT),
        store=_usual(single, "", usual_names.STORE),
        attributes={name: _named(paths, name, "the column") for name in options.attribute_columns},
    )


def _item(paths: list[str], arrays: list[str], given: str | None) -> str:
    if given and not any(path.startswith(f"{given}.") for path in paths):
        return _named(paths, given, "--item-column")
    parent = given or _usual(arrays, "", usual_names.ITEM_ARRAY) or ""
    if item := _usual(paths, parent, usual_names.ITEM + usual_names.NAME):
        return item
    if parent in paths:
        return parent
    raise InputError(
        f"can't tell the item's field among {columns.listing(paths)}; name it with --item-column"
    )


def _usual(paths: list[str], parent: str, names: Sequence[str]) -> str | None:
    children = [path for path in paths if path.rpartition(".")[0] == parent]
    at = columns.find([path.rpartition(".")[2] for path in children], names)
    return None if at is None else children[at]


def _named(paths: list[str], name: str, option: str) -> str:
    return paths[columns.named(paths, name, option)]
