"""A native Kafka with a SASL_SSL listener and a mutual-TLS one, under a throwaway authority.

`USERNAME` and the plain listener may do anything. Other clients of the token server need ACLs.
"""

from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

from tests.servers.kafka import KafkaServer
from tests.servers.oauth import AUDIENCE, CLIENT_SECRET, TokenServer
from tests.servers.process import HOST

USERNAME = "shop"
PASSWORD = "open-sesame"
LOGIN_MODULES = "org.apache.kafka.common.security"


class SecureKafkaServer(KafkaServer):
    def __init__(self, folder: Path, issuer: TokenServer) -> None:
        self.issuer = issuer
        self._issuer_keys = folder / "issuer.json"
        oauth = "listener.name.sasl_ssl.oauthbearer"
        self.ca_file = folder / "ca.pem"
        self.cert_file = folder / "client.pem"
        self.key_file = folder / "client.key"
        keystore = folder / "broker.pem"
        scram = f"{LOGIN_MODULES}.scram.ScramLoginModule required;"
        config = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{LOGIN_MODULES}.plain.PlainLoginModule required user_{USERNAME}="{PASSWORD}";'
            ),
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
            f"{oauth}.sasl.jaas.config": (
                f"{LOGIN_MODULES}.oauthbearer.OAuthBearerLoginModule required;"
            ),
            f"{oauth}.sasl.server.callback.handler.class": (
                f"{LOGIN_MODULES}.oauthbearer.OAuthBearerValidatorCallbackHandler"
            ),
            # With this, the broker ends a session when its token expires.
            f"{oauth}.connections.max.reauth.ms": 3_600_000,
            "sasl.oauthbearer.jwks.endpoint.url": self._issuer_keys.as_uri(),
            "sasl.oauthbearer.expected.audience": AUDIENCE,
            "sasl.oauthbearer.clock.skew.seconds": 0,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{USERNAME}",
            "ssl.principal.mapping.rules": f"RULE:^.*$/{USERNAME}/",
        }
        super().__init__(folder, config, protocols=("SSL", "SASL_SSL"))
        self.format_options = [
            f"--add-scram=SCRAM-SHA-{bits}=[name={USERNAME},password={PASSWORD}]"
            for bits in (256, 512)
        ]

        self._issuer_keys.write_text(issuer.public_keys())
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        client = authority.issue_cert("client.test")
        client.cert_chain_pems[0].write_to_path(self.cert_file)
        client.private_key_pem.write_to_path(self.key_file)
        broker = authority.issue_cert(HOST)
        keystore.write_bytes(_pkcs8(broker.private_key_pem) + broker.cert_chain_pems[0].bytes())

    def command(self) -> list[str | Path]:
        java, *arguments = super().command()
        allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={self._issuer_keys.as_uri()}"
        decisions = "-Dorg.slf4j.simpleLogger.log.kafka.authorizer.logger=debug"
        return [java, allowed, decisions, *arguments]

    def oauth_settings(self, client: str = USERNAME) -> dict[str, str]:
        return {
            "kafka_brokers": self.addresses["SASL_SSL"],
            "kafka_security_protocol": "SASL_SSL",
            "kafka_ca_file": str(self.ca_file),
            "kafka_sasl_mechanism": "OAUTHBEARER",
            "kafka_oauth_token_url": self.issuer.url,
            "kafka_oauth_extensions": "logicalCluster=lkc-1,identityPoolId=pool-1",
            "kafka_username": client,
            "kafka_password": CLIENT_SECRET,
        }


def _pkcs8(key: trustme.Blob) -> bytes:
    """The only form of key that Kafka reads."""
    return serialization.load_pem_private_key(key.bytes(), password=None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
