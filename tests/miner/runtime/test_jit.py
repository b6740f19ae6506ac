import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.event import install_recorder

from boughtwith.miner._runtime.compiler import Kernel

IMPORT = "from boughtwith.miner._runtime.jit import kernel\n"
# Permissions wouldn't stop root.
READ_ONLY = """
import errno, os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "sample"
    folder.mkdir()
    (folder / "inner.py").write_text(f"{IMPORT}@kernel\ndef inner(): return 1")
    (folder / "outer.py").write_text(
        f"{IMPORT}from sample.inner import inner\n@kernel\ndef outer(): return inner()"
    )
    return folder


def answer_and_cache_hits(package, preamble="", **variables):
    """From a new process, whose user cache is the folder `cache` beside the package."""
    program = "from sample.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    environment = {**os.environ, "XDG_CACHE_HOME": str(package.with_name("cache"))}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-c", preamble + program]
    output = subprocess.check_output(command, cwd=package.parent, env=environment | variables)
    return tuple(map(int, output.split()))


@pytest.mark.slow
def test_a_read_only_install_caches_kernels_and_notices_a_changed_callee(package):
    (package / "__pycache__").touch()  # A file in the way stops root too.
    assert answer_and_cache_hits(package) == (1, 0)
    assert answer_and_cache_hits(package) == (1, 1)
    (package / "inner.py").write_text(f"{IMPORT}@kernel\ndef inner(): return 2")
    assert answer_and_cache_hits(package) == (2, 0)


@pytest.mark.slow
def test_kernels_run_where_nothing_is_writable(package):
    (package / "__pycache__").touch()
    package.with_name("cache").touch()
    assert answer_and_cache_hits(package) == (1, 0)


@pytest.mark.slow
def test_kernels_compiled_in_advance_load_from_a_read_only_folder(package):
    given = {"NUMBA_CACHE_DIR": str(package.with_name("kernels"))}
    assert answer_and_cache_hits(package, **given) == (1, 0)
    os.utime(package / "outer.py", (0, 0))  # As an image's layer may.
    assert answer_and_cache_hits(package, READ_ONLY, **given) == (1, 1)
    (package / "inner.py").write_text(f"{IMPORT}@kernel\ndef inner(): return 2")
    assert answer_and_cache_hits(package, READ_ONLY, **given) == (2, 0)


def test_a_changed_imported_constant_is_noticed(package):
    (package / "outer.py").write_text(
        f"{IMPORT}from sample.sizes import WORDS\n@kernel\ndef outer(): return WORDS"
    )
    for words in 8, 16:
        (package / "sizes.py").write_text(f"WORDS = {words}")
        assert answer_and_cache_hits(package) == (words, 0)


@pytest.mark.slow
def test_loading_a_cached_kernel_leaves_out_what_only_compiling_needs(package):
    refuse = "import sys; sys.modules['numba.np.linalg'] = None\n"
    assert answer_and_cache_hits(package) == (1, 0)
    assert answer_and_cache_hits(package, refuse) == (1, 1)


@pytest.mark.slow
def test_a_cached_kernel_makes_arrays_and_a_caller_can_be_compiled_after_it(package):
    (package / "inner.py").write_text(
        f"{IMPORT}import numpy as np\n@kernel\ndef inner(n): return np.arange(n)"
    )
    (package / "outer.py").write_text(
        f"{IMPORT}from sample.inner import inner\n@kernel\ndef outer(): return inner(4).sum()"
    )
    call = "from sample.inner import inner; assert inner(3).tolist() == [0, 1, 2]\n"
    assert answer_and_cache_hits(package, call) == (6, 0)
    for cached in package.glob("__pycache__/outer.*"):
        cached.unlink()
    was_cached = "assert inner.stats.cache_hits\n"
    assert answer_and_cache_hits(package, call + was_cached) == (6, 0)
    assert answer_and_cache_hits(package, call + was_cached) == (6, 1)


@pytest.mark.slow
def test_a_shared_kernel_is_compiled_once_and_a_cached_caller_outlives_its_file(package):
    (package / "inner.py").write_text(
        "from boughtwith.miner._runtime.jit import shared_kernel\nimport numpy as np\n"
        "@shared_kernel\ndef inner(n): return np.arange(n)"
    )
    (package / "outer.py").write_text(
        f"{IMPORT}from sample.inner import inner\n@kernel\ndef outer(): return inner(4).sum()"
    )
    assert answer_and_cache_hits(package) == (6, 0)
    call = "from sample.inner import inner; assert len(inner(3)) == 3 and inner.stats.cache_hits\n"
    assert answer_and_cache_hits(package, call) == (6, 1)
    for cached in package.glob("__pycache__/inner.*"):
        cached.unlink()
    renumber = "import numba; numba.njit(lambda: 0)()\n"  # Symbols count the compiled functions.
    assert answer_and_cache_hits(package, renumber) == (6, 1)
    assert answer_and_cache_hits(package) == (6, 1)


@pytest.mark.slow
def test_a_callee_is_compiled_once_for_constants_and_signed_integers_of_any_width():
    @Kernel
    def factorial(number):
        if number < 0:
            raise ValueError("negative")
        return 1 if number < 2 else number * factorial(number - 1)

    @Kernel
    def caller(numbers):
        return factorial(3) + factorial(numbers[0]) + factorial(len(numbers))

    with install_recorder("numba:run_pass") as passes:
        assert caller(np.array([15, 0], np.int32)) == 6 + 1_307_674_368_000 + 2
    names = [event.data["name"] for _, event in passes.buffer if event.is_start]
    assert sum(name.startswith("native_lowering") and "factorial" in name for name in names) == 1
    with pytest.raises(ValueError, match="negative"):
        caller(np.array([-1], np.int32))
    assert factorial(4) == 24
