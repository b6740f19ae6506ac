"""A wrong import on Kafka: corrected, taken back, and still gone after a replay."""

import random
from contextlib import closing

from boughtwith.service.store.connection import Store
from tests.e2e.processes import User
from tests.stored import stored_baskets, stored_rules


def test_an_undo_holds_on_every_partition_and_through_a_loss_of_redis(
    tmp_path, settings, kafka_settings
):
    rng = random.Random(5)
    lines = [
        f"A{order},p{item},Product {item},2024-01-{1 + order % 28:02}\n"
        for order in range(400)
        for item in rng.sample(range(12), 4)
    ]
    (path := tmp_path / "orders.csv").write_text("order_id,sku,label,date\n" + "".join(lines))
    user = User(
        tmp_path / "home",
        BOUGHTWITH_REDIS_URL=settings.redis_url.get_secret_value(),
        BOUGHTWITH_NAMESPACE=settings.namespace,
        BOUGHTWITH_KAFKA_BROKERS=kafka_settings.kafka_brokers,
        BOUGHTWITH_KAFKA_TOPIC=kafka_settings.kafka_topic,
    )

    def served():
        user.run("remine")
        return stored_baskets(settings), stored_rules(settings)

    with user.up():
        user.run("import", path)
        before = served()
        wrong = "import", path, "--item-column", "label"
        assert "0 new, 400 changed, 0 the same" in user.run(*wrong, "--dry-run")
        user.run(*wrong)
        assert served()[0]["A0"][0].startswith("Product")
        user.run("import", "--undo", "last")
        assert served() == before

    with closing(Store(settings)) as store:
        store.call("DEL", *store.call("KEYS", f"{settings.namespace}:*"))
    with user.up():
        assert served() == before
        assert [one["state"] for one in user.json("imports")] == ["undone", "done"]
