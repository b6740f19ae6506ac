"""What is fuzzed. Each target takes bytes, and raises nothing if we cope with them."""

import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import to_json

from boughtwith.miner.errors import BoughtwithError
from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.large.external_sort import sort_on_disk
from boughtwith.miner.files.products.reader import read_catalog
from boughtwith.service.domain.catalog_updates import UPDATE
from boughtwith.service.domain.errors import InvalidInputError
from boughtwith.service.importing.checkouts import (
    Sending,
    batches,
    check_limits,
    event_lines,
    saved_at,
)
from boughtwith.service.ingest.batches import parse_records, parse_updates
from tests.service.pipeline import DAY, NOW, Pipeline, add, cancel, checkout, remove, sale, update


class Target(NamedTuple):
    run: Callable[[bytes], None]
    samples: list[bytes]
    """Valid inputs, from which the others are made."""


def events(data):
    """As records from Kafka and as a request, then through a restart and the carts' time-out."""
    pipeline = Pipeline(count_abandoned=True).send(*data.split(b"\n"))
    with suppress(InvalidInputError):
        values = [value for _, value in parse_records(data)]
        pipeline.dead_letters.clear()
        assert "unreadable" not in pipeline.send(*values).reasons
    pipeline.restart()
    pipeline.send(now=NOW + 30 * DAY, caught_up=True).window.snapshot()


def catalog_request(data):
    with suppress(InvalidInputError):
        parse_updates(data)


def _file_target(read):
    """The input's first line is the file's suffix. The file's length chooses the options."""

    def run(data):
        suffix, _, content = data.partition(b"\n")
        name = f"file.{suffix.decode()}" if suffix in _SUFFIXES else "file"
        with tempfile.TemporaryDirectory() as folder, suppress(BoughtwithError):
            (path := Path(folder, name)).write_bytes(content)
            read(path, _OPTIONS[len(content) % len(_OPTIONS)])

    return run


def _import(path, options):
    with sort_on_disk([path], options) as orders:
        check_limits(orders, saved := saved_at([path]))
        for count, body in batches(event_lines(orders, Sending(saved, import_id=1))):
            with suppress(InvalidInputError):
                assert len(parse_records(body)) == count


def _upload(path, options):
    for entry in read_catalog(path, options).updates:
        with suppress(ValidationError):
            to_json(UPDATE.validate_python(entry))


_SUFFIXES = b"csv", b"tsv", b"txt", b"json", b"jsonl"
_OPTIONS = [
    *[FileOptions()] * 7,
    FileOptions(layout="baskets"),
    FileOptions(layout="onehot"),
    FileOptions(layout="lines", item_column="2", basket_columns=["1"]),
    FileOptions(encoding="cp1252", date_order="dmy", time_zone="Europe/London"),
]
_STORY = [
    add("a", 0, quantity=2, id="e1"),
    add(7, 1),
    remove("a", 2, quantity=0.5),
    update("abc", 3),
    checkout("o", 4),
    sale("p", "ab", time="2027-01-01T09:30:00Z"),
    cancel("p"),
]
_ORDERS = [
    {"order_id": 1, "created_at": "2020-01-31T09:30:00Z", "items": ["tea", "cup"]},
    {"order_id": 2, "created_at": "2020-02-01T09:30:00Z", "items": ["jam"]},
]
_NESTED = [{"id": "o", "time": 1600000000, "line_items": [{"sku": "a", "quantity": 2}]}] * 2
_UPDATES = [
    {"item": "tea", "name": "Tea", "category": "drinks", "available": True, "parent": None},
    {"item": 7, "pins": ["tea", {"item": "jam", "from": "2027-01-01", "until": 1900000000}]},
]


def _array(values):
    return json.dumps(values).encode()


def _lines(values):
    return b"\n".join(map(_array, values))


TARGETS = {
    "events": Target(events, [_lines(_STORY), _array(_STORY)]),
    "catalog_request": Target(catalog_request, [_array(_UPDATES)]),
    "order_file": Target(
        _file_target(_import),
        [
            b"csv\norder_id,sku,quantity,date,description\n1,tea,2,2020-01-31 09:30,Tea\n"
            b'1,cup,1,2020-01-31 09:30,"A, b"\n2,tea,-1,2020-02-01 10:00,Tea\n',
            b"tsv\ninvoice\tproduct\ttime\nA\t1\t31/01/2020\nA\t2\t31/01/2020\nB\t1\t01/02/2020\n",
            b"csv\norder;item;timestamp\n1;a;1600000000\n1;b;1600000000\n2;a;1600000500\n",
            b'csv\norder_id,items\n1,"tea,cup"\n2,"jam,tea"\n',
            b"csv\ntea,cup,jam\n1,0,1\n0,1,1\n",
            b"txt\ntea,cup\njam\ntea,jam,cup\n",
            b"txt\n1 2 3\n2 3\n",
            b'jsonl\n["tea", "cup"]\n["jam", 1]',
            b"json\n" + _array(_ORDERS),
            b"jsonl\n" + _lines(_ORDERS),
            b"jsonl\n" + _lines(_NESTED),
        ],
    ),
    "catalog_file": Target(
        _file_target(_upload),
        [
            b"csv\nsku,name,category,available,pins\ntea,Tea,drinks,yes,cup\ncup,Cup,,0,\n",
            b"tsv\nitem\tparent\tstock\thidden\na\tb\t3\ttrue\n",
            b"csv\nitem,pin,from,until\ntea,cup,2027-01-01,2027-02-01 10:00\n",
            b"json\n" + _array(_UPDATES),
            b"jsonl\n" + _lines(_UPDATES),
        ],
    ),
}
