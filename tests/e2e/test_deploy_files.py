"""What deploy/ asks for, as Compose and kustomize render it. test_deploy.py runs it."""

import re
import shutil

import llvmlite.binding as llvm
import pytest

from boughtwith.miner._runtime.memory import DEFAULT_LIMIT_MB
from boughtwith.service.api.hosting.server import UVICORN_OPTIONS
from tests.e2e.deploy import (
    CHECKOUT,
    DEPLOY,
    ROLES,
    SECRETS,
    compose_config,
    dockerfile_stages,
    kustomize_build,
    pod_of,
)
from tests.servers.kafka import POM

DRAIN_SECONDS = UVICORN_OPTIONS["timeout_graceful_shutdown"]
MANUAL = CHECKOUT / "docs" / "deployment.md"
COUNT_BITS = """
    declare i64 @llvm.ctpop.i64(i64)
    define i64 @count(i64 %word) {
        %bits = call i64 @llvm.ctpop.i64(i64 %word)
        ret i64 %bits
    }
"""


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return compose_config(tmp_path_factory.mktemp("compose"))["services"]


@pytest.fixture(scope="module")
def objects():
    return kustomize_build()


def mebibytes(quantity):
    return int(quantity[:-2]) * {"Mi": 1, "Gi": 1024}[quantity[-2:]]


def test_the_image_runs_as_a_numbered_user_so_that_kubernetes_can_tell_it_is_not_root():
    assert all(int(number) > 0 for number in dockerfile_stages()[""].last("USER").split(":"))


@pytest.mark.parametrize(
    ("architecture", "triple", "instruction"),
    [("amd64", "x86_64-linux-gnu", "popcnt"), ("arm64", "aarch64-linux-gnu", "cnt")],
)
def test_the_kernels_are_built_for_one_named_processor_that_counts_bits(
    architecture, triple, instruction
):
    stages = dockerfile_stages(architecture)
    built_for, run_on = (
        {"cpu": each["NUMBA_CPU_NAME"], "features": each["NUMBA_CPU_FEATURES"]}
        for each in (stages["build"].environment, stages[""].environment)
    )
    assert built_for == run_on
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target = llvm.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip(f"this LLVM can't compile for {architecture}")
    machine = target.create_target_machine(**built_for)
    assert f"\t{instruction}" in machine.emit_assembly(llvm.parse_assembly(COUNT_BITS))


def test_compose_publishes_only_the_api_and_only_on_loopback(services):
    published = [
        (name, port["host_ip"], port["published"], str(port["target"]))
        for name, service in services.items()
        for port in service.get("ports", [])
    ]
    listens_on = services["api"]["environment"]["BOUGHTWITH_PORT"]
    assert published == [("api", "127.0.0.1", "8000", listens_on)]


@pytest.mark.parametrize("name", SECRETS)
def test_compose_has_no_default_for_a_secret(name, tmp_path):
    with pytest.raises(AssertionError, match=f"{name} is missing a value: set it"):
        compose_config(tmp_path, SECRETS | {name: ""})


def test_no_secret_is_a_process_argument_and_only_the_api_has_the_tokens(services):
    for name, service in services.items():
        arguments = str([service.get("command"), service["healthcheck"]])
        assert not any(secret in arguments for secret in SECRETS.values())
        assert ("BOUGHTWITH_ADMIN_TOKEN" in service["environment"]) == (name == "api")


def test_every_container_restarts_and_has_time_to_stop(services):
    assert services.keys() == {*ROLES, "kafka", "redis"}
    assert all(service["restart"] == "unless-stopped" for service in services.values())
    assert all("stop_grace_period" in service for service in services.values())
    assert int(services["api"]["stop_grace_period"].removesuffix("s")) > DRAIN_SECONDS


def test_compose_gives_further_settings_to_every_role(tmp_path):
    services = compose_config(tmp_path, settings="BOUGHTWITH_WINDOW_DAYS=7")["services"]
    assert {services[role]["environment"]["BOUGHTWITH_WINDOW_DAYS"] for role in ROLES} == {"7"}


def test_compose_has_the_kafka_version_that_the_tests_run(services):
    image, version = services["kafka"]["image"].split(":")
    assert image == "apache/kafka"
    assert f"<version>{version}</version>" in POM.read_text()


