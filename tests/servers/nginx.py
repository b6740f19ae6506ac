"""A native nginx, as a reverse proxy that puts a service under a path prefix."""

import grp
import os
import pwd
from pathlib import Path

from boughtwith.service.programs import find_program
from tests.servers.process import HOST, Server

TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class NginxServer(Server):
    """Anything outside `prefix` gets 404, and the service is told nothing of the prefix."""

    def __init__(self, folder: Path, service_url: str, prefix: str) -> None:
        super().__init__(folder)
        self.url = f"http://{HOST}:{self.port}{prefix}"
        paths = "".join(f"{name}_temp_path {folder / name};" for name in TEMPORARY)
        self.config = f"""
            daemon off;
            user {pwd.getpwuid(os.getuid()).pw_name} {grp.getgrgid(os.getgid()).gr_name};
            master_process off;
            pid {folder / "pid"};
            error_log stderr notice;
            events {{}}
            http {{
                access_log off;
                {paths}
                server {{
                    listen {HOST}:{self.port};
                    location / {{ return 404; }}
                    location {prefix}/ {{
                        proxy_pass {service_url.rstrip("/")}/;
                        client_max_body_size 256m;
                        proxy_read_timeout 30m;
                    }}
                }}
            }}
        """

    def command(self) -> list[str | Path]:
        file = self.folder / "nginx.conf"
        file.write_text(self.config)
        return [find_program("nginx", "nginx"), "-e", "stderr", "-p", self.folder, "-c", file]

    def is_ready(self, output: str) -> bool:
        return "event method" in output and (self.folder / "pid").exists()
