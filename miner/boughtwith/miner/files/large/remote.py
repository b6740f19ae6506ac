"""Files in S3, Google Cloud Storage and HDFS, through Arrow's file systems."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

from boughtwith.miner.errors import InputError

_URL = re.compile(r"(s3[an]?|gs|hdfs)://([^/]*)(.*)", re.DOTALL)
_LOGIN = re.compile(r"://[^/]*@|://[^/]*:(?!\d+(/|$)).*@")
"""A secret key may hold slashes."""
_WILDCARD = re.compile(r"[*?[]")
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_SECRET_NAME = re.compile("SECRET|TOKEN|PASSWORD|ACCESS_KEY")
_REFUSED = re.compile(
    r"ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE_DOES|ExpiredToken|status 40[13]"
    r"|PERMISSION_DENIED|UNAUTHENTICATED|AccessControlException|Permission denied"
)
_MISSING = "no such file, folder or bucket"
_COPY_BYTES = 2**24


@dataclass(frozen=True)
class RemoteFile:
    url: str
    size: int

    def __str__(self) -> str:
        return self.url

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @contextmanager
    def open(self, _mode: str = "rb") -> Iterator[BinaryIO]:
        """Only what is read is fetched."""
        with _located(self.url) as (system, path), system.open_input_file(path) as stream:
            yield stream

    def download(self, folder: Path) -> Path:
        copy = folder / self.name
        with (
            _located(self.url) as (system, path),
            system.open_input_stream(path, compression=None) as stream,
            copy.open("wb") as out,
        ):
            shutil.copyfileobj(stream, out, _COPY_BYTES)
        return copy


File = Path | RemoteFile


def is_remote(name: str) -> bool:
    return _URL.match(name) is not None


def size_of(file: File) -> int:
    return file.size if isinstance(file, RemoteFile) else file.stat().st_size


def find_files(url: str) -> list[RemoteFile]:
    """The file, or those under the folder, or those under whatever the glob matches.

    As in Spark, names that start with `_` or `.` are left out unless they are spelt in full.
    """
    if _LOGIN.search(url):
        raise InputError("A path must not hold credentials; give them in the environment.")
    with _located(url) as (system, path):
        found = {
            info.path: info.size
            for pattern in _alternatives(path.rstrip("/") or "/")
            for match in _matches(system, pattern)
            for info in _files_under(system, match)
        }
    if not found:
        raise InputError(f"{url}: {_MISSING}, or it holds no file with data")
    start = url.removesuffix(path)
    return [RemoteFile(start + name, size) for name, size in sorted(found.items())]


@contextmanager
def named_as(file: File, copy: Path) -> Iterator[None]:
    """An error about the copy names the file."""
    try:
        yield
    except InputError as error:
        message = str(error).replace(str(copy), str(file))
        raise InputError(message, row=error.row, file=file) from None


def _alternatives(pattern: str) -> list[str]:
    """`{a,b}`, as Hadoop's globs have it."""
    if not (choices := _CHOICES.search(pattern)):
        return [pattern]
    before, after = pattern[: choices.start()], pattern[choices.end() :]
    return [one for it in choices[1].split(",") for one in _alternatives(before + it + after)]


def _matches(system: Any, pattern: str) -> list[Any]:
    if not _WILDCARD.search(pattern):
        return [system.get_file_info(pattern)]
    parent, _, name = pattern.rpartition("/")
    return [
        info
        for folder in _matches(system, parent or "/")
        for info in _children(system, folder)
        if fnmatchcase(info.base_name, name)
    ]


def _files_under(system: Any, info: Any) -> list[Any]:
    """A job leaves empty files for the tasks that had nothing to write."""
    if info.is_file:
        return [info] if info.size else []
    return [file for child in _children(system, info) for file in _files_under(system, child)]


def _children(system: Any, folder: Any) -> list[Any]:
    from pyarrow import fs

    if folder.type != fs.FileType.Directory:
        return []
    # In GCS, Arrow leaves out a folder that is only a prefix of names, so those are derived.
    selector = fs.FileSelector(folder.path, recursive=system.type_name == "gcs")
    start, found = folder.path.rstrip("/") + "/", {}
    for info in system.get_file_info(selector):
        name, _, below = info.path.removeprefix(start).partition("/")
        found[name] = fs.FileInfo(start + name, fs.FileType.Directory) if below else info
    return [info for name, info in found.items() if name and not name.startswith(("_", "."))]


@contextmanager
def _located(url: str) -> Iterator[tuple[Any, str]]:
    """The file system and the path in it. Whatever goes wrong there is put into one line."""
    scheme, host, path = _URL.findall(url)[0]
    try:
        if scheme == "hdfs":
            yield _file_system(scheme, host), path
        elif not host or _WILDCARD.search(host):
            raise InputError(f"{url}: name one bucket, as in {scheme}://BUCKET/orders.csv")
        else:
            yield _file_system(scheme), host + path
    except ImportError as error:
        raise InputError(
            f"{scheme}:// paths need {error.name}: pip install 'boughtwith[remote]'"
        ) from None
    except (OSError, RuntimeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{url}: {_cause(error)}") from None


@cache
def _file_system(scheme: str, host: str = "") -> Any:
    """Each library finds its own credentials, but Arrow must be told of another endpoint."""
    from pyarrow import fs

    if scheme == "hdfs":  # Arrow's own client needs libhdfs, which pyspark lacks.
        from hdfs_native.fsspec import HdfsFileSystem

        # By default it tries a NameNode that is down for several minutes.
        tries = {"dfs.client.failover.max.attempts": "4"}
        hdfs: Any = HdfsFileSystem(host, skip_instance_cache=True, **tries)
        hdfs.walk = partial(hdfs.walk, on_error="raise")  # or a closed folder would seem empty
        return fs.PyFileSystem(fs.FSSpecHandler(hdfs))
    if scheme == "gs":
        protocol, _, address = os.environ.get("STORAGE_EMULATOR_HOST", "").rpartition("://")
        emulator = {"endpoint_override": address, "scheme": protocol or "http", "anonymous": True}
        patience = timedelta(seconds=30)  # By default it tries for a quarter of an hour.
        return fs.GcsFileSystem(retry_time_limit=patience, **(emulator if address else {}))
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    return fs.S3FileSystem(endpoint_override=endpoint)


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return _MISSING
    if isinstance(error, PermissionError) or _REFUSED.search(str(error)):
        return "access was refused; check the credentials, and their right to list and read it"
    cause = re.sub(r"//[^/\s]*@", "//", str(error).partition("\n")[0])
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value.strip()) > 5:
            cause = cause.replace(value.strip(), "***")
    return cause[:300]
