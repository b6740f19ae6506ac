"""Monitoring with real processes, a real Prometheus, and the files in deploy/monitoring."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from random import Random

import httpx
import pytest
import yaml

from boughtwith.service.programs import find_program
from boughtwith.service.status.metrics.exposition import OPEN
from tests.e2e.processes import User, living_processes
from tests.servers.process import HOST, Server, free_port
from tests.service.running import Service
from tests.service.scraping import TOKENS, Scrape, answers
from tests.waiting import eventually

ROOT = Path(__file__).parents[2]
FILES = ROOT / "deploy" / "monitoring"
MANUAL = ROOT / "docs" / "monitoring.md"
CARTS = "/v1/recommendations"
NAME = re.compile(r"boughtwith_\w+")


def client(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=300)


@pytest.fixture(scope="module")
def roles(tmp_path_factory, redis_url):
    """The URL and process of each role, in a shop that has rules."""
    settings = {"REDIS_URL": redis_url, "NAMESPACE": "monitored", "LOG_FORMAT": "json"}
    variables = {f"BOUGHTWITH_{name}": value for name, value in settings.items()}
    user, started = User(tmp_path_factory.mktemp("home"), **TOKENS, **variables), {}
    with ExitStack() as stack:
        for role in ("api", "consumer", "miner"):
            port, setting = free_port(), "PORT" if role == "api" else "PROBE_PORT"
            process = stack.enter_context(user.role(role, **{f"BOUGHTWITH_{setting}": str(port)}))
            started[role] = f"http://{HOST}:{port}", process
            eventually(lambda role=role: answers(f"{started[role][0]}/healthz"))
        service = Service(None, stack.enter_context(client(started["api"][0])), None)
        random = Random(0)
        service.sell(random.sample(random.choice(["abcd", "efgh"]), 3) for _ in range(5_000))
        service.remine()
        assert service.suggested("a")
        yield started


@pytest.fixture
def files(tmp_path):
    folder = shutil.copytree(FILES, tmp_path / "monitoring")
    (folder / "metrics-token").write_text("metrics-token")
    return folder


def test_every_role_shows_only_the_open_figures_without_a_token(roles):
    shown = set()
    for role, (url, _) in roles.items():
        figures = Scrape(url, {})
        assert figures("build_info", role=role) == 1
        assert Scrape(url, {"Authorization": "Bearer admin-token"}).names > figures.names
        shown |= figures.names
        for header in ("Bearer ingest-token", "Bearer metrics-toke", "Basic metrics-token", ""):
            with pytest.raises(httpx.HTTPStatusError, match="401"):
                Scrape(url, {"Authorization": header})
    rows = [row for row in MANUAL.read_text().splitlines() if "| yes |" in row]
    assert shown == OPEN == {"boughtwith_build_info", *NAME.findall("".join(rows))}


def test_the_metrics_that_files_name_are_exported_and_the_manual_names_all(roles):
    scrapes = [Scrape(url) for url, _ in roles.values()]
    exported = {name for scrape in scrapes for name in scrape.names}
    # A mapped topic's figures are declared, but have no samples in a shop without one.
    declared = re.findall(r"# TYPE (boughtwith_topic_\w+)", scrapes[0].text)
    exported.update(declared)
    histograms = {name.removesuffix("_bucket") for name in exported if name.endswith("_bucket")}
    for file in [*FILES.iterdir(), MANUAL, ROOT / "docs/operations.md", ROOT / "README.md"]:
        assert set(NAME.findall(file.read_text())) <= exported | histograms, file.name
    undocumented = exported - set(NAME.findall(MANUAL.read_text()))
    assert all(name.startswith(("boughtwith_process_", *histograms)) for name in undocumented)


def test_the_roles_log_json_with_fields(roles):
    logs = {role: process.output.splitlines() for role, (_, process) in roles.items()}
    entries = [json.loads(line) for lines in logs.values() for line in lines]
    assert any(one["role"] == "consumer" and one.get("partition") == 0 for one in entries)
    assert any(one["role"] == "miner" and one.get("baskets") == 5_000 for one in entries)


def test_a_taken_probe_port_is_refused_in_the_format_of_the_log(roles, tmp_path):
    user = User(tmp_path, BOUGHTWITH_PROBE_PORT=roles["miner"][0].rpartition(":")[2])
    assert user.refusal("run", "miner").startswith("Error: Can't listen")
    entry = json.loads(user.refusal("run", "miner", BOUGHTWITH_LOG_FORMAT="json"))
    assert entry["message"].startswith("Can't listen")


class Prometheus(Server):
    def command(self):
        address = f"--web.listen-address={HOST}:{self.port}"
        return [find_program("prometheus", "prometheus"), "--config.file=prometheus.yml", address]

    def is_ready(self, output):
        return "Server is ready to receive web requests" in output


def test_prometheus_scrapes_every_role_and_answers_every_query_of_the_dashboard(roles, files):
    config = yaml.safe_load((files / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    [job] = config["scrape_configs"]
    job["static_configs"] = [
        {"targets": [url.removeprefix("http://") for url, _ in roles.values()]}
    ]
    (files / "prometheus.yml").write_text(yaml.safe_dump(config))
    panels = json.loads((files / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]

    with Prometheus(files) as server, client(f"http://{HOST}:{server.port}/api/v1") as http:

        def ask(query):
            query = query.replace("$job", job["job_name"]).replace("$__rate_interval", "5m")
            response = http.get("query", params={"query": query})
            assert response.is_success, response.text
            return response.json()["data"]["result"]

        def rules():
            return http.get("rules").json()["data"]["groups"][0]["rules"]

        eventually(lambda: ask("count(count_over_time(boughtwith_build_info[5m]) > 2) == 3"))
        assert [query for query in queries if not ask(query)] == []
        eventually(lambda: {rule["health"] for rule in rules()} == {"ok"})
        assert [rule["name"] for rule in rules() if rule["state"] == "firing"] == []


def test_every_alert_says_what_to_do_and_has_a_test():
    [group] = yaml.safe_load((FILES / "alerts.yml").read_text())["groups"]
    cases = yaml.safe_load((FILES / "alerts.test.yml").read_text())["tests"]
    tested = {check["alertname"] for case in cases for check in case["alert_rule_test"]}
    assert tested == {rule["alert"] for rule in group["rules"] if rule["annotations"]["action"]}


# conda-forge's `prometheus` holds the server alone. CI must install promtool, and never skips.
@pytest.mark.skipif(not (shutil.which("promtool") or os.getenv("CI")), reason="needs promtool")
def test_promtool_accepts_the_rules_their_tests_the_config_and_real_output(roles, files):
    commands = [
        "check rules alerts.yml",
        "test rules alerts.test.yml",
        "check config prometheus.yml",
    ]
    runs = [(command, "") for command in commands]
    runs += [("check metrics", Scrape(url).text) for url, _ in roles.values()]
    for command, text in runs:
        result = subprocess.run(
            ["promtool", *command.split()], cwd=files, input=text, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr


def test_counts_cover_all_workers_outlive_one_and_leave_nothing_behind(tmp_path, settings):
    (temp := tmp_path / "temp").mkdir()
    variables = {
        "BOUGHTWITH_REDIS_URL": settings.redis_url.get_secret_value(),
        "BOUGHTWITH_NAMESPACE": settings.namespace,
        "BOUGHTWITH_WORKERS": "2",
    }
    user = User(tmp_path / "home", **TOKENS, **variables, TMPDIR=str(temp))
    url = f"http://{HOST}:{(port := free_port())}"

    def workers():
        children = [(pid, *row) for pid, row in living_processes().items()]
        return [
            pid
            for pid, parent, line in children
            if parent == api.process.pid and "spawn_main" in line
        ]

    def folders():
        return list(Path("/dev/shm").glob(f"boughtwith-metrics-*-{port}-*"))

    def ask_and_count():
        for _ in range(10):
            assert answers(f"{url}{CARTS}?item=a")
        return Scrape(url)("http_responses_total", route=CARTS, status="200")

    with user.role("api", "--port", port) as api:
        eventually(lambda: answers(f"{url}/readyz") and len(workers()) == 2)
        first, second = workers()
        for total, frozen in ((10, first), (20, second)):  # The other one must answer.
            os.kill(frozen, signal.SIGSTOP)
            try:
                assert ask_and_count() == total
            finally:
                if frozen in workers():  # uvicorn replaces one that is frozen for long.
                    os.kill(frozen, signal.SIGCONT)
        for pid in (doomed := workers()):
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: not set(doomed) & set(workers()) and answers(f"{url}/readyz"))
        assert ask_and_count() == 30
        api.stop(signal.SIGKILL)
    assert list(temp.iterdir()) == []

    (killed,) = folders()
    with user.role("api", "--port", port) as api:
        eventually(lambda: answers(f"{url}/readyz"))
        assert ask_and_count() == 10
        (folder,) = folders()
        assert folder != killed
        assert folder.stat().st_mode & 0o077 == 0
        api.stop(signal.SIGTERM)
    assert folders() == []

    url = f"http://{HOST}:{(port := free_port())}"
    with user.role("api", "--port", port) as api:
        eventually(lambda: answers(f"{url}/readyz"))
        assert ask_and_count() == 10
        api.stop(signal.SIGTERM)
    assert list(temp.iterdir()) == []


def test_a_silent_kafka_hides_only_the_lag_and_leaves_the_consumer_healthy(tmp_path, settings):
    api, consumer = (f"http://{HOST}:{free_port()}" for _ in range(2))
    with socket.create_server((HOST, 0)) as silent:
        user = User(
            tmp_path,
            **TOKENS,
            BOUGHTWITH_REDIS_URL=settings.redis_url.get_secret_value(),
            BOUGHTWITH_NAMESPACE=settings.namespace,
            BOUGHTWITH_KAFKA_BROKERS=f"{HOST}:{silent.getsockname()[1]}",
            BOUGHTWITH_PORT=api.rpartition(":")[2],
            BOUGHTWITH_PROBE_PORT=consumer.rpartition(":")[2],
        )
        with user.role("api"), user.role("consumer"):
            eventually(lambda: answers(f"{api}/readyz") and answers(f"{consumer}/healthz"))
            figures = eventually(lambda: (now := Scrape(api))("rules") == 0 and now)
            assert figures("server_up", server="redis") == 1
            assert figures("server_up", server="kafka") == 0
            assert figures("consumer_lag") is None
            eventually(lambda: Scrape(consumer, {})("loop_waiting"))
            assert answers(f"{consumer}/healthz")


def test_under_up_the_api_reports_on_every_role_and_the_log_stays_json(tmp_path):
    user = User(tmp_path, **TOKENS, BOUGHTWITH_LOG_FORMAT="json")
    with user.up(BOUGHTWITH_PROBE_PORT=str(free_port())) as up, client(up.url) as http:
        service = Service(None, http, None)
        service.sell(["ab"] * 30)
        service.remine()
        figures = Scrape(up.url)
    assert figures("api_events_total") == figures("consumer_events_total", outcome="used") == 30
    assert figures("remines_total", outcome="published") >= 1
    assert figures("miner_running") == 1
    entries = [json.loads(line) for line in up.output.splitlines() if line.startswith("{")]
    assert {"consumer", "miner", "up"} <= {entry["role"] for entry in entries}
    assert " | " not in up.output
