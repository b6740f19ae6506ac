"""A stand-in for a schema registry: the calls of Confluent's API that serializers make."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import unquote, urlsplit
from uuid import UUID

from tests.servers.process import HOST, free_port


class Registry:
    """It checks no compatibility. Its schemas and port stay the same across `stop` and `start`.

    `login` is `name:password`. Set `status` to answer every request with that error.
    """

    def __init__(self, login: str | None = None) -> None:
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.authorization = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        self.status: int | None = None
        self.requests: list[str] = []
        self._schemas: list[dict[str, Any]] = []
        self._subjects: dict[str, list[int]] = {}

    def start(self) -> None:
        self._server = ThreadingHTTPServer((HOST, self.port), _handler(self))
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def register(self, subject: str, schema: dict[str, Any]) -> dict[str, Any]:
        """`schema` has the text under "schema", and may have "schemaType" and "references"."""
        if schema not in self._schemas:
            self._schemas.append(schema)
        versions = self._subjects.setdefault(subject, [])
        if (number := self._schemas.index(schema) + 1) not in versions:
            versions.append(number)
        return self._version(subject, versions.index(number) + 1)

    def answer(self, path: list[str], body: dict[str, Any]) -> dict[str, Any]:
        schema = {key: body[key] for key in ("schema", "schemaType", "references") if body.get(key)}
        match path:
            case ["schemas", "ids", number] if int(number) > 0:
                return self._schemas[int(number) - 1]
            case ["schemas", "guids", guid]:
                return self._schemas[UUID(guid).int - 1]
            case ["subjects", subject, "versions"] if schema:
                return self.register(subject, schema)
            case ["subjects", subject, "versions", version]:
                latest = len(self._subjects[subject])
                return self._version(subject, latest if version == "latest" else int(version))
            case ["subjects", subject] if schema in self._schemas and subject in self._subjects:
                return self.register(subject, schema)
        raise LookupError

    def _version(self, subject: str, version: int) -> dict[str, Any]:
        number = self._subjects[subject][version - 1]
        ids = {"id": number, "guid": str(UUID(int=number))}
        return {"subject": subject, "version": version, **ids, **self._schemas[number - 1]}


def _handler(registry: Registry) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            registry.requests.append(self.path)
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            path = [unquote(step) for step in urlsplit(self.path).path.split("/")[1:]]
            if registry.authorization not in (None, self.headers["Authorization"]):
                return self._send(401, {"error_code": 401, "message": "Unauthorized"})
            if status := registry.status:
                return self._send(status, {"error_code": status, "message": "Failed"})
            try:
                self._send(200, registry.answer(path, body))
            except LookupError:
                self._send(404, {"error_code": 40403, "message": "Schema not found"})

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, *_: Any) -> None:
            pass

        def _send(self, status: int, answer: dict[str, Any]) -> None:
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return Handler
