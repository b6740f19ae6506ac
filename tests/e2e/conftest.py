import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.shared_data import data_set


@pytest.fixture(params=["generated", "online_retail"])
def orders_file(request, tmp_path):
    if request.param == "online_retail":
        return data_set("online_retail.csv.gz")
    if request.param != "generated":
        return Path(request.param).resolve()
    rng, start = random.Random(2), datetime(2024, 1, 1, tzinfo=UTC)
    lines = [
        f"A{order},p{int(rng.paretovariate(0.7)) % 80},{start + timedelta(minutes=7 * order)}\n"
        for order in range(2_000)
        for _ in range(rng.randint(1, 8))
    ]
    (path := tmp_path / "orders.csv").write_text("order_id,sku,time\n" + "".join(lines))
    return path
