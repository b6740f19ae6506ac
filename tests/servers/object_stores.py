"""SeaweedFS, a real object store with S3's API, and an emulator of Google Cloud Storage.

Each has the `environment` that sends a client to it, and to no cloud or metadata address.
"""

import json
import sys
from pathlib import Path

import httpx

from boughtwith.service.programs import find_program
from tests.servers.process import HOST, Server, free_port


class S3Server(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.environment = {
            "AWS_ENDPOINT_URL_S3": f"http://{HOST}:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "dummy-access-key",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
            "AWS_SESSION_TOKEN": "",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def command(self) -> list[str | Path]:
        keys = {
            "accessKey": self.environment["AWS_ACCESS_KEY_ID"],
            "secretKey": self.environment["AWS_SECRET_ACCESS_KEY"],
        }
        user = {"name": "tests", "credentials": [keys], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        parts = ("master", "volume", "filer")
        ports = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        return [
            *(find_program("weed", "seaweedfs"), "server", "-dir=.", "-master.telemetry=false"),
            *(f"-{name}={HOST}" for name in ("ip", "ip.bind", "s3.ip.bind")),
            *(f"-{name}={free_port()}" for name in (*ports, "s3.port.grpc")),
            *("-s3", f"-s3.port={self.port}", "-s3.port.iceberg=0", "-s3.config=s3.json"),
            *("-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"),
        ]

    def is_ready(self, output: str) -> bool:
        return "Start Seaweed S3 API Server" in output


class GcsEmulator(Server):
    """It has one bucket, `shop`. It checks no credentials, and serves only whole objects."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._url = f"http://{HOST}:{self.port}"
        self.environment = {"STORAGE_EMULATOR_HOST": self._url, "GCE_METADATA_ROOT": self._url[7:]}

    def command(self) -> list[str | Path]:
        address = "--host", HOST, "--port", str(self.port)
        start = "start", *address, "--in-memory", "--default-bucket", "shop"
        return [sys.executable, "-u", "-m", "gcp_storage_emulator", *start]

    def is_ready(self, output: str) -> bool:
        return "All services started" in output

    def put(self, name: str, data: bytes) -> None:
        url, query = (
            f"{self._url}/upload/storage/v1/b/shop/o",
            {"uploadType": "media", "name": name},
        )
        kind = {"Content-Type": "application/octet-stream"}
        answer = httpx.post(url, params=query, content=data, headers=kind, trust_env=False)
        answer.raise_for_status()
