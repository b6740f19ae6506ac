"""Where each of this user's `up`s listens, so that a command in another terminal finds it."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from boughtwith.service.api.hosting.sockets import listen
from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.up.folder import DataFolder
from boughtwith.service.up.locks import hold, read_if_held


def local_url(host: str, port: int) -> str:
    """The URL at which this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def running_folders() -> list[DataFolder]:
    paths = (read_if_held(pointer) for pointer in sorted(_pointers().glob("*")))
    return [DataFolder(Path(path)) for path in paths if path]


@contextmanager
def reserve(host: str, port: int, folder: DataFolder) -> Iterator[None]:
    """Check that the port is free, and leave a pointer from it to the folder.

    The pointer's lock keeps a second `up` off the port in the seconds before the API binds it.
    """
    in_use = f"Port {port} on {host} is in use. Choose another with --port."
    try:
        listen(host, port).close()
    except SettingsError as error:
        if getattr(error.__cause__, "errno", None) == errno.EADDRINUSE:
            raise SettingsError(in_use) from None
        raise

    pointer = _pointers() / local_url(host, port).removeprefix("http://")
    with ExitStack() as stack:
        with suppress(OSError):  # a service account may have no home; --data-dir still finds it
            pointer.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            print(folder.path, file=stack.enter_context(hold(pointer, refusal=in_use)))
            stack.callback(pointer.unlink, missing_ok=True)
        yield


def _pointers() -> Path:
    return platformdirs.user_state_path("boughtwith") / "running"