@pytest.mark.parametrize("role", ROLES)
def test_a_pod_is_restricted_and_gets_no_variables_about_services(role, objects):
    pod = pod_of(objects, role)
    (container,) = pod["containers"]
    assert pod["enableServiceLinks"] is pod["automountServiceAccountToken"] is False
    assert pod["securityContext"] | container["securityContext"] == {
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert "cpu" not in container["resources"]["limits"]


def test_the_operator_creates_the_secrets_as_the_manual_says(objects):
    sources = [each for role in ROLES for each in pod_of(objects, role)["containers"][0]["envFrom"]]
    needed = {source["secretRef"]["name"] for source in sources if "secretRef" in source}
    assert needed == set(re.findall(r"create secret generic (\S+)", MANUAL.read_text()))
    assert "Secret" not in {kind for kind, _ in objects}


def test_the_service_the_autoscaler_and_the_budget_select_the_api_alone(objects):
    def selected(selector):
        return [
            name
            for (kind, name), each in objects.items()
            if kind == "Deployment"
            and selector.items() <= each["spec"]["template"]["metadata"]["labels"].items()
        ]

    api = "boughtwith-api"
    assert selected(objects["Service", api]["spec"]["selector"]) == [api]
    assert selected(objects["PodDisruptionBudget", api]["spec"]["selector"]["matchLabels"]) == [api]
    assert objects["HorizontalPodAutoscaler", api]["spec"]["scaleTargetRef"]["name"] == api
    assert "replicas" not in objects["Deployment", api]["spec"]


def test_an_api_pod_has_time_to_leave_the_service_and_then_to_drain(objects):
    pod = pod_of(objects, "api")
    _, seconds = pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    assert pod["terminationGracePeriodSeconds"] > int(seconds) + DRAIN_SECONDS


def test_the_re_miner_has_room_for_itemsets_and_rules_at_their_limit(objects):
    (settings,) = (each["data"] for (kind, _), each in objects.items() if kind == "ConfigMap")
    assert int(settings["BOUGHTWITH_MINING_MEMORY_MB"]) == DEFAULT_LIMIT_MB
    resources = pod_of(objects, "miner")["containers"][0]["resources"]
    usual, most = (mebibytes(resources[kind]["memory"]) for kind in ("requests", "limits"))
    assert most >= usual + 2 * DEFAULT_LIMIT_MB


def test_the_manuals_overlay_sets_the_image_and_a_setting(tmp_path):
    shutil.copytree(DEPLOY / "kubernetes", tmp_path / "kubernetes")
    (overlay := tmp_path / "shop").mkdir()
    example, _ = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (overlay / "kustomization.yaml").write_text(example)
    objects = kustomize_build(overlay)
    for role in ROLES:
        (container,) = pod_of(objects, role)["containers"]
        assert container["image"] == "YOUR-REGISTRY/boughtwith:0.2.0"
        settings = objects["ConfigMap", container["envFrom"][0]["configMapRef"]["name"]]["data"]
        assert settings.keys() == {"BOUGHTWITH_MINING_MEMORY_MB", "BOUGHTWITH_WINDOW_DAYS"}


def test_the_manuals_second_overlay_starts_mappers_and_gives_the_api_their_mapping(tmp_path):
    shutil.copytree(DEPLOY / "kubernetes", tmp_path / "kubernetes")
    (overlay := tmp_path / "shop").mkdir()
    _, example = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (overlay / "kustomization.yaml").write_text(example)
    (overlay / "mapping.toml").write_text("[[source]]")
    objects = kustomize_build(overlay)
    assert objects["Deployment", "boughtwith-mapper"]["spec"]["replicas"] == 2
    for role in (*ROLES, "mapper"):
        pod = pod_of(objects, role)
        (container,) = pod["containers"]
        settings = objects["ConfigMap", container["envFrom"][0]["configMapRef"]["name"]]["data"]
        folder, _, file = settings["BOUGHTWITH_KAFKA_MAPPING"].rpartition("/")
        (name,) = (one["name"] for one in container["volumeMounts"] if one["mountPath"] == folder)
        (source,) = (one["configMap"]["name"] for one in pod["volumes"] if one["name"] == name)
        assert objects["ConfigMap", source]["data"] == {file: "[[source]]"}


def test_compose_with_a_mapping_runs_a_mapper_and_no_kafka_of_its_own(tmp_path):
    shutil.copy(DEPLOY / "compose.mapper.yaml", tmp_path)
    chosen = {"COMPOSE_FILE": "compose.yaml:compose.mapper.yaml"}
    variables = SECRETS | chosen | {"BOUGHTWITH_KAFKA_BROKERS": "theirs:9092"}
    services = compose_config(tmp_path, variables)["services"]
    assert services.keys() == {*ROLES, "mapper", "redis"}
    assert services["mapper"]["command"] == ["run", "mapper"]
    for role in (*ROLES, "mapper"):
        environment, (config,) = services[role]["environment"], services[role]["configs"]
        assert environment["BOUGHTWITH_KAFKA_BROKERS"] == "theirs:9092"
        assert environment["BOUGHTWITH_KAFKA_MAPPING"] == config["target"]
