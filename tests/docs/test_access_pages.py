"""The pages on permissions and managed Kafka, against the code."""

import re
import subprocess

import grimp
import pytest
import redis

from boughtwith.service.domain.kafka_properties import NAMES
from boughtwith.service.settings import PREFIX, load_settings
from tests.docs.test_pages import ROOT
from tests.permissions import ROLES, redis_rules

MANAGED = (ROOT / "docs" / "managed-kafka.md").read_text()
SERVICE = "boughtwith.service"
EVERY_ROLE = ["event_log", "store.health.failures"]
ENTRY_POINTS = {
    "api": ["api.app", "api.hosting.server"],
    "consumer": ["consumer.loop"],
    "miner": ["reminer.loop", "histories.loop", "proof.loop", "spark.window"],
    "mapper": ["mapper.loop"],
}
# HELLO is open to all, READONLY is an error's code, and the others are only for a cluster.
NO_RULE = {"hello", "readonly", "cluster", "command"}


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(SERVICE, cache_dir=None)


@pytest.mark.parametrize("role", ROLES)
def test_a_role_is_given_the_redis_commands_in_its_modules_and_no_others(role, imports, redis_url):
    entries = {f"{SERVICE}.{name}" for name in EVERY_ROLE + ENTRY_POINTS[role]}
    words = set()
    for module in entries.union(*map(imports.find_upstream_modules, entries)):
        path = ROOT / "service" / f"{module.replace('.', '/')}.py"
        if path.exists() and {"store", "event_log"} & set(module.split(".")):
            words.update(map(str.lower, re.findall(r"""["']([A-Z]+)["']""", path.read_text())))
    with redis.Redis.from_url(redis_url, decode_responses=True) as client:
        commands = words.intersection(client.command_list()) - NO_RULE
    assert set(redis_rules(role)) == {"~NAMESPACE:*", *(f"+{name}" for name in commands)}


def test_every_client_property_is_listed():
    assert re.findall(r"^\| `(\w+\.[\w.]+)` \|", MANAGED, re.MULTILINE) == NAMES


@pytest.mark.parametrize(
    "blocks", [[1], [1, 6, 2], [3], [4], [4, 6], [5]], ids=lambda blocks: str(blocks)
)
def test_each_recipe_gives_valid_settings(blocks, tmp_path, monkeypatch):
    """They are only loaded. Nothing connects."""
    recipes = re.findall(r"```sh\n(?:pip .*?\n)?(.*?)```", MANAGED, re.DOTALL)
    script = "".join(recipes[number] for number in [0, *blocks]).replace("…", "x")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ca.pem").touch()
    for line in subprocess.check_output(["sh", "-ec", f"{script}env -0"], text=True).split("\0"):
        if line.startswith(PREFIX):
            monkeypatch.setenv(*line.split("=", 1))
    assert load_settings().kafka_brokers in script
