import pytest

from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.settings import load_settings
from boughtwith.service.wiring import run_role


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"MIN_CONUT": "3"}, "MIN_CONUT is not a setting. Did you mean BOUGHTWITH_MIN_COUNT"),
        ({"MIN_SUPPORT": "5"}, "BOUGHTWITH_MIN_SUPPORT: .* less than or equal to 1"),
        ({"PICK": "best"}, "BOUGHTWITH_PICK: .*'evidence' or 'lift'"),
        ({"MIN_COUNT": "3", "MIN_SUPPORT": "0.1"}, "not both"),
        ({"KAFKA_PASSWORD": "hunter2"}, "go together"),
        ({"KAFKA_PROPERTIES": "acks=1"}, "PROPERTIES: acks can't be changed, since an ack"),
        ({"KAFKA_PROPERTIES": "isolation.level=read_uncommitted"}, "can't be changed"),
        ({"KAFKA_PROPERTIES": "request_timeout_ms=1"}, r"Did you mean request\.timeout\.ms"),
        ({"KAFKA_PROPERTIES": "colour=hunter2"}, "colour is not a property .* client.id, "),
        ({"KAFKA_PROPERTIES": "sasl.password=hunter2"}, "settings of their own"),
        ({"KAFKA_PROPERTIES": "linger.ms=1,hunter2"}, "entry 2 should be name=value"),
        ({"KAFKA_PROPERTIES": "client.id=a linger.ms=1"}, "with a comma before the next"),
        ({"KAFKA_PROPERTIES": "linger.ms=1\nlinger.ms=2"}, "linger.ms is given twice"),
        ({"KAFKA_PROPERTIES": "compression.type=hunter2"}, "compression.type: .*'none'"),
        ({"KAFKA_PROPERTIES": "max.request.size=65536"}, "max.request.size: .* 910000"),
        ({"KAFKA_PROPERTIES": "connections.max.idle.ms=5000"}, "more than request.timeout.ms"),
        ({"KAFKA_SASL_MECHANISM": "OAUTHBEARER"}, "needs BOUGHTWITH_KAFKA_OAUTH_TOKEN_URL"),
        ({"KAFKA_SASL_MECHANISM": "AWS_MSK_IAM"}, "PROTOCOL=SASL_SSL"),
        ({"KAFKA_OAUTH_SCOPE": "kafka"}, "are for OAUTHBEARER"),
        ({"KAFKA_OAUTH_TOKEN_URL": "https://id:hunter2@idp.example/token"}, "TOKEN_URL"),
        ({"KAFKA_OAUTH_EXTENSIONS": "extension_logicalCluster=a"}, "a name of letters"),
        ({"SCHEMA_REGISTRY_URL": "key:hunter2@registry.example"}, "should start with http"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(f"BOUGHTWITH_{name}", value)
    with pytest.raises(SettingsError, match=message) as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "topic"),
    [
        ({}, "cart-events"),
        ({"namespace": "toys"}, "cart-events-toys"),
        ({"namespace": "bücher"}, "cart-events-b-xfccher"),
        ({"namespace": "toys", "kafka_topic": "cart-events"}, "cart-events"),
    ],
)
def test_each_namespace_has_its_own_default_topic(options, topic):
    assert load_settings(**options).kafka_topic == topic


def test_the_api_does_not_start_without_tokens(settings):
    with pytest.raises(SettingsError, match="BOUGHTWITH_ADMIN_TOKEN is not set"):
        run_role("api", settings)
