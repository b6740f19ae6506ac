"""Fetches schemas from a Confluent-compatible registry. It only ever reads."""

import json
import ssl
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import PermanentError, SettingsError, UnavailableError
from boughtwith.service.mapping.formats.framing import UnknownSchemaError

_REPLY_SECONDS = 5
_NO_SUCH_SCHEMA = range(40400, 40500)
"""A 404 without such an `error_code` comes from a wrong address, and says nothing of the record."""


class Schema(NamedTuple):
    format: str
    text: str
    references: dict[str, str]
    """Every schema that it needs, by name, each after those that it needs in turn."""


class Registry:
    def __init__(self, url: str, ca_file: Path | None = None) -> None:
        try:
            address = httpx.URL(url)
            trusted = ssl.create_default_context(cafile=ca_file)
        except httpx.InvalidURL:  # Its words may repeat the password.
            raise SettingsError(
                "BOUGHTWITH_SCHEMA_REGISTRY_URL is not a URL. Percent-encode its credentials."
            ) from None
        except ssl.SSLError:
            raise SettingsError(f"{ca_file} holds no certificate in PEM.") from None
        self._address = address.copy_with(userinfo=b"")
        self._client = httpx.Client(
            base_url=self._address,
            auth=(address.username, address.password) if address.userinfo else None,
            verify=trusted,
            timeout=_REPLY_SECONDS,
        )

    def schema(self, path: str) -> Schema:
        reply, query = self._get(path, {}), {}
        if (kind := reply.get("schemaType") or "AVRO") == "PROTOBUF":
            query = {"format": "serialized"}  # a descriptor, which needs no compiler
            reply = self._get(path, query)
        references: dict[str, str] = {}
        if kind != "JSON":  # which is read without its schema
            self._follow(reply, query, references, {"": len(reply["schema"])})
        return Schema(kind, reply["schema"], references)

    def close(self) -> None:
        self._client.close()

    def _follow(
        self, reply: Any, query: dict[str, str], found: dict[str, str], sizes: dict[str, int]
    ) -> None:
        """`sizes` has each schema that was asked for, by name. The first has none."""
        for reference in reply.get("references") or ():
            if (name := reference["name"]) not in sizes:
                if len(sizes) > (most := limits.SCHEMA_REFERENCES):
                    raise PermanentError(f"A schema in the registry may refer to {most} others.")
                subject = quote(reference["subject"], safe="")
                path = f"subjects/{subject}/versions/{reference['version']}"
                needed = self._get(path, {**query, "deleted": "true"}, sum(sizes.values()))
                sizes[name] = len(needed["schema"])
                self._follow(needed, query, found, sizes)
                found[name] = needed["schema"]

    def _get(self, path: str, query: dict[str, str], size_so_far: int = 0) -> dict[str, Any]:
        who = f"The schema registry at {self._address}"
        body = bytearray()
        try:
            with self._client.stream("GET", path, params=query) as response:
                for part in response.iter_bytes():
                    body += part
                    if size_so_far + len(body) > (most := limits.SCHEMA_BYTES):
                        raise PermanentError(f"{who} gave over {most:,} bytes for one schema.")
        except httpx.HTTPError as error:
            raise UnavailableError(f"{who} can't be reached: {error}") from None
        try:
            reply = dict(json.loads(body))
        except (ValueError, TypeError):
            reply = {}
        if response.is_success and isinstance(reply.get("schema"), str):
            return reply
        if response.status_code == 404 and reply.get("error_code") in _NO_SUCH_SCHEMA:
            raise UnknownSchemaError(f"the schema registry has no {path}")
        answer = f"{who} answered {response.status_code} {response.reason_phrase}"
        if response.status_code in (401, 403):
            raise UnavailableError(f"{answer}. Check the credentials in its URL.")
        raise UnavailableError(f"{answer}, and gave no schema.")
