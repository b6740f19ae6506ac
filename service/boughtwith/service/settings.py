"""Every setting, read from BOUGHTWITH_<NAME> variables."""

import difflib
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from boughtwith.miner._runtime.memory import DEFAULT_LIMIT_MB
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.domain.engines import EngineName
from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.domain.kafka_properties import REPLY_MS, Properties, parse_properties

PREFIX = "BOUGHTWITH_"
DEFAULT_NAMESPACE, FIRST_TOPIC = "boughtwith", "cart-events"
LONGEST_REMINE_WAIT = 30
"""Seconds, unless `remine_interval` is set."""
OLDEST_REDIS = 7
_ORIGIN = re.compile(r"\*|[a-z]+://[a-z0-9_.:\[\]-]+")
_SHORTEST_SECRET = 16
_PAIR = re.compile(r"([\w.-]+) *= *([!-~]*)")
_MSK_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")

Seconds = Annotated[PositiveFloat, Field(allow_inf_nan=False)]
ItemId = Literal["sku", "product", "variant"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]


def _default_topic(settings: dict[str, Any]) -> str:
    if (namespace := settings.get("namespace", DEFAULT_NAMESPACE)) == DEFAULT_NAMESPACE:
        return FIRST_TOPIC
    in_ascii = namespace.encode("ascii", "backslashreplace").decode().replace("\\", "-")
    return f"{FIRST_TOPIC}-{in_ascii}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    url: str | None = Field(None, pattern=r"^https?://")
    """Where the command line finds the service. By default, where `up` is listening."""
    data_dir: Path | None = None
    """Where `up` keeps its data and tokens. By default, in the user's data folder."""
    host: str = "127.0.0.1"
    """The address that the API listens on."""
    port: int = Field(8000, ge=1, le=65535)
    """The port that the API listens on."""
    workers: PositiveInt = 1
    """The number of API processes."""
    admin_token: SecretStr | None = None
    """Allows every call. To rotate it, list several, separated by commas."""
    ingest_token: SecretStr | None = None
    """Allows sending events and importing orders, and nothing else. It may be a list too."""
    read_token: SecretStr | None = None
    """For a shop's own servers: gets exact figures with recommendations, and may name a customer.
    It may be a list too."""
    merchandiser_token: SecretStr | None = None
    """`name:token`, or several separated by commas. The token alone lets that person see and
    correct suggestions, but not touch orders, versions or customers."""
    metrics_token: SecretStr | None = None
    """Allows reading all of [`/metrics`](monitoring.md), and nothing else. It may be a list too."""
    customer_secret: SecretStr | None = None
    """Switches on everything about [customers](customers.md). Give every role the same one, of 16
    or more random characters. Without it, their ids are dropped."""
    cors_origins: str | None = None
    """The sites whose pages may ask for recommendations, such as `https://shop.example`,
    separated by commas, or `*` for all."""
    probe_port: int | None = Field(None, ge=1, le=65535)
    """Where `run consumer`, `run miner` and `run mapper` serve `/healthz` and `/metrics`, on
    `HOST`. `up` ignores it."""
    log_format: Literal["text", "json"] = "text"
    """How the roles log: `text`, or `json` for one object a line."""

    holdout: float = Field(0, ge=0, lt=1)
    """The share of carts that get no suggestions, so that the [results](results.md) can show what
    the others gain. Changing it starts a new test."""

    shopify_secret: SecretStr | None = None
    """Switches on Shopify's [webhook](webhooks.md), and checks its signatures."""
    woocommerce_secret: SecretStr | None = None
    """The same for WooCommerce."""
    item_id: ItemId = "sku"
    """What a webhook takes as an item's id: its `sku`, or the `product` or `variant` id."""

    redis_url: SecretStr | None = None
    """`redis://`, `unix://`, `redis+sentinel://` or `redis+cluster://`, with `rediss` for TLS.
    Without it, `up` starts a private Redis."""
    namespace: str = Field(DEFAULT_NAMESPACE, pattern=r"^[\w.-]+$")
    """Starts every Redis key, and names the Kafka consumer group and default topic. Give each
    shop its own."""

    kafka_brokers: str | None = None
    """`host:port`, separated by commas. Without it, the event log is a Redis Stream."""
    event_log: Literal["kafka", "redis"] = "kafka"
    """With `redis`, the event log is a Redis Stream even with `KAFKA_BROKERS`, and Kafka is only
    read."""
    kafka_topic: str = Field(default_factory=_default_topic, pattern=r"^[A-Za-z0-9._-]+$")
    """The topic that holds one shop's events. By default `cart-events`, or with another namespace,
    `cart-events-NAMESPACE`."""
    kafka_routed_partitions: PositiveInt | None = None
    """How many partitions the API spreads carts over. By default, as many as it first found."""
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """How to connect to the brokers."""
    kafka_sasl_mechanism: Mechanism = "PLAIN"
    """How to sign in, with a `SASL_` protocol: `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`,
    [`OAUTHBEARER`](managed-kafka.md#oauth) or [`AWS_MSK_IAM`](managed-kafka.md#amazon-msk)."""
    kafka_username: str | None = None
    """The SASL user, or OAuth's client id."""
    kafka_password: SecretStr | None = None
    """The SASL password, or OAuth's client secret."""
    kafka_oauth_token_url: str | None = Field(None, pattern=r"^https?://[^\s/@\[\]]+(/\S*)?$")
    """The token endpoint, for `OAUTHBEARER`."""
    kafka_oauth_scope: str | None = None
    """The scope to ask it for."""
    kafka_oauth_extensions: str | None = None
    """SASL extensions to send with the token: `name=value`, separated by commas."""
    kafka_ca_file: FilePath | None = None
    """The authority that signed the brokers' certificates. By default, the system's."""
    kafka_cert_file: FilePath | None = None
    """The client certificate, for mutual TLS."""
    kafka_key_file: FilePath | None = None
    """The client certificate's key."""
    kafka_properties: str | None = None
    """[Properties](managed-kafka.md#client-properties) for Kafka's clients, such as
    `compression.type=none,request.timeout.ms=60000`."""

    kafka_mapping: FilePath | None = None
    """A [mapping file](mappings.md), which turns your own topics' records, or other platforms'
    webhooks, into events."""
    schema_registry_url: SecretStr | None = None
    """A Confluent-compatible registry, for Avro, Protobuf and JSON Schema in those topics. With
    credentials, `https://KEY:SECRET@host`, percent-encoded."""
    schema_registry_ca_file: FilePath | None = None
    """The authority that signed the registry's certificate. By default, the system's."""

    grace_period: Seconds = 600
    """For how many seconds after a cart's last event an earlier one may still arrive."""
    cart_timeout: Seconds = 604_800
    """The idle seconds after which a cart is abandoned."""
    count_abandoned: bool = False
    """Mine abandoned carts as if they were orders."""

    window_days: Seconds = 90
    """Mine the baskets of this many days before the newest one."""
    window_min_baskets: int = Field(100_000, ge=0)
    """Reach further back until the window holds this many baskets."""
    order_budget_mb: int = Field(256, ge=0)
    """The memory for orders that are older than the [window](events.md#the-window). Past it,
    the oldest are deleted."""
    remine_interval: Seconds | None = None
    """Fixed seconds between scheduled re-mines. By default, they
    [follow new orders](operations.md#how-often-it-re-mines) at once, within a quarter of a core."""
    min_count: PositiveInt | None = None
    """Keep all rules that are in this many baskets. By default, each product keeps
    [its own best rules](ranking.md#which-rules-are-kept)."""
    min_support: float | None = Field(None, gt=0, le=1)
    """The same as a share of all baskets."""
    min_confidence: float = Field(0, ge=0, le=1)
    """The confidence that a rule needs."""
    max_length: int = Field(3, ge=2)
    """The most items in a rule, counting both sides."""
    rule_budget_mb: PositiveInt | None = None
    """Keep all rules that reach one count, the lowest that fits each length into this memory. With
    `PICK=lift` or a `MAX_LENGTH` over 3, it is 64 by default."""
    mining_memory_mb: PositiveInt = DEFAULT_LIMIT_MB
    """A re-mine whose itemsets or rules would need more fails, and says why."""
    engine: EngineName = "local"
    """Where the re-miner mines: `local`, in its own process, or `spark`, on [Spark](spark.md)."""
    pick: Literal["evidence", "lift"] = "evidence"
    """Which items get into an answer: those with the most evidence, or the highest lifts."""

    @property
    def keeps_rules_per_product(self) -> bool:
        """Not if the operator has asked for the textbook, or for all rules that reach a count."""
        has_threshold = self.min_count or self.min_support or self.rule_budget_mb
        return self.pick == "evidence" and self.max_length <= 3 and not has_threshold

    @property
    def client_properties(self) -> Properties:
        return parse_properties(split_pairs(self.kafka_properties or ""))

    @property
    def msk_region(self) -> str | None:
        """The brokers' region, which need not be the one that we run in."""
        named = _MSK_HOST.search(self.kafka_brokers or "")
        return named[1] if named else os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")

    @property
    def logs_to_kafka(self) -> bool:
        return bool(self.kafka_brokers) and self.event_log == "kafka"

    def stretched(self, deadline: float) -> float:
        """A deadline that waits for Kafka, grown in step with a longer request time-out."""
        return deadline * max(1, self.client_properties.request_timeout_ms / REPLY_MS)

    @property
    def longest_remine_wait(self) -> float:
        return self.remine_interval or LONGEST_REMINE_WAIT

    def customer_key(self) -> CustomerKey | None:
        secret = self.customer_secret
        return CustomerKey(secret.get_secret_value()) if secret else None

    def customer_tag(self) -> int | None:
        return key.tag if (key := self.customer_key()) else None

    @field_validator("customer_secret")
    @classmethod
    def _refuse_weak_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        # Each customer sees a signature, and can try secrets against it at leisure.
        if secret is not None and len(secret.get_secret_value().strip()) < _SHORTEST_SECRET:
            raise ValueError(
                f"should have {_SHORTEST_SECRET} or more random characters. "
                "Make one with: openssl rand -hex 32"
            )
        return secret

    @field_validator("kafka_properties")
    @classmethod
    def _check_properties(cls, text: str | None) -> str | None:
        parse_properties(split_pairs(text or ""))
        return text

    @field_validator("kafka_oauth_extensions")
    @classmethod
    def _check_extensions(cls, text: str | None) -> str | None:
        for name, value in split_pairs(text or "").items():
            if not (name.isascii() and name.isalpha() and value) or name == "auth":  # RFC 7628
                raise ValueError(f"{name} needs a value, and a name of letters other than auth")
        return text

    @field_validator("schema_registry_url")
    @classmethod
    def _require_http(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None and not url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("should start with http:// or https://")
        return url

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.min_count and self.min_support:
            raise ValueError(f"set {PREFIX}MIN_COUNT or {PREFIX}MIN_SUPPORT, not both")
        if not all(map(_ORIGIN.fullmatch, split_list(self.cors_origins or ""))):
            raise ValueError(
                f"{PREFIX}CORS_ORIGINS should list origins such as https://shop.example, "
                "in lower case and with no path"
            )
        return self

    @model_validator(mode="after")
    def _check_sign_in(self) -> Self:
        mechanism, protocol = self.kafka_sasl_mechanism, self.kafka_security_protocol
        chosen = f"{PREFIX}KAFKA_SASL_MECHANISM={mechanism}"
        credentials = {bool(self.kafka_username), bool(self.kafka_password)}
        if mechanism == "AWS_MSK_IAM":
            if protocol != "SASL_SSL" or any(credentials):
                raise ValueError(
                    f"{chosen} needs {PREFIX}KAFKA_SECURITY_PROTOCOL=SASL_SSL, "
                    "and no username or password"
                )
            if not self.msk_region:
                raise ValueError(f"{chosen} needs AWS_REGION, since no broker's name has a region")
            if not find_spec("aws_msk_iam_sasl_signer"):
                raise ValueError(f"{chosen} needs AWS's signer: pip install 'boughtwith[msk]'")
        elif credentials != {protocol.startswith("SASL")}:
            raise ValueError(
                f"{PREFIX}KAFKA_USERNAME, {PREFIX}KAFKA_PASSWORD and a SASL_ value of "
                f"{PREFIX}KAFKA_SECURITY_PROTOCOL go together"
            )
        if mechanism == "OAUTHBEARER":
            if not (self.kafka_oauth_token_url and all(credentials)):
                raise ValueError(
                    f"{chosen} needs {PREFIX}KAFKA_OAUTH_TOKEN_URL, and the client's id and secret "
                    f"as {PREFIX}KAFKA_USERNAME and {PREFIX}KAFKA_PASSWORD"
                )
        elif self.kafka_oauth_token_url or self.kafka_oauth_scope or self.kafka_oauth_extensions:
            raise ValueError(f"{PREFIX}KAFKA_OAUTH_ settings are for OAUTHBEARER, not for {chosen}")
        return self


def split_list(text: str) -> list[str]:
    """The entries of a setting that lists several."""
    return list(filter(None, map(str.strip, text.split(","))))


def split_pairs(text: str) -> dict[str, str]:
    """The entries of a setting that lists `name=value`, with commas or on lines of their own."""
    pairs: dict[str, str] = {}
    for number, entry in enumerate(split_list(text.replace("\n", ",")), 1):
        if not (pair := _PAIR.fullmatch(entry)):
            raise ValueError(f"entry {number} should be name=value, with a comma before the next")
        if pair[1] in pairs:
            raise ValueError(f"{pair[1]} is given twice")
        pairs[pair[1]] = pair[2]
    return pairs


def variable(field: str) -> str:
    return PREFIX + field.upper()


def load_settings(**options: Any) -> Settings:
    """Read the environment. Command-line options that are not None take precedence."""
    known = [variable(field) for field in Settings.model_fields]
    for name in os.environ:
        if name.upper().startswith(PREFIX) and name.upper() not in known:
            closest = difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.85)
            hint = f" Did you mean {closest[0]}?" if closest else ""
            raise SettingsError(f"{name} is not a setting.{hint}")
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        # Pydantic's own text repeats the value, which may be a secret.
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        raise SettingsError(
            f"{variable(str(first['loc'][0]))}: {message}" if first["loc"] else message
        ) from None
