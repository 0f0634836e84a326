"""The decorators of functions that only other kernels call, and the settings under which they compile quickly."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from numba import types
from numba.core import base
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import termcolor
from numba.core.registry import CPUDispatcher, cpu_target

from fx2d_sim.kernels.simd.linking import building_ahead
from fx2d_sim.kernels.simd.passes import KernelPipeline

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
INLINED = {**OPTIONS, "forceinline": True, "pipeline_class": KernelPipeline}
"""The options of an overload that is compiled as a `kernel` is."""
RARE_COLLECTIONS = 100_000, 1_000_000


class _Inner(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would otherwise compile another copy for every constant argument.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def __call__(self, *args: Any) -> None:
        raise TypeError(f"{self.__name__} can only be called from compiled code")


def _inner(function: Function, **options: bool) -> Function:
    targetoptions = {"nopython": True, **OPTIONS, **options}
    return cast(Function, _Inner(function, targetoptions=targetoptions, pipeline_class=KernelPipeline))


def kernel(function: Function) -> Function:
    """A helper that is inlined into the kernels that call it."""
    return _inner(function, forceinline=True)


def stage(function: Function) -> Function:
    """A loop over a whole table. It stays a function of its own, and shows by name in a profile."""
    return _inner(function, forceinline=False)


@contextmanager
def hurried() -> Iterator[None]:
    """Remember numba's answers to the questions that it would work out again at every use.

    The garbage collector looks only at young objects, since it would otherwise walk the same IR again and again.
    """
    resolve, typing = types.Function.get_call_type, cpu_target.typing_context
    typed = cache(lambda function, context, args, kws: resolve(function, context, args, dict(kws)))

    def call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
        return typed(function, context, tuple(args), tuple(dict(kws).items()))

    shortcuts = (
        (types.Function, "get_call_type", call_type),
        (typing, "resolve_getattr", cache(typing.resolve_getattr)),
        (base, "_has_loc", cache(base._has_loc)),
        (termcolor(), "errmsg", str),  # each failed overload makes an error, whose colours set up the terminal again
    )
    with global_compiler_lock, building_ahead(), ExitStack() as undo:
        for owner, name, shortcut in shortcuts:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, shortcut)
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(*RARE_COLLECTIONS)
        yield
