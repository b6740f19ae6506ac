"""The image is built, and run as Compose and as Kubernetes would run it, but with no containers."""

import ast
import json
import random
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import pytest
import redis

from boughtwith.service.programs import find_redis
from tests.e2e.deploy import (
    ROLES,
    SECRETS,
    ComposeKafka,
    ComposeRedis,
    Loopback,
    build_image,
    compose_config,
    kustomize_build,
    pod_of,
)
from tests.e2e.processes import Process, User
from tests.servers.process import HOST
from tests.waiting import eventually

NOT_FOR_THE_IMAGE = {"closed_maximal", "significance", "rule_generation", "sharding"}
"""The modules whose kernels no role calls."""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build_image(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    return compose_config(tmp_path_factory.mktemp("compose"))


@pytest.fixture(scope="module")
def servers(compose, tmp_path_factory):
    """Compose's Kafka and Redis, which also serve as a cluster operator's own."""
    here = Loopback.of_servers()
    with (
        ComposeKafka(tmp_path_factory.mktemp("kafka"), compose, here),
        ComposeRedis(tmp_path_factory.mktemp("redis"), compose, here),
    ):
        yield here


def kernel_files(image):
    """Whatever a process compiles, it adds here."""
    files = Path(image.environment["NUMBA_CACHE_DIR"]).rglob("*.nb?")
    return {file.name: file.stat().st_mtime_ns for file in files}


def is_healthy(service, here, environment):
    kind, *command = here(service["healthcheck"]["test"])
    assert kind == "CMD"
    environment = environment | here(service["environment"])
    return subprocess.run(command, env=environment, capture_output=True).returncode == 0


def with_redis_on_the_path():
    return {"PATH": str(find_redis().parent)}


@contextmanager
def container(image, arguments, variables, here, home):
    """It has no variable but the image's and these, and must end well on SIGTERM."""
    user = User(home, json.loads(image.last("ENTRYPOINT")))
    user.environment = image.environment | here(
        {"BOUGHTWITH_HOST": image.environment["BOUGHTWITH_HOST"]} | variables
    )
    with Process(user, arguments, {}) as process:
        yield process
        assert process.stop(signal.SIGTERM) == 0, process.output
    # Numba's warning of a kernel that it can't keep would be plain text.
    assert all(map(json.loads, process.output.splitlines()))


def wait_for(check, process):
    eventually(lambda: process.process.poll() is not None or check())
    assert process.process.poll() is None, process.output


def orders(prefix, count):
    """Tea always goes with a cup. There are enough of them to tune on."""
    rng = random.Random(prefix)
    for number in range(count):
        items = [f"p{int(rng.paretovariate(0.4)) % 500}" for _ in range(rng.randint(1, 6))]
        items += ["tea", "cup"] * (number % 20 == 0)
        yield {"type": "checkout", "order_id": f"{prefix}{number}", "items": items}


def use_the_service(port):
    with httpx.Client(base_url=f"http://{HOST}:{port}/v1", trust_env=False, timeout=180) as http:

        def call(method, path, body=None, token="BOUGHTWITH_ADMIN_TOKEN"):
            headers = {"Authorization": f"Bearer {SECRETS[token]}"}
            response = http.request(method, path, json=body, headers=headers)
            assert response.is_success, response.text
            return response.json()

        def sell(events):
            call("POST", "events", list(events), "BOUGHTWITH_INGEST_TOKEN")
            call("POST", "admin/remine?wait=true")
            return call("GET", "admin/status")["versions"][0]

        def suggested(item, **options):
            answer = call("POST", "recommendations", {"items": [item], **options})
            return [line["item"] for line in answer["recommendations"]]

        assert suggested("tea") == []
        assert sell(orders("first", 8_000))["tuning"]["trials"]
        assert "cup" in suggested("tea")
        assert "cup" in suggested("tea", significant=True, min_lift=1.5, fallback="popular")
        explained = call("POST", "admin/explain", {"items": ["tea", "p1"], "why_not": "p2"})
        assert explained["matching_rules"] > 0
        assert call("GET", "admin/rules?q=p1&sort=count&descending=false")["rules"]
        assert call("GET", "admin/neighbours?item=tea")["edges"]

        jam = [{"type": "checkout", "order_id": f"j{n}", "items": ["jam", "bun"]} for n in range(9)]
        sell(jam[:-1])  # After a scheduled run, this one may tune again.
        assert sell(jam[-1:])["incremental"]
        assert suggested("jam") == ["bun"]
        sell({"type": "order_cancelled", "order_id": f"j{n}"} for n in range(9))
        assert suggested("jam") == []

        call("POST", "admin/catalog", [{"item": "cup", "parent": "crockery"}])
        sell(orders("second", 10))
        assert "crockery" in suggested("tea")
        call("POST", "admin/rollback")


def test_the_image_holds_every_kernel_but_those_for_analysis_and_spark(image):
    (package,) = Path(image.last("COPY").split()[-1]).glob("lib/*/site-packages/boughtwith")
    declared = {
        f"{file.stem}.{node.name}": node
        for file in package.rglob("*.py")
        if file.stem not in NOT_FOR_THE_IMAGE
        for node in ast.parse(file.read_text()).body
        if any(ast.unparse(it).endswith("kernel") for it in getattr(node, "decorator_list", []))
    }
    assert len(declared) > 50
    # A kernel that another one calls is compiled as part of it, and has no file.
    held, found = set(), declared.keys() & {name.rpartition("_")[0] for name in kernel_files(image)}
    while found:
        held |= found
        used = {getattr(part, "id", None) for name in found for part in ast.walk(declared[name])}
        found = {name for name, node in declared.items() if node.name in used} - held
    assert declared.keys() - held == set()


def test_the_compose_file_turns_orders_into_suggestions_and_compiles_nothing(
    image, compose, servers, tmp_path
):
    services, compiled = compose["services"], kernel_files(image)
    assert is_healthy(services["kafka"], servers, image.environment)
    assert is_healthy(services["redis"], servers, with_redis_on_the_path())
    places = {role: servers.with_own("8000", "9100") for role in ROLES}
    with ExitStack() as stack:
        for role, here in places.items():
            service = services[role]
            assert not is_healthy(service, here, image.environment)
            process = stack.enter_context(
                container(image, service["command"], service["environment"], here, tmp_path)
            )
            wait_for(partial(is_healthy, service, here, image.environment), process)
        use_the_service(places["api"].ports["8000"])
    assert kernel_files(image) == compiled


def test_the_kubernetes_pods_turn_orders_into_suggestions_and_compile_nothing(
    image, compose, servers, tmp_path
):
    objects, compiled = kustomize_build(), kernel_files(image)
    theirs = compose["services"]["api"]["environment"]
    secrets = {
        "boughtwith-servers": {
            "BOUGHTWITH_REDIS_URL": theirs["BOUGHTWITH_REDIS_URL"],
            "BOUGHTWITH_KAFKA_BROKERS": theirs["BOUGHTWITH_KAFKA_BROKERS"],
            "BOUGHTWITH_KAFKA_TOPIC": "from-pods",
            "BOUGHTWITH_NAMESPACE": "pods",
        },
        "boughtwith-tokens": {name: SECRETS[name] for name in SECRETS if name.endswith("TOKEN")},
    }

    def variables_of(spec):
        variables = {}
        for source in spec["envFrom"]:
            if "secretRef" in source:
                variables |= secrets[source["secretRef"]["name"]]
            else:
                variables |= objects["ConfigMap", source["configMapRef"]["name"]]["data"]
        return variables | {each["name"]: each["value"] for each in spec["env"]}

    def passes(probe, ports):
        url = f"http://{HOST}:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False).is_success

    ports = {}
    with ExitStack() as stack:
        for role in ROLES:
            (spec,), here = pod_of(objects, role)["containers"], servers.with_own("8000", "9100")
            process = stack.enter_context(
                container(image, spec["args"], variables_of(spec), here, tmp_path)
            )
            ports[role] = {port["name"]: here(str(port["containerPort"])) for port in spec["ports"]}
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                wait_for(partial(passes, spec[probe], ports[role]), process)
        (service_port,) = objects["Service", "boughtwith-api"]["spec"]["ports"]
        use_the_service(ports["api"][service_port["targetPort"]])
    assert kernel_files(image) == compiled


def test_the_compose_files_redis_wants_its_password_and_outlives_a_kill(compose, tmp_path):
    here, service = Loopback.of_servers(), compose["services"]["redis"]
    wrong = service | {"environment": {"REDISCLI_AUTH": "wrong"}}
    with (
        ComposeRedis(tmp_path, compose, here) as server,
        redis.Redis(HOST, here.ports["6379"], password=SECRETS["REDIS_PASSWORD"]) as client,
    ):
        assert not is_healthy(wrong, here, with_redis_on_the_path())
        client.set("kept", "yes")
        assert client.config_get("appendfsync") == {"appendfsync": "always"}
        server.kill()
        server.start()
        assert client.get("kept") == b"yes"
