"""Tells each record's format by its framing, and decodes it with the schema that wrote it."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

from pydantic_core import from_json

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import PermanentError
from boughtwith.service.domain.faults import plainly
from boughtwith.service.mapping.formats import framing
from boughtwith.service.mapping.formats.framing import Headers, UnknownSchemaError
from boughtwith.service.settings import Settings

if TYPE_CHECKING:
    from boughtwith.service.mapping.formats.registry import Registry

_Read = Callable[[bytes], Any]
_FORMATS = {"AVRO": "Avro", "PROTOBUF": "Protobuf", "JSON": "JSON Schema"}


class UnreadableError(Exception):
    """The fault is in this record, and the message repeats none of its content."""


class Decoder:
    """Raises UnavailableError while a schema that may exist can't be had or used."""

    def __init__(self, registry: "Registry | None" = None) -> None:
        self._registry = registry
        self._readers: dict[bytes, tuple[str, _Read]] = {}

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        if not (url := settings.schema_registry_url):
            return cls()
        from boughtwith.service.mapping.formats.registry import Registry  # It loads httpx.

        return cls(Registry(url.get_secret_value(), settings.schema_registry_ca_file))

    def value(self, data: bytes, headers: Headers = ()) -> Any:
        if framed := _unframed(data, headers, framing.VALUE_HEADER):
            return self._read(*framed)
        try:
            return from_json(data)
        except ValueError as error:
            cause = f"the record is neither JSON nor framed for a schema registry: {plainly(error)}"
            raise UnreadableError(cause) from None

    def key(self, data: bytes | None, headers: Headers = ()) -> Any:
        """One that is neither framed nor a JSON object or string is text."""
        if data is None:
            return None
        if framed := _unframed(data, headers, framing.KEY_HEADER):
            return self._read(*framed)
        try:
            return from_json(data) if data.startswith((b"{", b'"')) else data.decode()
        except ValueError:
            raise UnreadableError("the key is neither JSON nor text") from None

    def close(self) -> None:
        if self._registry:
            self._registry.close()

    def _read(self, schema: bytes, payload: bytes) -> Any:
        if schema not in self._readers:
            self._readers[schema] = self._reader(framing.path_of(schema))
        name, read = self._readers[schema]
        try:
            return read(payload)
        except Exception:  # Damaged bytes make the libraries raise almost anything.
            cause = f"the record is not {name} as in the registry's {framing.path_of(schema)}"
            raise UnreadableError(cause) from None

    def _reader(self, path: str) -> tuple[str, _Read]:
        if self._registry is None:
            raise UnreadableError(
                "the record is Avro, Protobuf or JSON Schema, framed for a schema registry, "
                "and BOUGHTWITH_SCHEMA_REGISTRY_URL is not set"
            )
        try:
            schema = self._registry.schema(path)
        except UnknownSchemaError as error:
            raise UnreadableError(str(error)) from None
        if (name := _FORMATS.get(schema.format)) is None:
            raise UnreadableError(f"{path} is not {', '.join(_FORMATS.values())}")
        if schema.format == "JSON":
            return name, from_json
        try:
            module = import_module(f"{__package__}.{name.lower()}")
        except ImportError:
            raise PermanentError(
                f"A record is {name}, which needs: pip install 'boughtwith[registry]'"
            ) from None
        try:
            return name, module.reader(schema)
        except Exception as error:
            raise PermanentError(f"The registry's {path} can't be used: {error}") from None


def _unframed(data: bytes, headers: Headers, header: str) -> tuple[bytes, bytes] | None:
    if len(data) > limits.MAPPED_RECORD_BYTES:
        raise UnreadableError(f"a key or a value may have {limits.MAPPED_RECORD_BYTES:,} bytes")
    return framing.unframed(data, headers, header)
