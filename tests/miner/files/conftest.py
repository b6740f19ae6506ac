import json

import pytest

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions, read_orders
from boughtwith.miner.files.large import external_sort


def _outcome(read):
    try:
        return read()
    except InputError as error:
        return error


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        """Each order's items by its id. In memory, without times and on disk must all agree."""
        paths = [tmp_path / f"orders{at or ''}" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            is_text = isinstance(content, str)
            path.write_text(content if is_text else "\n".join(map(json.dumps, content)))
        chosen = FileOptions(**options)

        def through_files():
            with external_sort.sort_on_disk(paths, chosen) as orders:
                return [row for frame in orders.frames() for row in frame.rows()]

        orders, on_disk = _outcome(lambda: read_orders(paths, chosen)), _outcome(through_files)
        untimed = _outcome(lambda: read_orders(paths, chosen, times=False))
        if isinstance(orders, InputError):
            assert str(on_disk) == str(untimed) == str(orders)
            raise orders
        assert on_disk == orders.to_polars().rows()
        assert sorted(untimed.to_polars()["items"].to_list()) == sorted(row[2] for row in on_disk)
        read.report, read.times = orders.report, orders.times.to_list()
        return {order: items for order, _, items in on_disk}

    return read
