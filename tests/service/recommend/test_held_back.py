"""Fees and the like are counted and never suggested, until a merchandiser says otherwise."""

import numpy as np
import pytest
from typer.testing import CliRunner

from boughtwith.miner.errors import InputError
from boughtwith.miner.ranking import Recommender
from boughtwith.service.cli import make_app
from tests.service.platforms import SECRET, shopify_order, signed, woo_order
from tests.service.running import running
from tests.waiting import eventually

BASKETS = [["tea", "cup", "Postage"]] * 30 + [["rye"]] * 70


@pytest.fixture
def run(service, monkeypatch):
    monkeypatch.setenv("BOUGHTWITH_URL", str(service.http.base_url))
    monkeypatch.setenv("BOUGHTWITH_ADMIN_TOKEN", "admin-token")

    def command(*arguments):
        return CliRunner().invoke(make_app(), arguments, catch_exceptions=False).stdout

    return command


def held(service):
    items = service.admin("GET", "held-back")["items"]
    return {one["item"]: one["why"] or one["cause"] for one in items}


def test_an_id_alone_is_held_back_until_it_is_overruled(service, run):
    service.sell(BASKETS)
    service.remine()
    assert service.suggested("tea", fallback="popular") == ["cup", "rye"]
    told = service.admin("POST", "explain", json={"items": ["tea"], "why_not": "Postage"})
    assert told["why_not"]["cause"] == "not_a_product"
    [listed] = service.status()["held_back"]["items"]
    assert (listed["item"], listed["why"], listed["baskets"]) == ("Postage", "name", 30)
    assert "Postage" in run("status")

    with pytest.raises(InputError, match="'cup' is not held back"):
        run("overrule", "Postage", "cup")
    run("overrule", "Postage")
    run("overrule", "--not-a-product", "cup")
    assert held(service) == {"cup": "catalog"}
    assert service.suggested("tea") == ["Postage"]


def test_importing_again_leaves_an_overruled_guess_overruled(service, run, tmp_path):
    rows = [f"o{n},tea,Tea,3\no{n},X,Ask Jo,{n}\no{n},P,Postage,4\n" for n in range(1, 40)]
    (file := tmp_path / "orders.csv").write_text("order,sku,description,price\n" + "".join(rows))
    assert "X  Ask Jo   Its price differs" in run("import", str(file))
    assert held(service) == {"P": "name", "X": "prices"}
    run("overrule", "X", "P")
    assert "Held back" not in run("import", str(file))
    assert held(service) == {}


def test_a_long_list_is_cut_short_and_can_be_paged(service, run):
    service.admin("POST", "catalog", json=[{"item": f"{n:02}", "name": "Fee"} for n in range(25)])
    assert "  24  Fee" in run("held-back", "--offset", "24")
    assert len(service.status()["held_back"]["items"]) == 20
    assert "and 5 more" in run("status")


def test_what_stopped_selling_is_overruled_by_being_available(service, run, monkeypatch):
    make = Recommender.__init__

    def with_stopped(self, *arguments, **options):
        make(self, *arguments, **options)
        is_cup = [item == "cup" for item in self.view.vocabulary.ids]
        self.stopped = self.view.unconfirmed(np.array(is_cup, bool))

    monkeypatch.setattr(Recommender, "__init__", with_stopped)
    service.sell(BASKETS)
    service.remine()
    assert held(service) == {"Postage": "name", "cup": "stopped_selling"}
    run("overrule", "cup")
    entry = service.admin("GET", "catalog/cup")
    assert (entry["available"], entry["is_product"]) == (True, None)
    assert held(service) == {"Postage": "name"}


def test_webhooks_tell_the_catalogue_of_tips_and_named_charges(settings):
    tip = {"name": "Dricks", "tip_payment_gateway": "shopify_payments"}
    wrap, cue = {"sku": "W1", "name": "Gift wrap"}, {"sku": "TIP", "name": "Pool cue tip"}
    with running(settings, shopify_secret=SECRET, woocommerce_secret=SECRET) as shop:
        shop.http.post(**signed("shopify", "orders/create", shopify_order(["tea", tip])))
        shop.http.post(**signed("woocommerce", "order.created", woo_order([wrap, cue])))
        shop.remine()
        eventually(lambda: held(shop) == {"Dricks": "platform", "W1": "name"})
        assert shop.status()["items"] == 4
