"""Compiling an entry point, and its machine code as bytes."""

import pickle
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from fx2d_sim.kernels.simd.compiling import hurried
from fx2d_sim.kernels.simd.linking import load_objects
from fx2d_sim.kernels.simd.passes import EntryPipeline


def compile_entry(
    function: Callable[..., Any], signature: Any, load: Callable[[], bytes | None], save: Callable[[bytes], None]
) -> Any:
    """Take the machine code from `load`, or else compile it and hand it to `save`. The result releases the GIL."""

    class Cache(NullCache):
        def load_overload(self, signature: Any, context: Any) -> Any:
            if code := load():
                stages, entry = pickle.loads(code)
                load_objects(stages)
                return CompileResult._rebuild(context, *entry)
            return compiling.enter_context(hurried())

        def save_overload(self, signature: Any, result: Any) -> None:
            save(serialize.dumps((result.library.stages, result._reduce())))

    entry = numba.njit(
        error_model="numpy", nogil=True, _nrt=False, no_cfunc_wrapper=True, pipeline_class=EntryPipeline
    )(function)
    entry._cache = Cache()
    with ExitStack() as compiling:
        entry.compile(signature)
    entry.disable_compile()
    return entry
