"""The decorators of functions that only other kernels call.

numba optimises every function together with all that it calls, and generates machine code for
each, so a deep solver is compiled many times over. These stay as IR until an entry point links
them, which more than halves a cold start. That takes numba's internals: see its pin in pyproject.toml.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _Unbuilt(JITCodeLibrary):
    """IR that is linked into its callers, and never run by itself."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unbuilt(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Inner(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would otherwise compile another copy for every constant argument.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def __call__(self, *args: Any) -> None:
        raise TypeError(f"{self.__name__} can only be called from compiled code")


def _inner(function: Function, **options: bool) -> Function:
    targetoptions = {"nopython": True, **OPTIONS, **options}
    return cast(Function, _Inner(function, targetoptions=targetoptions, pipeline_class=_Pipeline))


def kernel(function: Function) -> Function:
    """A helper that is inlined into the kernels that call it."""
    return _inner(function, forceinline=True)


def stage(function: Function) -> Function:
    """A loop over a whole table. It stays a function of its own, and shows by name in a profile."""
    return _inner(function, forceinline=False)
