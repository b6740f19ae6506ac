"""Product exports and full syncs, from the command to what a cart is shown."""

import pytest
from typer.testing import CliRunner

from boughtwith.miner.errors import InputError
from boughtwith.service.cli import make_app
from tests.service.running import running
from tests.waiting import eventually

SHOPIFY = """\
Handle,Title,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,\
Variant Inventory Policy,Status
mug,Mug,Green,mug-green,shopify,3,deny,active
mug,,Grey,mug-grey,shopify,1,deny,
chai,Chai,Default Title,chai,,0,deny,active
honey,Honey,Default Title,honey,shopify,0,continue,active
scone,Scone,Default Title,scone,shopify,8,deny,draft
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Parent
40,variable,,Mug,1,visible,1,
41,variation,mug-green,Mug - Green,1,visible,1,id:40
42,variation,mug-grey,Mug - Grey,1,visible,1,id:40
43,simple,chai,Chai,1,hidden,1,
44,simple,honey,Honey,1,visible,backorder,
45,simple,scone,Scone,-1,visible,1,
"""


@pytest.fixture
def service(settings):
    with running(settings) as started:
        together = ["mug-green", "mug-grey", "chai", "honey", "scone"]
        started.sell([together] * 30 + [["soap"]] * 60)
        eventually(lambda: started.remine() and len(started.suggested("honey")) == 4)
        yield started


@pytest.fixture
def load(service, tmp_path, monkeypatch):
    monkeypatch.setenv("BOUGHTWITH_URL", str(service.http.base_url))
    monkeypatch.setenv("BOUGHTWITH_ADMIN_TOKEN", "admin-token")

    def load(text, *options):
        (tmp_path / "products.csv").write_text(text)
        arguments = ["catalog", str(tmp_path / "products.csv"), *options]
        return CliRunner().invoke(make_app(), arguments, catch_exceptions=False)

    return load


def shows(service, item, expected):
    service.remine()
    eventually(lambda: set(service.suggested(item)) == expected)


def test_a_shopify_draft_is_shown_once_published_and_a_merchandisers_choices_stay(service, load):
    assert "6 of 6 ids match sold items" in load(SHOPIFY).stderr
    shows(service, "mug-green", {"chai", "honey"})
    load("sku,stock\nscone,9\n")
    service.admin("POST", "catalog", json={"item": "chai", "hidden": True, "pins": ["soap"]})
    shows(service, "mug-green", {"honey"})
    load(SHOPIFY.replace("draft", "active"), "--sync")
    shows(service, "mug-green", {"honey", "scone"})
    assert [pin["item"] for pin in service.admin("GET", "catalog/chai")["pins"]] == ["soap"]


def test_woocommerces_hidden_products_and_drafts_are_not_suggested(service, load):
    load(WOOCOMMERCE)
    shows(service, "honey", {"Mug"})


def test_a_sync_stops_showing_what_the_file_lacks_until_it_returns(service, load):
    whole = "sku,parent\nmug-green,mug\nmug-grey,mug\nchai,\nhoney,\nscone,\nsoap,\n"
    load(whole)
    load("sku,name\nmug,Mug\n")
    assert "Would stop showing 5 items" in load("sku\nchai\nhoney\n", "--sync", "--dry-run").stdout
    shows(service, "honey", {"mug", "chai", "scone"})
    assert "Stopped showing 5 items" in load("sku\nchai\nhoney\n", "--sync").stdout
    shows(service, "honey", {"chai"})
    load(whole, "--sync")
    shows(service, "honey", {"mug", "chai", "scone"})


def test_ids_that_were_never_sold_bring_a_warning_and_stop_a_sync(service, load):
    text = "id,name\n1,Chai\n2,Honey\n"
    with pytest.raises(InputError, match=r"Only 0 of 2 ids match.*--item-column"):
        load(text, "--sync")
    service.admin("GET", "catalog/chai", 404)
    assert "Warning: only 0 of 2 ids match" in load(text).stderr
