"""From a request and a checkout over HTTP to the results."""

import pytest

from tests.servers import redis_groups
from tests.service.proof.shop import HELD, HOLDOUT, SHOWN, order
from tests.service.running import INGEST, running
from tests.waiting import eventually


def follow_a_sale(settings, **changes):
    with running(settings, holdout=HOLDOUT, **changes) as service:

        def totals():
            return service.admin("GET", "results")["totals"]

        assert totals()["carts"] == 0
        service.sell([["tea", "cup"]] * 3 + [["x"]] * 3, prefix="earlier")
        service.remine()
        assert service.suggested("tea", cart_id=SHOWN, headers={}) == ["cup"]
        assert service.answer("tea", cart_id=HELD, headers={})["reason"] == "held_out"
        service.send(order(), order("held", HELD))
        eventually(lambda: totals()["orders"] == 2)
        assert totals()["attributed_revenue"] == [{"amount": 6, "currency": "EUR"}]
        service.send({"type": "order_cancelled", "order_id": "o"})
        eventually(lambda: totals()["orders"] == 1)
        assert service.status()["cart_records"]["dropped"] == 0
        assert service.http.get("/v1/admin/results", headers=INGEST).status_code == 403
    with running(settings, holdout=0.1, **changes) as service:
        eventually(lambda: service.admin("GET", "results")["holdout"] == 0.1)
        [earlier] = service.admin("GET", "results")["earlier"]
        assert (earlier["holdout"], earlier["totals"]["orders"]) == (HOLDOUT, 1)


@pytest.mark.parametrize("log", ["settings", "kafka_settings"])
def test_a_sale_reaches_the_results_and_they_outlast_a_restart(request, log):
    follow_a_sale(request.getfixturevalue(log))


@pytest.mark.slow
def test_it_does_on_a_cluster_too(settings, tmp_path):
    with redis_groups.cluster(tmp_path) as (url, _):
        follow_a_sale(settings, redis_url=url)
