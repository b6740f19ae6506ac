"""Find a program that isn't Python, and install conda-forge's build if the machine has none."""

import asyncio
import fcntl
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.settings import OLDEST_REDIS


class ProgramError(BoughtwithError):
    """A program is not on PATH and could not be installed."""


def find_program(name: str, conda_spec: str, oldest_major: int = 0) -> Path:
    """The one on PATH if it is new enough, or else `conda_spec`'s, installed once in a cache."""
    if (on_path := shutil.which(name)) and (not oldest_major or _major(on_path) >= oldest_major):
        return Path(on_path)
    prefix = cache_folder() / "programs" / re.sub(r"[^\w.]+", "-", conda_spec)
    try:
        _install_once(conda_spec, prefix, notice=f"Installing {name} from conda-forge in {prefix}")
    except Exception as error:  # rattler's errors have no common base
        cause = " ".join(str(error).split())
        raise ProgramError(
            f"{name} is not on PATH, and installing it from conda-forge failed: {cause}"
        ) from error
    program = prefix / "bin" / name
    if not program.exists():
        raise ProgramError(f"{name} is not on PATH, nor in {prefix}")
    return program


def find_redis() -> Path:
    return find_program("redis-server", "redis-server", OLDEST_REDIS)


def find_java() -> Path:
    return find_program("java", "openjdk=21", oldest_major=17)


def _major(program: str) -> int:
    answer = subprocess.run([program, "--version"], capture_output=True, errors="replace")
    return int(number[0]) if (number := re.search(r"\d+", answer.stdout)) else 0


def cache_folder() -> Path:
    return platformdirs.user_cache_path("boughtwith")


def _install_once(conda_spec: str, prefix: Path, notice: str) -> None:
    # Packages record their own location, so a finished install is marked, not renamed into place.
    finished = prefix / ".finished"
    if finished.exists():
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if finished.exists():
            return
        print(notice, file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
            thread.submit(asyncio.run, _install(conda_spec, prefix)).result()
        finished.touch()


async def _install(conda_spec: str, prefix: Path) -> None:
    import rattler  # most starts install nothing

    records = await rattler.solve(
        ["conda-forge"], [conda_spec], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)
