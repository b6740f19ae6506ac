"""Numba's compiler, without the work that kernels don't need.

Numba gives every function a wrapper for Python, optimises it and emits its machine code, and does
the last two again inside each caller. Here only a kernel that Python calls is emitted. Those that
it calls are compiled as part of it, unless they are shared.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from importlib import import_module
from typing import Any

from llvmlite.binding import add_symbol
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import make_concrete_template

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class Kernel(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Any, **options: bool | str) -> None:
        options |= {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)
        self._as_callee: dict[tuple[Any, ...], Any] = {}

    def compile(self, signature: Any) -> Any:
        """For a call from Python."""
        with global_compiler_lock, _collecting_rarely():
            return super().compile(signature)

    def get_call_template(self, args: Any, keywords: Any) -> tuple[Any, ...]:
        """For a call from another kernel."""
        parameters, args = self.fold_argument_types(args, keywords)
        args = tuple(map(_widened, args))
        if args not in self._as_callee:
            self._as_callee[args] = self._compile_callee(args)
        signatures = [self._as_callee[args].signature]
        return make_concrete_template(self.__name__, self, signatures), parameters, args, {}

    def get_overload(self, args: Any) -> Any:
        return self._as_callee[tuple(args)].fndesc

    def _compile_callee(self, args: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
        pipeline = _CalleeCompiler(self.typingctx, self.targetctx, None, args, None, flags, {})
        with self._compiling_counter:  # This is how Numba recognises recursion.
            callee = pipeline.compile_extra(self.py_func)
        self.targetctx.insert_user_function(callee.fndesc, callee.fndesc, [callee.library])
        return callee._replace(type_annotation=None, metadata=None)  # These hold much memory.


class SharedKernel(Kernel):
    """Its callers hold no copy of it, but call the machine code that Python's calls also run."""

    def _compile_callee(self, args: tuple[Any, ...]) -> Any:
        self.compile(args)
        callee = self.overloads[args]
        # Its own symbol is numbered by the process that compiled it, so callers use an alias.
        alias = copy(callee.fndesc)
        alias.mangled_name = f"shared{alias.mangled_name}"
        link = partial(_link, self.__module__, self.__name__, args, alias.mangled_name)
        link()
        library = _EmptyLibrary(self.targetctx.codegen(), self.__name__)
        library._reload_init.add(link)  # Numba runs this before it loads a cached caller.
        self.targetctx.insert_user_function(alias, alias, [library])
        return callee._replace(fndesc=alias)


def _link(module: str, name: str, args: tuple[Any, ...], alias: str) -> None:
    kernel = getattr(import_module(module), name)
    kernel.compile(args)
    compiled = kernel.overloads[args]
    add_symbol(alias, compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name))


def _widened(kind: Any) -> Any:
    """Each constant and each width of integer would otherwise compile the callee again."""
    kind = types.unliteral(kind)
    return types.int64 if kind in types.signed_domain else kind


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Numba sets up the passes even for a function that is only declared, as most are."""
        module.data_layout = self.codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self.codegen._function_pass_manager()
                passes.run(function, builder)


class _CalleeLibrary(_Library):
    """It is only ever linked into a caller, which optimises and emits it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EmptyLibrary(_CalleeLibrary):
    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), self.state.func_id.func_name)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _CalleeCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _CalleeLibrary(state.targetctx.codegen(), state.func_id.func_name)
        # Set any earlier, these would also make Numba compile NumPy's functions a second time.
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        return super().define_pipelines()


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Compiling makes millions of objects, and the search for cycles among them is slow."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
