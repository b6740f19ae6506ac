"""A running service, driven through the commands that import."""

import json
import os
from datetime import UTC, datetime

from typer.testing import CliRunner

from boughtwith.service.cli import make_app, terminal
from boughtwith.service.domain import orders
from boughtwith.service.importing.client import connect
from boughtwith.service.importing.updates import import_updates
from boughtwith.service.store.chunks import ChunkStreams
from tests.service.pipeline import DAY, START, sale
from tests.stored import stored_baskets

PAST = -400 * DAY
"""From `START`, so that a file written now is far newer than its orders."""
SECRET = "a secret that is long enough for the settings"


class Shop:
    def __init__(self, service, folder, monkeypatch):
        self.service, self.folder = service, folder
        monkeypatch.setenv("BOUGHTWITH_URL", str(service.http.base_url))
        monkeypatch.setenv("BOUGHTWITH_ADMIN_TOKEN", "admin-token")

    def run(self, *command):
        result = CliRunner().invoke(make_app(), command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def load(self, rows, *options, saved=None):
        """Each row has an order, its items, its time from `PAST`, and maybe these three."""
        lines = ["order_id,sku,date,status,customer_id,description"]
        for order, items, at, *rest in rows:
            status, customer, name = *rest, *("paid", "", "")[len(rest) :]
            date = datetime.fromtimestamp(START + PAST + at, UTC).isoformat()
            lines += [
                f"{order},{it},{date},{status},{customer},{name and name + it}" for it in items
            ]
        (path := self.folder / "orders.csv").write_text("\n".join(lines))
        if saved is not None:
            os.utime(path, (START + PAST + saved,) * 2)
        return self.run("import", str(path), *options)

    def upload(self, *updates, **options):
        with connect(None) as client:
            return import_updates(client, "products.csv", updates, terminal, **options)

    def undo(self, which="last"):
        return self.run("import", "--undo", str(which))

    def imports(self):
        return json.loads(self.run("imports", "--format", "json"))

    def baskets(self):
        self.service.remine()
        return {order: "".join(its) for order, its in stored_baskets(self.service.settings).items()}

    def stored(self, key):
        found = self.service.store.scan_hash(key)
        return {field.decode(): json.loads(value) for field, value in found}

    def catalog(self):
        return self.stored(self.service.store.keys.catalog_entries)

    def histories(self):
        return self.stored(self.service.store.keys.customers.histories)

    def rows(self):
        chunks = ChunkStreams(self.service.store).read_new()
        return [row for chunk in chunks for row in orders.unpack(chunk.packed).to_dicts()]


def live(order, items, at, edited=None, **fields):
    if edited is not None:
        fields["updated_at"] = START + PAST + edited
    return sale(order, items, PAST + at, **fields)
