"""Copy a collection's order lines, and no other field, to a JSON Lines file."""

import json
import math
import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from urllib.parse import quote

from bson import Decimal128, ObjectId
from pymongo.collection import Collection

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.options import NO_COLUMN, FileOptions
from boughtwith.service.importing.mongodb.connection import Document, open_collection
from boughtwith.service.importing.mongodb.fields import ID, Fields, choose_fields

SAMPLE_AT_EACH_END = 300
UNDATED = datetime(2000, 1, 1, tzinfo=UTC)
"""The file's time, which undated orders take. It is fixed, so a second import changes nothing."""
_TIME_IN_ID = "the time in _id"
_NAME = "description"


def export(
    url: str,
    name: str | None,
    options: FileOptions,
    folder: Path,
    progress: Callable[[int], object],
) -> tuple[Path, FileOptions]:
    """Write one order line a row. Gives the file, and the options with which to read it."""
    with open_collection(url, name) as collection:
        sample = [
            document
            for direction in (1, -1)
            for document in collection.find().sort(ID, direction).limit(SAMPLE_AT_EACH_END)
        ]
        if not sample:
            raise InputError(f"the collection {name!r} is empty")
        fields = choose_fields(sample, options)
        time = fields.time
        has_object_ids = any(isinstance(document.get(ID), ObjectId) for document in sample)
        if has_object_ids and not (time or options.time_column):
            time = _TIME_IN_ID
        path = folder / f"{quote(collection.full_name, safe='')[:200]}.jsonl"
        with path.open("w", encoding="utf-8") as file:
            for line in _lines(collection, fields, time):
                file.write(json.dumps(line) + "\n")
                progress(1)
    os.utime(path, (UNDATED.timestamp(), UNDATED.timestamp()))
    return path, FileOptions(
        basket_columns=fields.order,
        item_column=fields.item,
        time_column=time or NO_COLUMN,
        quantity_column=fields.quantity or NO_COLUMN,
        status_column=options.status_column and fields.status,
        customer_column=fields.customer or NO_COLUMN,
        event_column=options.event_column and fields.event,
        purchase_events=options.purchase_events,
        reused_ids=options.reused_ids,
        attribute_columns=options.attribute_columns,
        date_order=options.date_order,
        time_zone=options.time_zone,
    )


def _lines(
    collection: Collection[Document], fields: Fields, time: str | None
) -> Iterator[dict[str, str | None]]:
    optional = fields.time, fields.quantity, fields.status, fields.cancelled, fields.customer
    hints = fields.event, fields.store
    paths = {path: path for path in (*fields.order, fields.item, *optional, *hints) if path}
    paths |= fields.attributes
    if fields.name:
        paths.setdefault(_NAME, fields.name)
    # Unwinding leaves alone what is not an array, so it suits every step of the item's path.
    steps = accumulate(fields.item.split("."), "{}.{}".format)
    pipeline: list[Document] = [
        {"$sort": {ID: 1}},
        *({"$unwind": {"path": f"${step}", "preserveNullAndEmptyArrays": True}} for step in steps),
        {"$project": {"values": [f"${path}" for path in paths.values()]}},
    ]
    with collection.aggregate(pipeline, allowDiskUse=True) as rows:
        for row in rows:
            line: dict[str, str | None] = {}
            for (key, path), value in zip(paths.items(), row["values"], strict=True):
                try:
                    line[key] = _text(value)
                except InputError as error:
                    if path not in (fields.name, fields.customer, *hints):
                        raise InputError(f"{path!r} in document {row.get(ID)} {error}") from None
                    line[key] = None
            if time and not line.get(time):
                made = row.get(ID)
                line[time] = _text(made.generation_time) if isinstance(made, ObjectId) else None
            yield line


def _text(value: object) -> str | None:
    match value:
        case str() | None:
            return value
        case bool():
            return str(value).lower()
        case int():
            return str(int(value))
        case ObjectId():
            return str(value)
        case datetime():
            return value.isoformat(timespec="milliseconds")
        case Decimal128():
            return f"{value.to_decimal():f}"
        case bytes():
            return value.hex()
        case float() if math.isnan(value):
            return None
        case float() if abs(value) <= 2**53:
            return repr(value).removesuffix(".0")
        case float():
            raise InputError("is a double too large to be exact; store it as text or a long")
    raise InputError(f"holds a value of type {type(value).__name__}, not one id, number or date")
