"""`boughtwith up` and its clients, as real processes."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
from collections.abc import Iterator
from pathlib import Path

import httpx
import pytest
import redis

from tests.e2e.processes import Up, User, living_processes
from tests.servers.process import HOST, free_port
from tests.waiting import eventually

ODD_ITEM = "[red]mug[/red] :tea: \x1b[2J"
ORDERS = [["tea", "cup"]] * 6 + [["bread", "jam"]] * 5 + [["cocoa", ODD_ITEM]] * 4


@pytest.fixture
def user(tmp_path: Path) -> User:
    return User(tmp_path)


def import_orders(user: User, name: str, orders: list[list[str]], *options: object) -> None:
    (user.home / name).write_text("".join(json.dumps(order) + "\n" for order in orders))
    user.run("import", name, *options)


def survivors(children: dict[int, str]) -> set[int]:
    return children.keys() & living_processes().keys()


def test_orders_become_suggestions_that_outlast_ctrl_c_and_are_restored_from_a_copy(user: User):
    folder = user.home / '100% my shop\'s "data" #1' / ("far too long for a socket " * 4)
    with user.up("--data-dir", folder) as service:
        assert user.json("status")["baskets"] == 0
        assert "No suggestions" in user.run("recommend", "tea")
        import_orders(user, "orders.jsonl", ORDERS)
        assert "from 15 baskets" in user.run("remine")
        assert re.search(r"cup +2\.50 +100\.0% +40% +tea", user.run("recommend", "tea"))
        token = (folder / "admin_token").read_text()
        children = service.children()
        assert service.stop() == 0
    assert len(children) == 5
    assert not survivors(children)
    assert "Traceback" not in service.output
    assert "import orders.csv" in service.output
    assert "Nothing answers" in user.refusal("status", BOUGHTWITH_URL=service.url)
    copy = shutil.copytree(folder, user.home / "backup")

    with user.up("--data-dir", folder, port=service.port) as service:
        assert service.suggestions("tea") == ["cup"]
        assert "recommend ITEM" in service.output
        assert "import orders.csv" not in service.output
        assert "from 15 baskets" in user.run("remine")
        assert (folder / "admin_token").read_text() == token
        import_orders(user, "more.jsonl", [["gin", "tonic"]] * 5)
        assert "from 20 baskets" in user.run("remine", "--data-dir", folder)

        with user.up("--data-dir", copy) as restored:
            assert (restored.suggestions("tea"), restored.suggestions("gin")) == (["cup"], [])
            assert "from 15 baskets" in user.run("remine", "--data-dir", copy)
            assert (copy / "admin_token").read_text() == token
        assert user.json("status", "--data-dir", folder)["baskets"] == 20


class TestARunningService:
    @pytest.fixture(scope="class")
    @staticmethod
    def user(tmp_path_factory: pytest.TempPathFactory) -> User:
        return User(tmp_path_factory.mktemp("home"))

    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def service(user: User) -> Iterator[Up]:
        with user.up("--data-dir", "a 100% shop") as service:
            import_orders(user, "orders.jsonl", ORDERS)
            user.run("remine")
            yield service

    def test_is_found_with_no_hint_or_by_its_address_or_folder(self, user: User, service: Up):
        assert re.search(r"Baskets +15\n", user.run("status"))
        assert user.json("status", BOUGHTWITH_URL=f"http://localhost:{service.port}/")["rules"]
        assert user.json("status", "--data-dir", "a 100% shop")["rules"]

    def test_refuses_a_wrong_token_and_says_what_to_set(self, user: User):
        refusal = user.refusal("status", BOUGHTWITH_ADMIN_TOKEN="not-the-token-of-this-shop")
        assert "BOUGHTWITH_ADMIN_TOKEN" in refusal

    def test_shows_markup_and_escapes_in_an_item_as_text(self, user: User):
        assert r"[red]mug[/red] :tea: \x1b[2J" in user.run("recommend", "cocoa")
        assert user.json("recommend", "cocoa")["recommendations"][0]["item"] == ODD_ITEM

    def test_explains_a_cart_and_why_an_item_is_missing(self, user: User):
        told = user.run("explain", "tea", "nothing")
        assert re.search(r"cup +[\d.]+ +100\.0% +\d+% +6 +6 +tea", told)
        assert "Shown: 1 of 1 matching rules.\nNot sold in the orders that count: nothing\n" in told
        assert user.run("explain", "tea", "--rules", 0) == "Shown: 0 of 1 matching rules.\n"
        why_not = user.run("explain", "tea", "--why-not", ODD_ITEM)
        assert r"[red]mug[/red] :tea: \x1b[2J: It is not among what is" in why_not
        assert user.json("explain", "tea", "--why-not", "cup")["why_not"]["cause"] == "suggested"

    def test_keeps_its_secrets_from_other_users(self, user: User, service: Up):
        folder = user.home / "a 100% shop"
        visible = service.output + " ".join(service.children().values())
        for name in ("admin_token", "ingest_token", "read_token"):
            assert (folder / name).read_text().strip() not in visible
            assert (folder / name).stat().st_mode & 0o077 == 0
        assert (folder / "redis").stat().st_mode & 0o077 == 0

    def test_mines_at_a_lower_priority_than_it_answers(self, service: Up):
        api, miner = (service.child(f"run {role}") for role in ("api", "miner"))
        answering = os.getpriority(os.PRIO_PROCESS, api)
        eventually(lambda: os.getpriority(os.PRIO_PROCESS, miner) > answering)

    def test_shares_its_folder_with_no_other(self, user: User, service: Up):
        refusal = user.refusal("up", "--data-dir", "a 100% shop", "--port", free_port())
        assert "Another `boughtwith up` is using" in refusal
        assert user.json("status")["rules"]

    def test_rolls_back_and_stays_there_until_the_next_remine(self, user: User, service: Up):
        import_orders(user, "more.jsonl", [["gin", "tonic"]] * 5)
        user.run("remine")
        assert service.suggestions("gin") == ["tonic"]
        assert "from 15 baskets" in user.run("rollback")
        assert "Paused" in user.run("status")
        eventually(lambda: service.suggestions("gin") == [])
        assert "from 20 baskets" in user.run("remine")
        live, earlier, *_ = [one["version"] for one in user.json("versions")]
        assert live in user.run("versions")
        assert "not kept" in user.refusal("rollback", "--to", "unknown")
        assert f"Serving version {earlier}" in user.run("rollback", "--to", earlier)
        assert "from 20 baskets" in user.run("remine")

    @pytest.mark.parametrize("command", ["run api", "redis-server"])
    def test_restarts_a_child_that_is_killed(self, user: User, service: Up, command: str):
        killed = service.child(command)
        os.kill(killed, signal.SIGKILL)
        eventually(lambda: service.child(command) not in (None, killed))
        eventually(lambda: user.attempt("status").returncode == 0)
        eventually(lambda: httpx.get(f"{service.url}/readyz", trust_env=False).is_success)
        assert service.suggestions("tea") == ["cup"]


def test_the_demo_prints_a_curl_line_that_works_and_stays_apart_from_real_data(
    user: User, redis_url: str, namespace: str
) -> None:
    operators = {
        "BOUGHTWITH_REDIS_URL": redis_url,
        "BOUGHTWITH_NAMESPACE": namespace,
        "BOUGHTWITH_KAFKA_BROKERS": f"{HOST}:{free_port()}",
    }
    with user.up("--demo", **operators) as service:
        assert "synthetic" in service.output
        _, url = shlex.split(re.search(r"curl .*", service.output)[0])
        answer = httpx.get(url, trust_env=False).json()
        assert "parmesan" in [suggestion["item"] for suggestion in answer["recommendations"]]

        at_first = user.json("status")["baskets"]
        eventually(lambda: user.json("status")["baskets"] > at_first)
        assert user.json("status")["events"]["rejected"] == 0

        (user.home / "real.jsonl").write_text('["tea", "cup"]\n')
        attempt = user.attempt("import", "real.jsonl")
        assert attempt.returncode == 1
        assert "is the demo" in attempt.stderr
        children = service.children()
        assert service.stop(signal.SIGTERM) == 0
    assert not survivors(children)
    with redis.Redis.from_url(redis_url) as theirs:
        assert not theirs.keys(f"*{namespace}*")


def test_the_operators_redis_and_token_are_used_when_given(
    user: User, redis_url: str, namespace: str
) -> None:
    token = {"BOUGHTWITH_ADMIN_TOKEN": "a-token-of-the-operators-own"}
    with user.up(BOUGHTWITH_REDIS_URL=redis_url, BOUGHTWITH_NAMESPACE=namespace, **token) as up:
        assert up.child("redis-server") is None
        assert user.json("status", **token)["baskets"] == 0
        assert "BOUGHTWITH_ADMIN_TOKEN" in user.refusal("status")
        with redis.Redis.from_url(redis_url) as theirs:
            eventually(lambda: theirs.keys(f"*{namespace}*"))


def test_children_end_when_up_is_killed_and_the_next_start_ends_any_that_remain(user: User) -> None:
    with user.up() as service:
        import_orders(user, "orders.jsonl", ORDERS)
        children = service.children()
        service.stop(signal.SIGKILL)
    eventually(lambda: not survivors(children))

    with user.up(port=service.port) as service:
        os.kill(service.child("watchdog"), signal.SIGKILL)
        orphans = service.children()
        service.stop(signal.SIGKILL)
    assert len(survivors(orphans)) == 4

    with user.up(port=service.port):
        assert not survivors(orphans)
        assert "from 15 baskets" in user.run("remine")


@pytest.mark.parametrize(
    ("number", "moment"),
    [(signal.SIGINT, "redis-server"), (signal.SIGTERM, "run api"), (signal.SIGHUP, "run miner")],
)
def test_a_signal_during_start_up_leaves_no_process(
    user: User, number: signal.Signals, moment: str
) -> None:
    with user.up(wait=False) as service:
        eventually(lambda: service.child(moment))
        children = service.children()
        assert service.stop(number) == 0
    assert not survivors(children)
    assert "Traceback" not in service.output


def test_a_port_in_use_is_one_line(user: User) -> None:
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} on {HOST} is in use" in user.refusal("up", "--port", port)


def test_a_child_that_cannot_start_stops_everything_with_its_cause(user: User) -> None:
    files = user.home / "shop" / "redis" / "appendonlydir"
    files.mkdir(parents=True)
    (files / "appendonly.aof.manifest").write_text("damaged\n")
    attempt = user.attempt("up", "--data-dir", "shop", "--port", free_port())
    assert attempt.returncode == 1
    assert re.search(r"Error: redis can't start: .*manifest.*\n$", attempt.stderr)


def test_a_redis_that_is_too_old_is_passed_over(user: User) -> None:
    old = user.home / "redis-server"
    old.write_text("#!/bin/sh\necho Redis server v=6.0.16\n")
    old.chmod(0o755)
    with user.up(PATH=str(user.home)):
        assert user.json("status")["baskets"] == 0
