"""Opens a listening socket. `up` needs this much of the API, and none of its libraries."""

import socket

from boughtwith.service.domain.errors import SettingsError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SettingsError(f"Can't listen on {host}:{port}: {error.strerror}") from error
