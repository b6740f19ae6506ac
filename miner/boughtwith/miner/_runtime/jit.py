"""How kernels are compiled."""

import inspect
import os
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite.binding import add_symbol
from numba.core import caching
from numba.core.runtime import _nrt_python

from boughtwith.miner._runtime.compiler import Kernel, SharedKernel

Function = TypeVar("Function", bound=Callable[..., Any])

int64 = cast(Callable[[Any], int], np.int64)
"""In a kernel, `int` keeps a narrow, unsigned or literal type."""


class _GivenFolder(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba passes over a NUMBA_CACHE_DIR that it can't write to, such as a container image's."""

    def ensure_cache_path(self) -> None:
        if not os.access(self.get_cache_path(), os.R_OK | os.X_OK):
            super().ensure_cache_path()


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_GivenFolder, *caching.CompileResultCacheImpl._locator_classes)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, signature: object, context: object) -> object:
        """Numba would first load all that compiling needs, which is more than the kernels take."""
        _name_runtime_functions()
        if loaded := self._load_overload(signature, context):
            loaded.library._shared_module = None  # It is only for linking into another kernel.
        return loaded

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def _name_runtime_functions() -> None:
    """Tell LLVM where Numba's allocator is. A kernel brings the rest of the runtime with it."""
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def kernel(function: Function, kind: type[Kernel] = Kernel) -> Function:
    """Compile on first call, keep the result on disk, and run without the GIL.

    Numba keeps it in NUMBA_CACHE_DIR, else beside the source, else in the user's cache folder.
    A read-only NUMBA_CACHE_DIR is still read. What can't be kept, each process compiles for itself.
    """
    # Numba notices edits to the kernel's own file only, and after an upgrade would run stale
    # copies of the kernels and constants that it imports. A new name gets a new cache file.
    function.__qualname__ += f"_{_checksum(sys.modules[function.__module__]):08x}"
    compiled = kind(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def shared_kernel(function: Function) -> Function:
    """A large kernel with several callers. It is compiled once for all of them, and not inlined."""
    return kernel(function, SharedKernel)


def inner_kernel(function: Function) -> Function:
    """A kernel that is inlined, and that makes no array and so need not count references.

    Counting them takes an atomic write for each array at each call, which threads fight over.
    """
    compiled = kernel(function)
    cast(Any, compiled).targetoptions.update(_nrt=False, forceinline=True)
    return compiled


@cache
def _checksum(module: ModuleType) -> int:
    """Sum the checksums of a module's source and of all that it imports from its own package."""
    source = Path(inspect.getfile(module)).read_bytes()
    # A constant doesn't know which module it came from, so the import statements are read.
    names = {name.decode() for name in re.findall(rb"^from (\S+) import ", source, re.MULTILINE)}
    names |= {value.__name__ for value in vars(module).values() if inspect.ismodule(value)}
    package, checksum = module.__name__.partition(".")[0], zlib.crc32(source)
    for name in names:
        is_parent = f"{module.__name__}.".startswith(f"{name}.")  # It may be half imported.
        if name.startswith(f"{package}.") and not is_parent:
            checksum += _checksum(sys.modules[name])
    return checksum % 2**32
